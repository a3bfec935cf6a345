"""The pages on which operators see what Dagster names only by number, and curators decide."""
