"""The `journal` toolset: decisions, goals, lessons, components, failures and handoffs."""
