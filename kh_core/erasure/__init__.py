"""Forgetting for good, and surviving a restore."""
