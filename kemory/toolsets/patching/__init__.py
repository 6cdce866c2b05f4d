"""A change planned by the user's model and applied by a person. It has no MCP tool, on purpose."""
