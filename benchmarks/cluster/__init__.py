"""Measurements of a real cluster on loopback. See docs/operations.md."""
