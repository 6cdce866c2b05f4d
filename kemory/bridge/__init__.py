"""MCP over stdio. Standard library only until the tools are listed."""
