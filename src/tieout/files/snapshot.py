"""One version of a Delta or Iceberg table, as SQL over its Parquet files.

The table's library says which files and rows are current. DuckDB then reads them like any other Parquet files: in
place, by column, and never by their statistics. Where a file needs more than a rename or a wider type, the library
reads the whole table into a copy.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from tieout.core.errors import DataError, TieoutError
from tieout.core.types import Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.arrow_copy import copied_table, copy_batches
from tieout.files.clouds import Location, reason
from tieout.files.input_file import FileTable, InputFile
from tieout.files.parquet import ParquetGroup, parquet_groups
from tieout.files.storage import fetch_objects, in_threads
from tieout.suite.files import Storage
from tieout.suite.sources import DatasetSpec

_VIRTUAL_COLUMNS = {"file_index", "file_row_number"}  # a file's own column would hide DuckDB's


class Commit(NamedTuple):
    at: datetime
    is_load: bool  # it brought rows, unlike a compaction or a change of metadata


class StoredAs(NamedTuple):
    """How a column of the table is found in its data files."""

    ids: tuple[int, ...] = ()  # its field ID, then those of the fields within it, depth first
    names: tuple[str, ...] = ()  # for a file without field IDs


class DataFile(NamedTuple):
    location: Location
    size: int
    deleted: pa.Array | None = None  # the positions of its deleted rows


@dataclass(frozen=True)
class Snapshot:
    schema: pa.Schema
    stored_as: Sequence[StoredAs]  # for each column
    files: Sequence[DataFile] | None  # None if only the library can read them
    # By column, its value in each file that lacks it, such as a partition's value. For any other column, NULL.
    constants: Mapping[str, pa.Array]


class TableLog(ABC):
    """A table at one version. It outlives the check that opened it."""

    format: str
    description: str  # the version, for the report

    def __init__(self, name: str, spec: DatasetSpec) -> None:
        self.name, self.storage = name, spec.storage or Storage()

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows, as the library reads them."""

    @abstractmethod
    def commits(self) -> Iterator[Commit]:
        """Newest first, as far back as the log goes."""

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (TieoutError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:  # neither library has a common class of error, and Rust's panic is no Exception
            said = reason(error, self.storage, lines=4) or type(error).__name__
            raise DataError(f"cannot read the {self.format} table {self.name}: {said}") from None


def read_snapshot(table: InputFile, log: TableLog, opened: list[InputFile]) -> list[FileTable]:
    """The files that are read in place are added to `opened`."""
    with log.errors():
        [snapshot] = in_threads([log.snapshot], table.engine)
    if snapshot.files is not None:
        opened += _open(table, snapshot.files)
        if tables := _in_place(table, snapshot, opened):
            return tables

    def batches() -> Iterator[pa.RecordBatch]:
        with log.errors():
            for batch in log.batches():
                yield batch.cast(snapshot.schema)

    return [copied_table(table, snapshot.schema, batches())]


def _open(table: InputFile, files: Sequence[DataFile]) -> list[InputFile]:
    locations = [file.location for file in files]
    for file, info in zip(files, in_threads([each.info for each in locations], table.engine), strict=True):
        if not info.is_file:
            raise DataError(f"{table.name} lacks its file {file.location.url}; a vacuum removes those of old versions")
        if info.size != file.size:
            raise DataError(f"{file.location.url} is not the size that its table's log gives; it was cut or replaced")
    if all(location.is_local for location in locations):
        return [InputFile(each.url, Path(each.path), table.spec, table.engine, table.notes) for each in locations]
    return fetch_objects(locations, table.spec, table.engine, table.notes, are_parquet=True)


def _in_place(table: InputFile, snapshot: Snapshot, files: list[InputFile]) -> list[FileTable] | None:
    """None if the library has to read the table."""
    assert snapshot.files is not None
    absent = [snapshot.constants.get(field.name, pa.nulls(len(files), field.type)) for field in snapshot.schema]
    constants, columns = copy_batches(table, snapshot.schema, [pa.record_batch(absent, snapshot.schema.names)])
    if not files:
        return [FileTable(table.name, constants, {c: DUCKDB.normal(f"c{n}", c.type) for n, c in enumerate(columns)})]
    texts = {
        column.name: [text for (text,) in table.engine.execute(f"SELECT c{n}::VARCHAR FROM {constants} ORDER BY rowid")]
        for n, column in enumerate(columns)
        if column.name in snapshot.constants
    }
    numbers = {id(file): number for number, file in enumerate(files)}
    tables = []
    for group in parquet_groups(files, with_index=False):
        if group.copy or _VIRTUAL_COLUMNS & {column.name.lower() for column, _ in group.values}:
            return None
        members = [numbers[id(file)] for file in group.files]
        values, read_as = {}, {}
        for column, stored_as in zip(columns, snapshot.stored_as, strict=True):
            if (index := _position(group, stored_as)) is None:
                found = [texts[column.name][member] for member in members] if column.name in texts else [None]
                values[column] = _constant(found, column.type)
            elif value := _value(group, index, stored_as, column.type):
                values[column], read_as[index] = value, column.name
            else:
                return None
        sql = group.sql + _without_deleted(table, [snapshot.files[member] for member in members])
        tables.append(FileTable(table.name, sql, values, decode_rest=group.decoder(read_as)))
    return tables


def _position(group: ParquetGroup, stored_as: StoredAs) -> int | None:
    if stored_as.ids and any(group.ids):
        return next((index for index, ids in enumerate(group.ids) if ids[:1] == stored_as.ids[:1]), None)
    if stored_as.ids and not stored_as.names:
        raise DataError(f"{group.files[0].name} has no field IDs, and its table has no name mapping")
    names = [column.name for column, _ in group.values]
    exact = [index for index, name in enumerate(names) if name in stored_as.names]
    folded = [index for index, name in enumerate(names) if name.lower() in map(str.lower, stored_as.names)]
    return next(iter(exact or folded), None)


def _value(group: ParquetGroup, index: int, stored_as: StoredAs, wanted: Type) -> str | None:
    """SQL for a file's column in the table's type. None if a plain cast might not give the table's values."""
    column, sql = group.values[index]
    stored = column.type
    if len(stored_as.ids) > 1 and group.ids[index] != stored_as.ids:  # a nested field was added, dropped or moved
        return None
    if stored == wanted:
        return sql
    if stored.as_text or wanted.as_text:
        return None
    if stored.native == "timestamp" and wanted.kind is Kind.INSTANT:  # Spark's INT96, which is in UTC
        return f"make_timestamptz(epoch_us({sql}))"
    is_number = stored.kind is wanted.kind and stored.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
    if is_number and (stored.precision or 0) <= (wanted.precision or 0) and (stored.scale or 0) <= (wanted.scale or 0):
        return f"CAST({sql} AS {wanted.native})"
    return None


def _constant(texts: list[str | None], type: Type) -> str:
    """SQL for a value that is the same within each file of a group."""
    native = "VARCHAR" if type.is_text or type.as_text else type.native
    literals = [f"CAST({'NULL' if text is None else DUCKDB.text(text)} AS {native})" for text in texts]
    return literals[0] if len(set(texts)) == 1 else f"[{', '.join(literals)}][file_index::BIGINT + 1]"


def _without_deleted(table: InputFile, files: Sequence[DataFile]) -> str:
    deleted = {number: file.deleted for number, file in enumerate(files) if file.deleted is not None}
    if not deleted:
        return ""
    schema = pa.schema({"file": pa.uint64(), "position": pa.int64()})
    batches = (
        pa.record_batch([pa.repeat(pa.scalar(number, pa.uint64()), len(rows)), rows.cast(pa.int64())], schema=schema)
        for number, rows in deleted.items()
    )
    stored, _ = copy_batches(table, schema, batches)
    return f" AS data ANTI JOIN {stored} AS gone ON data.file_index = gone.c0 AND data.file_row_number = gone.c1"
