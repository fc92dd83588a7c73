"""Runs the reference."""

from conformance.suites.volumes.reference.main import run

run()
