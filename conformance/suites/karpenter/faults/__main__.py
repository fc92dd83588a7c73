"""Runs the reference with the named fault."""

from conformance.suites.karpenter.faults import FAULTS
from conformance.suites.karpenter.reference.main import run

run(FAULTS.chosen())
