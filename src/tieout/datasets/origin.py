"""Whether two datasets are one table or one file, however their URLs and names are spelt."""

import os
from collections.abc import Hashable
from contextlib import suppress

from tieout.core.errors import QueryError
from tieout.datasets.dataset import Dataset
from tieout.engines.address import Address
from tieout.engines.base import Engine
from tieout.engines.registry import database_file
from tieout.suite.files import FileOptions
from tieout.suite.sources import ConnectionSpec

# A replica or a clone has its origin's identifiers, but it was started at another moment.
_POSTGRES = "SELECT CAST(EXTRACT(EPOCH FROM pg_postmaster_start_time()) AS TEXT), current_database(), {oid}"
# The upper bits of UUID_SHORT() are the server's id and the second in which it started.
_MYSQL = "SELECT @@hostname, @@port, @@datadir, UUID_SHORT() >> 24, IF(@@lower_case_table_names, LOWER({0}), {0})"


def same_file(first: Dataset, second: Dataset) -> bool:
    """Whether both read the same file or glob, in the same way."""
    one, other = first.spec, second.spec
    if not (one.file and other.file) or _file_options(one) != _file_options(other):
        return False
    with suppress(OSError):
        return os.path.samefile(one.file, other.file)  # noqa: PTH121
    return os.path.realpath(one.file) == os.path.realpath(other.file)


def _file_options(spec: FileOptions) -> dict[str, object]:
    return spec.model_dump(include=set(FileOptions.model_fields), warnings=False)


def same_table(first: Dataset, second: Dataset) -> bool:
    if not (first.table and second.table) or first.table[-1].casefold() != second.table[-1].casefold():
        return False
    return type(first.database) is type(second.database) and _identity(first) == _identity(second)


def _identity(dataset: Dataset) -> Hashable:
    assert dataset.table
    assert dataset.spec.connection
    connection = dataset.session.suite.connections[dataset.spec.connection]
    database, table = dataset.database, dataset.table
    scheme = connection.scheme.partition("+")[0]
    if scheme in ("duckdb", "sqlite"):
        status = database_file(connection).stat()
        schema = table[-2].lower() if len(table) > 1 else "main"
        return status.st_dev, status.st_ino, schema, table[-1].lower()
    if isinstance(database, Engine) and (select := _identity_sql(scheme, database, table)):
        logged = len(database.log)
        try:
            return database.rows(select)[0]
        except QueryError:  # not every server that speaks the protocol has these functions
            pass
        finally:
            del database.log[logged:]
    names = [part.lower() for part in table] if scheme in ("spark", "sc", "mssql") else table
    return _address(connection, is_qualified=len(table) > 1), *names


def _identity_sql(scheme: str, database: Engine, table: list[str]) -> str | None:
    text = database.syntax.text
    if scheme in ("postgresql", "postgres"):
        return _POSTGRES.format(oid=f"CAST(CAST({text(database.table_sql(table))} AS REGCLASS) AS OID)")
    if scheme in ("mysql", "mariadb"):
        schema = text(table[0]) if len(table) > 1 else "DATABASE()"
        return _MYSQL.format(f"CONCAT({schema}, '.', {text(table[-1])})")
    return None


def _address(connection: ConnectionSpec, *, is_qualified: bool) -> Hashable:
    """Without a schema, a table's name may mean another table to each user."""
    address = Address.of(connection)
    server = address.server.lower().replace("localhost", "127.0.0.1")
    place = server or connection.folder, address.database, frozenset(address.options.items())
    return connection.scheme.partition("+")[0], place, None if is_qualified else address.user
