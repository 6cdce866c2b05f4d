"""Finds what is wrong with this installation, and how to repair it. See `examination.CHECKS`."""
