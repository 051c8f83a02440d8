"""Files in object storage, found through Arrow's file systems and copied to the run's private folder."""

import fnmatch
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from tieout.core.errors import DataChanged, DataError
from tieout.files.clouds import Location, object_version
from tieout.files.globs import data_files
from tieout.files.input_file import CHUNK, InputFile, temporary_file
from tieout.local.engine import LocalEngine
from tieout.suite.formats import FORMATS, stated_format
from tieout.suite.sources import DatasetSpec

T = TypeVar("T")

_AT_ONCE = 8
_SMALL = 2**16  # one request for all of such a file is quicker than several for its parts
_WILDCARD = re.compile(r"[*?\[]")


def fetch(spec: DatasetSpec, engine: LocalEngine, notes: list[str], left_out: list[str]) -> list[InputFile]:
    """The objects that a dataset's URL matches."""
    given = Location.of(str(spec.file), spec.storage)
    scheme, _, location = str(spec.file).partition("://")
    host, slash, key = location.partition("/")
    bucket = host.partition("@")[0]

    def url(path: str) -> str:
        return f"{scheme}://{host}{path.removeprefix(bucket)}"

    with given.errors():
        [(paths, hidden)] = in_threads([partial(_matches, given.system, bucket + slash + key)], engine)
    left_out += map(url, hidden)
    if not paths:
        raise DataError(f"{'no file matches' if _WILDCARD.search(key) else 'there is no file'} {spec.file}")
    stated, parquet = stated_format(dict(spec)), FORMATS["parquet"]
    are_parquet = stated is parquet if stated else all(path.lower().endswith(parquet.suffixes) for path in paths)
    locations = [replace(given, url=url(path), path=path) for path in paths]
    return fetch_objects(locations, spec, engine, notes, are_parquet=are_parquet)


def fetch_objects(
    locations: Sequence[Location], spec: DatasetSpec, engine: LocalEngine, notes: list[str], *, are_parquet: bool
) -> list[InputFile]:
    """Download each object, or of a large Parquet file only the footer."""
    wanted: set[str] = set()

    def fetch_one(location: Location) -> InputFile:
        file = InputFile(location.url, temporary_file(engine), spec, engine, notes)
        with location.errors():
            remote = location.open()
            if are_parquet and remote.size() > _SMALL and remote.read_at(4, 0) == b"PAR1":  # it is not in an archive
                from tieout.files.ranges import SparseCopy

                return replace(file, sparse=SparseCopy(file, location, remote, wanted))
            with remote:
                _download(location, remote, file)
        return file

    return in_threads([partial(fetch_one, location) for location in locations], engine)


def in_threads(tasks: Sequence[Callable[[], T]], engine: LocalEngine) -> list[T]:
    """Use daemon threads: requests cannot be cancelled, and Python waits for an executor's threads at exit."""
    futures: list[Future[T]] = [Future() for _ in tasks]
    waiting = deque(zip(tasks, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):  # no task is left
            while True:
                task, future = waiting.popleft()
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)

    for _ in tasks[:_AT_ONCE]:
        threading.Thread(target=work, daemon=True).start()
    try:
        for future in futures:
            while not wait([future], 0.2).done:
                engine.stop_if_cancelled()
            future.result()
    finally:
        waiting.clear()
    return [future.result() for future in futures]


def _matches(system: fs.FileSystem, pattern: str) -> tuple[list[str], list[str]]:
    """The objects to read, and the objects and folders that are left out."""
    steps = pattern.split("/")
    fixed = next((index for index, step in enumerate(steps) if _WILDCARD.search(step)), None)
    if fixed == 0:
        raise DataError("a bucket's name takes no wildcard")
    if fixed is None or not re.search(r"[*?]", pattern):
        kind = system.get_file_info(pattern.rstrip("/")).type
        if kind == fs.FileType.Directory:
            return _matches(system, f"{pattern.rstrip('/')}/**")
        if kind == fs.FileType.File or fixed is None:
            return [pattern] if kind == fs.FileType.File else [], []
    folder, deep = "/".join(steps[:fixed]), fixed < len(steps) - 1 or steps[-1] == "**"
    listed = system.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=deep))
    matches = [info.path for info in listed if info.is_file and _fits(info.path.split("/"), steps)]
    folders = {str(parent) for info in listed for parent in PurePosixPath(info.path).parents}

    def names_in(path: str) -> list[str] | None:
        # A deep listing answers for the folders that it covers, which spares three requests for each partition.
        is_absent = deep and path.startswith(f"{folder}/") and path not in folders
        return None if is_absent else _names_in(system, path)

    return data_files(folder, "/".join(steps[fixed:]), matches, names_in)


def _names_in(system: fs.FileSystem, folder: str) -> list[str] | None:
    try:
        return [info.base_name for info in system.get_file_info(fs.FileSelector(folder))] or None
    except OSError:  # no such folder, or a login that may list only the glob's own prefix
        return None


def _fits(names: list[str], steps: list[str]) -> bool:
    """As on disk: `*` stays within one name, and `**` spans folders."""
    if not names or not steps:
        return names == steps or steps == ["**"]
    if steps[0] == "**":
        return _fits(names, steps[1:]) or _fits(names[1:], steps)
    return fnmatch.fnmatchcase(names[0], steps[0]) and _fits(names[1:], steps[1:])


def _download(location: Location, remote: pa.NativeFile, file: InputFile) -> None:
    version = object_version(remote)
    with file.writing(file.path) as out:
        while True:
            file.engine.stop_if_cancelled()
            with location.errors():
                chunk = remote.read(16 * CHUNK)  # each is a request
            if not out.write(chunk):
                break
    # Each request reads whichever version is then the newest, up to the length of the first.
    with location.open() as again:
        if object_version(again) != version:
            raise DataChanged(f"{file.name} was replaced while it was read")
