"""Runs the reference."""

from conformance.suites.extender.reference.main import run

run()
