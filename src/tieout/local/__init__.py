"""The run's own DuckDB: loads streamed rows into tables, and exports rows."""
