"""A site that is read by following its links."""
