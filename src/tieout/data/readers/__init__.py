"""Readers feed DuckDB: files, dataframes, and databases that are not engines."""
