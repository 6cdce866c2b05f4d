"""Speaking to a remote vault's MCP server, in whichever dialect it has. Off the fast lane."""
