"""The commands: each parses, calls one operation and renders the result."""
