"""The guarded fetcher, and the rules that it keeps."""
