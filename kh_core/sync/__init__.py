"""Syncing a source: its five steps, deciding when to run them, polling and the watcher."""
