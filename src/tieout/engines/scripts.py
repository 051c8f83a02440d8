"""Finds how scripts are written for a connection's database."""

import pkgutil

from tieout.engines.base import Connection
from tieout.sql.script import Script

_SCRIPTS = {"duckdb": "DuckDBScript", "mysql": "MySQLScript", "postgres": "PostgresScript", "sqlite": "SQLiteScript"}


def script_for(connection: Connection) -> Script:
    name = connection.dialect.tokenizer
    kind = pkgutil.resolve_name(f"tieout.engines.{name}.script:{_SCRIPTS[name]}") if name in _SCRIPTS else Script
    script: Script = kind(connection.dialect)
    return script
