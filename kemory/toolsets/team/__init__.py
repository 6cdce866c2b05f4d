"""The `team` toolset: agents, their messages, and tasks that they claim."""
