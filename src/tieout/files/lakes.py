"""Recognise a Delta or Iceberg table, and open its log once a run."""

from __future__ import annotations

import os
import pkgutil
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from tieout.core.errors import DataError, SuiteError, missing_extra
from tieout.files.input_file import FileTable, InputFile
from tieout.local.engine import LocalEngine
from tieout.suite.formats import format_by_suffix, stated_format
from tieout.suite.sources import DatasetSpec

if TYPE_CHECKING:
    from tieout.files.snapshot import TableLog

CATALOG_SCHEME = "iceberg://"
METADATA_FILE = re.compile(r".*\.metadata\.json(\.gz)?")
_LOGS = {"delta": "tieout.files.delta:DeltaLog", "iceberg": "tieout.files.iceberg:IcebergLog"}
_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg"}

# By the run's database, so that all checks of a run read the same version of a table.
_opened: WeakKeyDictionary[object, dict[str, TableLog]] = WeakKeyDictionary()
_opening = threading.Lock()


@dataclass(frozen=True)
class LakeTable(InputFile):
    data_files: list[InputFile] = field(default_factory=list, kw_only=True)  # those that queries read in place

    @property
    def version(self) -> object:
        """A table's files never change, but asking each brings out an error in downloading it."""
        for file in self.data_files:
            _ = file.version
        return None

    def log(self) -> TableLog:
        from tieout.files.storage import in_threads

        format, spec = str(self.format), self.spec
        try:
            open_log = pkgutil.resolve_name(_LOGS[format])
        except ModuleNotFoundError as error:
            if error.name != _LIBRARIES[format]:
                raise
            raise missing_extra(f"reading {format.title()} tables", format) from None
        where = self.name.rstrip("/") if "://" in self.name else os.path.realpath(self.path)
        key = repr([format, where, spec.version, spec.catalog, spec.storage])
        with _opening:
            logs = _opened.setdefault(self.engine.instance, {})
            if key not in logs:
                [logs[key]] = in_threads([lambda: open_log(self.name, spec)], self.engine)
            return logs[key]


def find_table(spec: DatasetSpec, engine: LocalEngine, notes: list[str]) -> list[InputFile]:
    """The table that a dataset names, or nothing if it names plain files."""
    name, stated = str(spec.file), stated_format(dict(spec))
    if stated and stated.name not in _LOGS:
        return []
    if spec.catalog and not name.startswith(CATALOG_SCHEME):
        raise SuiteError(f"with a `catalog`, name the table as {CATALOG_SCHEME}namespace.table", spec.place("catalog"))
    formats = _formats_at(name, spec, engine)
    if stated and stated.name not in formats:
        raise DataError(f"there is no {stated.name.title()} table at {name}")
    if not formats:
        return []
    path = Path(name)
    if "://" not in name:
        if spec.storage:
            raise SuiteError("`storage` applies only to a URL such as s3://bucket/key", spec.place("storage"))
        name = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return [LakeTable(name, path, spec, engine, notes, format=stated.name if stated else formats[0])]


def _formats_at(name: str, spec: DatasetSpec, engine: LocalEngine) -> list[str]:
    """A table may have the logs of both formats."""
    if name.startswith(CATALOG_SCHEME) or (METADATA_FILE.fullmatch(name) and "*" not in name):
        return ["iceberg"]
    if re.match(r"\w\w+://", name):
        if re.search(r"[*?]", name) or (format_by_suffix(name) and not spec.format):
            return []
    elif not os.path.isdir(name):  # noqa: PTH112 - Path's own test raises on a name that is too long
        return []
    from tieout.files.clouds import Location
    from tieout.files.storage import in_threads

    def look() -> list[str]:
        folder = Location.of(name, spec.storage)
        if folder.info().is_file:
            return []
        found = {
            "delta": folder.child("_delta_log").is_folder(),
            "iceberg": any(re.match(r"v?\d.*\.metadata\.json", each) for each in folder.child("metadata").names()),
        }
        return [format for format in found if found[format]]

    return in_threads([look], engine)[0]


def read_lake_table(files: list[InputFile]) -> list[FileTable]:
    from tieout.files.snapshot import read_snapshot

    [table] = files
    assert isinstance(table, LakeTable)
    log = table.log()
    table.note(log.description)
    return read_snapshot(table, log, table.data_files)
