"""Enrichment: what a chat model says of each record."""
