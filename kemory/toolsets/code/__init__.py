"""The `code` toolset: a local index of the repository, and searching it."""
