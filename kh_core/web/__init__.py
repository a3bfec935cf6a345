"""The web: one guarded fetcher, and the feeds, sitemaps and pages that it brings back."""
