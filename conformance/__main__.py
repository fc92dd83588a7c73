"""python -m conformance is the provider-conformance command."""

from conformance.cli import main

main()
