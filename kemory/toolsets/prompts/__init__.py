"""MCP prompts: Markdown files, filled in with what the vault knows."""
