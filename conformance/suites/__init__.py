"""One folder a suite. Each has a suite.py that defines SUITE, and its rules in checks/test_*.py."""
