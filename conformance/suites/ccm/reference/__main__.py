"""Runs the reference CCM."""

from conformance.suites.ccm.reference.main import run

run()
