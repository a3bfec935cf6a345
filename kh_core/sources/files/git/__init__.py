"""A ref of a git repository, read with the `git` program and never checked out."""
