"""Dagster assets, checks, partitions and jobs."""
