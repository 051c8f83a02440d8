"""From a connection's URL to its database. A driver is imported only when it is needed."""

from datetime import tzinfo
from pathlib import Path
from urllib.parse import unquote

from tieout.core.errors import DataError
from tieout.data.database import Database
from tieout.data.engines.duckdb import DuckDB
from tieout.suite.sources import ConnectionSpec


def connect(spec: ConnectionSpec, zone: tzinfo, folder: Path, log: list[str]) -> Database:
    """`zone` becomes the session's time zone, `folder` takes temporary files, and `log` the SQL."""
    if spec.scheme == "duckdb":
        return DuckDB.attached(database_file(spec), folder, zone, log, spec.timeout)
    raise DataError(f"no driver for {spec.scheme}://")


def database_file(spec: ConnectionSpec) -> Path:
    """The file of a `duckdb:///` or `sqlite:///` URL, which must exist."""
    host, _, path = spec.url.partition("://")[2].partition("/")
    if host or not path:
        raise DataError(f"write {spec.scheme}:///FILE: three slashes for a relative path, four for an absolute one")
    file = spec.folder / unquote(path)
    if not file.is_file():
        raise DataError(f"there is no database file {file}")
    return file
