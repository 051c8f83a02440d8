"""Whether two datasets are one table or one file, however their URLs and names are written."""

import os
from collections.abc import Hashable
from contextlib import suppress

from tieout.datasets.dataset import Dataset
from tieout.engines.address import address_of
from tieout.suite.files import FileOptions
from tieout.suite.sources import ConnectionSpec


def same_file(first: Dataset, second: Dataset) -> bool:
    """Whether both read the same file or glob, in the same way."""
    one, other = first.spec, second.spec
    if not (one.file and other.file) or one.query != other.query or _file_options(one) != _file_options(other):
        return False
    with suppress(OSError):
        return os.path.samefile(one.file, other.file)  # noqa: PTH121
    return os.path.realpath(one.file) == os.path.realpath(other.file)


def _file_options(spec: FileOptions) -> dict[str, object]:
    return spec.model_dump(include=set(FileOptions.model_fields), warnings=False)


def same_table(first: Dataset, second: Dataset) -> bool:
    if not (first.table and second.table) or first.table[-1].casefold() != second.table[-1].casefold():
        return False
    return type(first.connection) is type(second.connection) and _identity(first) == _identity(second)


def _identity(dataset: Dataset) -> Hashable:
    connection, table = dataset.connection, dataset.table or []
    if (identity := connection.table_identity(table)) is not None:
        return identity
    names = [part.lower() for part in table] if connection.ignores_name_case else table
    return dataset.server and _address(dataset.server, is_qualified=len(table) > 1), *names


def _address(connection: ConnectionSpec, *, is_qualified: bool) -> Hashable:
    """Without a schema, a table's name may mean another table to each user."""
    address = address_of(connection)
    server = address.server.lower().replace("localhost", "127.0.0.1")
    place = server or connection.folder, address.database, frozenset(address.options.items())
    return connection.scheme.partition("+")[0], place, None if is_qualified else address.user
