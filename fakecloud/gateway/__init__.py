"""Stands between a provider and its cloud: a call journal, injected faults, and a guard against other hosts."""
