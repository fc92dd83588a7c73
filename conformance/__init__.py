"""Conformance suites for Kubernetes providers."""

__version__ = "0.2.0"
