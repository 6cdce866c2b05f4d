"""Lossless edits of other programs' files."""
