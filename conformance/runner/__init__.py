"""The pytest plugin: selection, outcomes, and workers."""
