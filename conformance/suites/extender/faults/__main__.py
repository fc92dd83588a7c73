"""Runs the reference with the named fault."""

from conformance.suites.extender.faults import FAULTS
from conformance.suites.extender.reference.main import run

run(FAULTS.chosen())
