"""longrein as MCP tools, for agents and editors that run outside it."""
