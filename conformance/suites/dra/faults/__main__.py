"""Runs the reference with the named fault."""

from conformance.suites.dra.faults import FAULTS
from conformance.suites.dra.reference.plugin import serve

serve(FAULTS.chosen())
