"""The tools behind `make bench` and `make soak`. docs/performance.md says what they measure, and how."""
