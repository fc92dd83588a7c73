"""A correct provider for the fake cloud, with the caches that real ones have. Run it with python -m."""
