"""Runs the reference."""

from conformance.suites.dra.reference.main import run

run()
