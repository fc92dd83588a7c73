"""Runs the reference."""

from conformance.suites.karpenter.reference.operator import serve
from conformance.suites.karpenter.reference.provider import Provider

serve(Provider)
