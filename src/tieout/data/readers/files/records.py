"""The slow, careful reading of delimited text: for its first lines, and for a file that DuckDB refuses."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from operator import methodcaller
from pathlib import Path
from typing import Any, TextIO

from tieout.core.errors import DataError
from tieout.core.units import say_count
from tieout.data.readers.files.source import Source, scratch
from tieout.data.readers.files.text import TOO_LONG
from tieout.suite.files import MAX_LINE_BYTES

_STAND_IN = "\udfff"  # for a delimiter of several characters, which `csv` does not take. No text holds it.
_BATCH = 10_000


@dataclass(frozen=True)
class Punctuation:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        long = len(self.delimiter) > 1
        return csv.reader(
            map(methodcaller("replace", self.delimiter, _STAND_IN), lines) if long else lines,
            delimiter=_STAND_IN if long else self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape != self.quote and self.escape else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def restored(self, text: str) -> str:
        return text.replace(_STAND_IN, self.delimiter)


@dataclass(frozen=True)
class Table:
    """A UTF-8 file that holds a table and nothing else."""

    path: Path
    punctuation: Punctuation
    width: int
    has_header: bool
    lines_above: int  # in the user's file


def tidied(source: Source, table: Table) -> Table:
    """A copy with one kind of line end and no blank lines. If a row is at fault, this raises with its line."""
    copy = scratch(source.engine)
    with table.path.open(encoding="utf-8-sig", newline="") as file, source.writing(copy) as out:
        reader = table.punctuation.reader(_lines(file), strict=True)
        done = 0
        try:
            while rows := list(islice(reader, _BATCH)):
                source.engine.stop_if_cancelled()
                text = io.StringIO()
                for width, group in groupby(rows, len):
                    run = list(group)
                    if width == table.width or (width, table.width) == (0, 1):
                        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(run if width else [[""]] * len(run))
                    elif width > 1 or (width and any(cell.strip() for (cell,) in run)):
                        raise _fault(source, table, done)
                out.write(table.punctuation.restored(text.getvalue()).encode())
                done += len(rows)
        except csv.Error:
            raise _fault(source, table, done) from None
    return Table(copy, Punctuation(","), table.width, table.has_header, table.lines_above)


def _lines(file: TextIO) -> Iterator[str]:
    return map(_within_limit, iter(partial(file.readline, MAX_LINE_BYTES + 1), ""))


def _within_limit(line: str) -> str:
    if len(line) > MAX_LINE_BYTES:
        raise csv.Error("line limit")
    return line


def _fault(source: Source, table: Table, sound_rows: int) -> DataError:
    """The first fault after this many rows, with the line that its row starts on."""
    with table.path.open(encoding="utf-8-sig", newline="") as file:
        reader = table.punctuation.reader(_lines(file), strict=True)
        deque(islice(reader, sound_rows), maxlen=0)
        while True:
            line = reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                return source.error(say_fault(error), table.lines_above + line)
            if len(row) != table.width and (len(row) > 1 or "".join(row).strip()):
                return source.error(
                    _ragged(table, row, line, last=not file.read(200).strip()), table.lines_above + line
                )


def say_fault(error: csv.Error) -> str:
    if "line limit" in str(error):
        return TOO_LONG
    if "expected after" in str(error):
        return "text follows a closing quote in this row; a quote inside a field is doubled, or set `escape` or `quote`"
    return "a quote that opens in this row is not closed"


def _ragged(table: Table, row: list[str], line: int, *, last: bool) -> str:
    first = "the header" if table.has_header else "the first row"
    message = f"this row has {say_count(len(row), 'field')}, but {first} has {table.width}"
    if table.width == 1:
        return f"{message}; set `delimiter` if the file has another, or `skip` if the header is further down"
    if last and len(row) < table.width:
        return f"{message}; the file was cut off, or has a footer for `skip_footer`"
    return f"{message}; if the header is further down, set `skip`" if line < 12 and len(row) > table.width else message
