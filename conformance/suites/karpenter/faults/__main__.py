"""Runs the reference with the named fault."""

from conformance.suites.karpenter.faults import FAULTS
from conformance.suites.karpenter.reference.operator import serve

serve(FAULTS.chosen())
