"""Reads files: each format's reader turns a path into a relation in DuckDB."""
