"""Files become Markdown."""
