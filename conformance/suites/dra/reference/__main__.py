"""Serves the reference driver."""

from conformance.suites.dra.reference.plugin import Plugin, serve

serve(Plugin)
