"""The metadata of an Iceberg table, read by pyiceberg."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFile, PyArrowFileIO, _read_all_delete_files, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Operation, ancestors_of
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import NestedField

from tieout.core.errors import DataError
from tieout.files.clouds import Location
from tieout.files.lakes import CATALOG_SCHEME, METADATA_FILE
from tieout.files.snapshot import Commit, DataFile, Snapshot, StoredAs, TableLog
from tieout.suite.sources import DatasetSpec


class _FileIO(PyArrowFileIO):
    """Has pyiceberg open the files that `locate` finds, with the dataset's own `storage`."""

    def __init__(self, locate: Callable[[str], Location]) -> None:
        super().__init__()
        self._locate = locate

    def new_input(self, location: str) -> PyArrowFile:
        found = self._locate(location)
        return PyArrowFile(location, found.path, found.system)


class IcebergLog(TableLog):
    format = "Iceberg"

    def __init__(self, name: str, spec: DatasetSpec) -> None:
        super().__init__(name, spec)
        with self.errors():
            if name.startswith(CATALOG_SCHEME):
                metadata, self._locate, source = _from_catalog(name.removeprefix(CATALOG_SCHEME), spec)
            else:
                metadata, self._locate, source = _from_files(Location.of(name, spec.storage))
        if spec.version is not None and not metadata.snapshot_by_id(spec.version):
            known = ", ".join(str(snapshot.snapshot_id) for snapshot in metadata.snapshots[:-4:-1]) or "none"
            raise DataError(f"{name} has no snapshot with the ID {spec.version}; its latest are: {known}")
        self._io = _FileIO(self._locate)
        self._table = Table((name,), metadata, source, self._io, NoopCatalog(name))
        self._scan = self._table.scan(snapshot_id=spec.version)
        read = f"read at snapshot {current.snapshot_id}" if (current := self._scan.snapshot()) else "with no snapshot"
        self.description = f"Iceberg table, {read}, by {source}"

    @cached_property
    def _tasks(self) -> list[FileScanTask]:
        try:
            return list(self._scan.plan_files())
        except ValueError as error:
            if "equality deletes" in str(error):
                message = f"{self.name} has equality deletes, which tieout cannot apply; compact it, or use Spark"
                raise DataError(message) from None
            raise

    @cached_property
    def _deleted(self) -> dict[str, list[pa.ChunkedArray]]:
        return _read_all_delete_files(self._io, self._tasks)

    def snapshot(self) -> Snapshot:
        fields, schema = self._scan.projection().fields, schema_to_pyarrow(self._scan.projection())
        names = {mapped.field_id: tuple(mapped.names) for mapped in self._table.name_mapping() or ()}
        stored_as = [StoredAs(tuple(_ids(field)), names.get(next(_ids(field)), ())) for field in schema]
        constants = {}
        for field in fields:
            values = [self._constant(task, field) for task in self._tasks]
            if any(value is not None for value in values):
                constants[field.name] = pa.array(values, schema.field(field.name).type)
        are_parquet = all(task.file.file_format == FileFormat.PARQUET for task in self._tasks)
        return Snapshot(schema, stored_as, list(map(self._data_file, self._tasks)) if are_parquet else None, constants)

    def _constant(self, task: FileScanTask, field: NestedField) -> Any:
        """A column's value in a file that lacks it: that of its partition, or else the column's default."""
        for index, part in enumerate(self._table.specs()[task.file.spec_id].fields):
            if part.source_id == field.field_id and isinstance(part.transform, IdentityTransform):
                return task.file.partition[index]
        return field.initial_default

    def _data_file(self, task: FileScanTask) -> DataFile:
        positions = self._deleted.get(task.file.file_path, ())
        chunks = [chunk.cast(pa.int64()) for each in positions for chunk in each.chunks]
        deleted = pa.concat_arrays(chunks) if chunks else None
        return DataFile(self._locate(task.file.file_path), task.file.file_size_in_bytes, deleted)

    def batches(self) -> Iterator[pa.RecordBatch]:
        # Its public method holds every file's rows in memory at once.
        scan = ArrowScan(self._table.metadata, self._io, self._scan.projection(), AlwaysTrue())
        return scan._record_batches_from_scan_tasks_and_deletes(self._tasks, self._deleted)

    def commits(self) -> Iterator[Commit]:
        metadata = self._table.metadata
        # A snapshot that was staged on a branch reached readers only when it first became the current one.
        published = {entry.snapshot_id: entry.timestamp_ms for entry in reversed(metadata.snapshot_log)}
        for snapshot in ancestors_of(self._scan.snapshot(), metadata):
            summary = snapshot.summary
            writes = summary is not None and summary.operation in (Operation.APPEND, Operation.OVERWRITE)
            has_rows = summary is not None and int(summary["added-records"] or 0) > 0
            at = datetime.fromtimestamp(published.get(snapshot.snapshot_id, snapshot.timestamp_ms) / 1000, UTC)
            yield Commit(at, writes and has_rows)


def _ids(field: pa.Field) -> Iterator[int]:
    if field.metadata and b"PARQUET:field_id" in field.metadata:  # the entries of a map have none
        yield int(field.metadata[b"PARQUET:field_id"])
    for index in range(field.type.num_fields):
        yield from _ids(field.type.field(index))


def _from_catalog(identifier: str, spec: DatasetSpec) -> tuple[TableMetadata, Callable[[str], Location], str]:
    catalog, storage = spec.catalog, spec.storage
    stated: dict[str, Any] = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO", "init_catalog_tables": "false"}
    if storage:
        # Without a region, pyiceberg would ask AWS about the bucket, even if it is on another server.
        region = storage.region or ("us-east-1" if storage.endpoint else None)
        stated |= {"s3.endpoint": storage.endpoint, "s3.region": region, "s3.session-token": storage.token}
        stated |= {"s3.access-key-id": storage.access_key, "s3.secret-access-key": storage.secret_key}
        stated |= {"s3.anonymous": "true" if storage.anonymous else None}
        stated |= {"adls.account-key": storage.secret_key, "adls.sas-token": storage.token}
    if catalog:
        stated |= {"uri": catalog.uri, "warehouse": catalog.warehouse, "token": catalog.token, **catalog.options}
        if catalog.uri and catalog.uri.startswith("sqlite:///"):
            if not (file := catalog.folder / catalog.uri.removeprefix("sqlite:///")).is_file():  # or it would be made
                raise DataError(f"there is no catalog file {file}", catalog.place("uri"))
            stated["uri"] = f"sqlite:///{file}"
    name = catalog.name if catalog else "default"
    with load_catalog(name, **{key: value for key, value in stated.items() if value}) as opened:
        if not opened.table_exists(identifier):
            raise DataError(f"the catalog `{name}` has no table `{identifier}`")
        table = opened.load_table(identifier)
    io = PyArrowFileIO(table.io.properties)  # with any login that the catalog has handed out

    def locate(url: str) -> Location:
        scheme, host, path = io.parse_location(url, io.properties)
        return Location(url, io.fs_by_scheme(scheme, host), path, storage)

    return table.metadata, locate, f"the catalog `{name}`"


def _from_files(given: Location) -> tuple[TableMetadata, Callable[[str], Location], str]:
    is_file = METADATA_FILE.fullmatch(given.path)
    file = given if is_file else _current_metadata(given.child("metadata"))
    if not file.info().is_file:
        raise DataError(f"there is no file {file.url}")
    metadata = _metadata(file)
    root = file.parent.parent if Path(file.parent.path).name == "metadata" else None
    recorded = _without_scheme(metadata.location).rstrip("/") + "/"

    def locate(url: str) -> Location:
        """Metadata holds absolute paths. A copy of a table must read its own files, not the original's."""
        if root and _without_scheme(url).startswith(recorded):
            return root.child(_without_scheme(url).removeprefix(recorded))
        if root and root.beside(metadata.location).path.rstrip("/") != root.path:
            raise DataError(f"{given.url} was copied from {metadata.location}, and {url} is not within either")
        return file.beside(url)

    return metadata, locate, Path(file.path).name


def _without_scheme(url: str) -> str:
    """Writers spell one place as s3:// and s3a://, or as file:/, file:/// and a bare path."""
    return re.sub(r"^(\w\w+:)?/*", "", url)


def _metadata(file: Location) -> TableMetadata:
    # pyiceberg knows only the newer of the two names for compressed metadata.
    name = re.sub(r"\.metadata\.json\.gz$", ".gz.metadata.json", file.url)
    return FromInputFile.table_metadata(PyArrowFile(name, file.path, file.system))


def _current_metadata(folder: Location) -> Location:
    """The file with the highest number. A version hint may lag behind it, and Iceberg itself looks past the hint."""
    numbers = {
        name: int(found[1])
        for name in folder.names()
        if METADATA_FILE.fullmatch(name) and (found := re.match(r"v?(\d+)[-.]", name))
    }
    counts = Counter(numbers.values())
    newest = max(numbers, key=numbers.__getitem__)
    # A commit that lost a race leaves a second file of its number, and a table that was made anew counts from 0.
    doubtful = [name for name in sorted(numbers, key=numbers.__getitem__) if counts[numbers[name]] > 1]
    tables = {_metadata(folder.child(name)).table_uuid for name in [*doubtful[:4], newest]} if doubtful else set()
    if counts[numbers[newest]] > 1 or len(tables) > 1:
        raise DataError(f"only its catalog knows which file in {folder.url} is current; give `catalog`, or that file")
    return folder.child(newest)
