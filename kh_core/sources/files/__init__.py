"""Trees of files: folders, object stores, file servers and git repositories."""
