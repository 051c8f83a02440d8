"""One file to read, and the rows that it gives."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

from tieout.core.errors import DataError, Place
from tieout.core.types import Column
from tieout.data.engines.duckdb import DuckDB
from tieout.sql.duckdb import DUCKDB
from tieout.suite.sources import DatasetSpec

CHUNK = 2**20
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    name: str  # as messages call it
    path: Path  # on this machine
    spec: DatasetSpec
    engine: DuckDB
    notes: list[str]

    def note(self, remark: str) -> None:
        self.notes.append(f"{self.name}: {remark}")

    def error(self, message: str, line: int) -> DataError:
        return DataError(message, Place(self.name, line))

    @property
    def version(self) -> object:
        """Differs once the file has been written to."""
        with self._explained():
            status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    @property
    def gzipped(self) -> bool:
        with self._explained(), self.path.open("rb") as file:
            return file.read(2) == _GZIP

    @contextmanager
    def open(self) -> Iterator[BufferedIOBase]:
        """The file's bytes, unpacked if it is gzipped."""
        with self._explained(), gzip.open(self.path) if self.gzipped else self.path.open("rb") as file:
            yield file

    def chunks(self, file: BufferedIOBase) -> Iterator[bytes]:
        while chunk := file.read(CHUNK):
            self.engine.stop_if_cancelled()
            yield chunk

    def unpacked(self) -> Path:
        if not self.gzipped:
            return self.path
        copy = scratch(self.engine)
        with self.open() as file, self.writing(copy) as out:
            out.writelines(self.chunks(file))
        return copy

    @contextmanager
    def writing(self, path: Path) -> Iterator[BufferedIOBase]:
        with self._explained(), path.open("wb") as file:
            yield file

    def discard(self, path: Path) -> None:
        """Free the space of a scratch file that has been read."""
        if path != self.path:
            path.unlink()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError(f"{self.name} is a gzip file that was cut off or damaged") from None
        except OSError as error:
            if error.strerror and ("space" in error.strerror or "quota" in error.strerror):
                folder = self.engine.folder.parent
                raise DataError(f"the temporary folder {folder} is full; point TMPDIR at a larger one") from None
            raise DataError(f"cannot read {self.name}: {error.strerror}") from None


@dataclass(frozen=True)
class Part:
    """The rows of one file, or of several that have the same columns."""

    name: str
    sql: str  # what follows FROM
    values: dict[Column, str]  # SQL for each column
    stored: bool = True
    delimiter: str | None = None
    comma_free: Callable[[], bool] = lambda: False  # if true, no number in the file holds a comma
    settled: frozenset[str] = frozenset()  # text columns that are in the portable spelling already
    others: tuple[str, ...] = ()  # the names of its files after the first


def scratch(engine: DuckDB) -> Path:
    """A new file in the run's private folder."""
    handle, name = tempfile.mkstemp(dir=engine.folder)
    os.close(handle)
    return Path(name)


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, and would read `a[1].csv` as `a1.csv`."""
    return DUCKDB.text("".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute())))
