"""From a connection's URL to its database. A driver is imported only when it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from urllib.parse import unquote

from tieout.core.errors import DataError, missing_extra
from tieout.engines.address import Address
from tieout.engines.base import Database
from tieout.engines.duckdb.connection import DuckDB
from tieout.suite.sources import ConnectionSpec


def connect(spec: ConnectionSpec, zone: tzinfo, folder: Path, log: list[str]) -> Database:
    """`zone` becomes the session's time zone, `folder` takes temporary files, and `log` the SQL."""
    name = spec.scheme.partition("+")[0]
    if name == "duckdb":
        if spec.connect_timeout is not None or "connect_timeout" in spec.options or "?connect_timeout=" in spec.url:
            raise DataError("`connect_timeout` does not apply to duckdb://, which never waits for its file")
        return DuckDB.attached(database_file(spec), folder, zone, log, spec.timeout)
    if name == "sqlite":
        from tieout.engines.sqlite.connection import SQLite

        return SQLite(database_file(spec), spec, zone, log)
    if name in ("postgresql", "postgres"):
        with _needs("PostgreSQL", "postgres"):
            from tieout.engines.postgres.connection import Postgres
        return Postgres(spec, zone, log)
    if name in ("mysql", "mariadb"):
        with _needs("MySQL", "mysql"):
            from tieout.engines.mysql.connection import MySQL
        return MySQL(spec, zone, log)
    if name in ("spark", "sc"):
        with _needs("Spark", "spark"):
            from tieout.engines.spark.urls import open_spark

            return open_spark(spec, zone, log)
    with _needs(f"{name}://", name if name in ("oracle", "mssql") else "sqlalchemy"):
        from tieout.engines.sqlalchemy.urls import open_url
    return open_url(spec, zone, log)


@contextmanager
def _needs(purpose: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise missing_extra(purpose, extra) from None


def database_file(spec: ConnectionSpec) -> Path:
    """The file of a `duckdb:///` or `sqlite:///` URL, which must exist."""
    host, _, path = spec.url.partition("://")[2].partition("/")
    if host or not path:
        raise DataError(f"write {spec.scheme}:///FILE: three slashes for a relative path, four for an absolute one")
    if spec.password is not None:
        raise DataError(f"`password` does not apply to {spec.scheme}://", spec.place("password"))
    if stray := list(Address.of(spec).options):
        raise DataError(f"the option `{stray[0]}` does not apply to {spec.scheme}://, which opens its file read-only")
    file = spec.folder / unquote(path.partition("?")[0])
    if not file.is_file():
        raise DataError(f"there is no database file {file}")
    return file
