"""Databases, whose rows are documents."""
