"""The read-only pages that show operators what Dagster names only by number."""
