"""Parquet files in object storage, of which only the footer and the columns that queries read are downloaded.

DuckDB reads them through a file system of ours. Each column chunk is fetched once, checked, and kept at its own
offset in a sparse file.
"""

import io
import threading
import uuid
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from weakref import WeakValueDictionary

import pyarrow as pa
from fsspec import AbstractFileSystem

from tieout.core.errors import DataChanged, DataError, TieoutError
from tieout.files.clouds import Location, object_version
from tieout.files.input_file import CHUNK, InputFile
from tieout.files.parquet_pages import Chunk, check_pages

_PROTOCOL = "tieout-ranges"
_MAGIC = b"PAR1"
_LOOK_AHEAD = 256  # DuckDB reads this many bytes for a page's header, which may reach past its chunk
_REQUEST_BYTES = 16 * CHUNK

_copies: WeakValueDictionary[str, "SparseCopy"] = WeakValueDictionary()
_registering = threading.Lock()


class SparseCopy:
    def __init__(self, file: InputFile, location: Location, remote: pa.NativeFile, wanted: set[str]) -> None:
        """`wanted` is the columns that have been read so far, shared by the files of one dataset."""
        self.size: int = remote.size()
        self._file, self._location, self._remote, self._wanted = file, location, remote, wanted
        self._version = object_version(remote)
        self._chunks: list[Chunk] = []
        self._fetched: set[int] = set()
        self._locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        self._is_verified = True
        self._failure: TieoutError | None = None
        end = self._request(self.size - 8, 8)
        self._footer = self.size - 8 - int.from_bytes(end[:4], "little")
        if end[4:] != _MAGIC or self._footer < len(_MAGIC):
            raise DataError(f"{file.name} is not a Parquet file, or was cut off")
        with file.writing(file.path) as out:
            out.write(_MAGIC)
        self._download(self._footer, self.size)

    def serve(self, chunks: Sequence[Chunk]) -> str:
        """The path by which DuckDB reads the file."""
        self._chunks = sorted(chunk for chunk in chunks if chunk.values and chunk.start)
        with _registering, self._file.engine.instance.cursor() as cursor:
            if not cursor.filesystem_is_registered(_PROTOCOL):
                cursor.register_filesystem(_FileSystem())
        _copies[name := uuid.uuid4().hex] = self
        return f"{_PROTOCOL}://{name}"

    def complete(self) -> None:
        self._download(0, self._footer)

    def read(self, start: int, length: int) -> bytes:
        try:
            index = bisect_right(self._chunks, start, key=lambda chunk: chunk.start) - 1
            if start < self._footer:
                if index < 0 or start + length > self._end(index) or start >= self._end(index) - _LOOK_AHEAD:
                    return self._request(start, length)
                self._fetch(index)
            with self._file.io_errors(), self._file.path.open("rb") as stream:
                stream.seek(start)
                return stream.read(length)
        except TieoutError as error:
            self._failure = error  # DuckDB passes on only its text
            self.verify()
            raise

    def verify(self) -> None:
        """Raise if a read has failed or the object was replaced: each request reads whichever version is the newest."""
        if not self._is_verified:
            self._is_verified = True
            with self._location.errors(), self._location.open() as remote:
                if object_version(remote) != self._version:
                    self._failure = DataChanged(f"{self._file.name} was replaced while it was read")
        if self._failure:
            raise self._failure

    def _end(self, index: int) -> int:
        return self._chunks[index].start + self._chunks[index].size + _LOOK_AHEAD

    def _fetch(self, first: int) -> None:
        """Fetch a chunk and, in the same request, those right after it that queries are known to read."""
        chunks, last = self._chunks, first
        with self._locks[chunks[first].group]:
            if first in self._fetched:
                return
            self._wanted.add(chunks[first].column)
            for index in range(first + 1, len(chunks)):
                is_next = chunks[index].group == chunks[first].group and index not in self._fetched
                if not is_next or chunks[index].column not in self._wanted:
                    break
                last = index
            self._download(chunks[first].start, self._end(last))
            check_pages(self._file, self._file.path, chunks[first : last + 1])
            self._fetched.update(range(first, last + 1))

    def _download(self, start: int, end: int) -> None:
        with self._file.io_errors(), self._file.path.open("r+b") as out:
            out.seek(start)
            for position in range(start, end, _REQUEST_BYTES):
                out.write(self._request(position, min(_REQUEST_BYTES, end - position)))

    def _request(self, start: int, length: int) -> bytes:
        length = min(length, self.size - start)
        try:
            with self._location.errors():
                content = bytes(self._remote.read_at(length, start))
        finally:
            self._is_verified = False
        if len(content) != length:
            raise DataChanged(f"{self._file.name} was replaced while it was read")
        return content


class _Reader(io.RawIOBase):
    def __init__(self, copy: SparseCopy) -> None:
        self._copy, self._position = copy, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = (0, self._position, self._copy.size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        content = self._copy.read(self._position, self._copy.size if size < 0 else size)
        self._position += len(content)
        return content


class _FileSystem(AbstractFileSystem):  # type: ignore[misc]
    protocol = _PROTOCOL

    def _open(self, path: str, *arguments: Any, **options: Any) -> _Reader:
        return _Reader(_copies[path])

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": _copies[self._strip_protocol(path)].size}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)
