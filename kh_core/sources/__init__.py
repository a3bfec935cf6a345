"""Sources: listing what they hold, and reading it."""
