"""Bringing in memories from a file."""
