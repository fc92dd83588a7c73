"""Runs the reference with the named fault."""

from conformance.suites.dra.faults import FAULTS
from conformance.suites.dra.reference.main import run

run(FAULTS.chosen())
