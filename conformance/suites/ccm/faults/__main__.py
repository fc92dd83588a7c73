"""Runs the reference with the named fault."""

import sys

from conformance.suites.ccm.faults import FAULTS
from conformance.suites.ccm.reference.main import run

run(*FAULTS[sys.argv[1]])
