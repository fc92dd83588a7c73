"""The way in which the provider's release binary runs whole, with core's controllers."""

WAY = "lifecycle"
"""This is also the name of its group of rules, and of its feature."""
