"""Sources that follow a change log: the mechanism, and a thin module for each service."""
