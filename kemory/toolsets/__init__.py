"""The operations that agents and people call, grouped into toolsets."""

from kemory.toolsets.catalog import enabled

__all__ = ["enabled"]
