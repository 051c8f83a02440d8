"""Files in object storage, copied to the run's private folder through Arrow's file systems."""

import fnmatch
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from tieout.core.errors import DataChanged, DataError
from tieout.files.clouds import file_system, reason
from tieout.files.globs import data_files, refuse_tables
from tieout.files.input_file import CHUNK, InputFile, temporary_file
from tieout.local.engine import LocalEngine
from tieout.suite.files import Storage
from tieout.suite.sources import DatasetSpec

T = TypeVar("T")

_AT_ONCE = 8
_WILDCARD = re.compile(r"[*?\[]")


def fetch(spec: DatasetSpec, engine: LocalEngine, notes: list[str], left_out: list[str]) -> list[InputFile]:
    """Download the matching objects, so that every query reads the same version of each."""
    scheme, _, location = str(spec.file).partition("://")
    host, slash, key = location.partition("/")
    bucket, _, account = host.partition("@")
    storage = spec.storage or Storage()

    def url(path: str) -> str:
        return f"{scheme}://{host}{path.removeprefix(bucket)}"

    try:
        system = file_system(scheme.lower(), account, storage)
        [(paths, hidden)] = _in_threads([partial(_matches, system, bucket + slash + key)], engine)
        left_out += map(url, hidden)
        if not paths:
            raise DataError(f"{'no file matches' if _WILDCARD.search(key) else 'there is no file'} {spec.file}")
        files = {path: InputFile(url(path), temporary_file(engine), spec, engine, notes) for path in paths}
        _in_threads([partial(_download, system, path, file) for path, file in files.items()], engine)
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot read {spec.file}: {reason(error, storage)}") from None
    return list(files.values())


def _in_threads(tasks: Sequence[Callable[[], T]], engine: LocalEngine) -> list[T]:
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
            refuse_tables([pattern.rstrip("/")], partial(_names_in, system))
            raise DataError(f"{pattern} is a folder; name its files with a glob, such as {pattern.rstrip('/')}/*.csv")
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


def _download(system: fs.FileSystem, path: str, file: InputFile) -> None:
    with system.open_input_stream(path, compression=None) as remote, file.writing(file.path) as out:
        version = _version(remote)
        while chunk := _read(remote, file):
            out.write(chunk)
    # Each request reads whichever version is then the newest, up to the length of the first.
    with system.open_input_stream(path, compression=None) as remote:
        if _version(remote) != version:
            raise DataChanged(f"{file.name} was replaced while it was read")


def _read(remote: pa.NativeFile, file: InputFile) -> bytes:
    file.engine.stop_if_cancelled()
    try:
        return bytes(remote.read(16 * CHUNK))  # each is a request
    except OSError as error:
        raise DataError(f"cannot read {file.name}: {reason(error, file.spec.storage or Storage())}") from None


def _version(remote: pa.NativeFile) -> dict[str, bytes]:
    return {name: value for name, value in remote.metadata().items() if name.lower() in ("etag", "generation")}
