"""The code location, the kh command and the read server."""
