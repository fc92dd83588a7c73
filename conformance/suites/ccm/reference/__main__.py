"""Runs the reference."""

from conformance.suites.ccm.reference.main import run

run()
