"""Runs: their records, the night window and alerts."""
