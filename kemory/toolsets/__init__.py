"""The operations that agents and people call, grouped into toolsets."""
