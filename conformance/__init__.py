"""Conformance suites for Kubernetes providers."""

__version__ = "0.1.0"
