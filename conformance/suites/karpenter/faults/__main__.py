"""Serves the reference with the named fault."""

import sys

from conformance.suites.karpenter.faults import FAULTS
from conformance.suites.karpenter.reference.operator import serve

serve(FAULTS[sys.argv[1]])
