"""Sources on the web: feeds, lists of pages, sitemaps and crawls."""
