"""Which vault to use, and as whom."""
