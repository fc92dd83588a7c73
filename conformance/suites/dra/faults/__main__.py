"""Serves the reference with the named fault."""

import sys

from conformance.suites.dra.faults import FAULTS
from conformance.suites.dra.reference.plugin import serve

serve(FAULTS[sys.argv[1]])
