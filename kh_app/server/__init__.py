"""`kh serve`: the reader's calls over HTTP and MCP."""
