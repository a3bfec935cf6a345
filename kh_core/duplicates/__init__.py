"""Near-duplicates: records that are versions of one another."""
