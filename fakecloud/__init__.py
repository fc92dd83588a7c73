"""A fake cloud and a real control plane, on loopback. Usable without the conformance suites."""
