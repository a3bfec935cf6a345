"""What agents are served over MCP."""
