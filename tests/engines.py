"""Named groups of engines, for `parametrize("engine", ...)`. Each is a name that the `load` fixture takes."""

EMBEDDED = ("duckdb", "sqlite")
SERVERS = ("postgresql", "mariadb")
DATABASES = (*EMBEDDED, *SERVERS)
# These run checks themselves. SQLite's rows are read into DuckDB.
PUSHDOWN = ("duckdb", *SERVERS)
# These have NaN, infinity, arrays, intervals and a timestamp with a time zone.
RICHLY_TYPED = ("duckdb", "postgresql")
