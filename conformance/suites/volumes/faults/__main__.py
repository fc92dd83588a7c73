"""Runs the reference with the named fault."""

from conformance.suites.volumes.faults import FAULTS
from conformance.suites.volumes.reference.main import run

run(*FAULTS.chosen().parts)
