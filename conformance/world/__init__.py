"""Reads the target file; starts, restarts and cleans up what a suite needs; controls the cloud."""
