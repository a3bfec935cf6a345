"""Pages: finding them, finding their main text, and converting it."""
