"""Runs the reference with the named fault."""

import sys

from conformance.suites.node.faults import FAULTS
from conformance.suites.node.reference.main import run

run(FAULTS.chosen(), sys.argv[2:])
