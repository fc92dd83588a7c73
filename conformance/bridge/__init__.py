"""The bridge protocol: its client, a Python server, and bridge.go. docs/bridge.md is the specification."""
