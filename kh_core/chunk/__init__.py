"""Splits Markdown into the chunks that are embedded and searched."""
