"""Runs the reference."""

from conformance.suites.karpenter.reference.main import run

run()
