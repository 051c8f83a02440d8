"""Databases that compute: they get SQL and return counts."""
