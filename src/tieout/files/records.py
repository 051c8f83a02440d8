"""The slow, careful reading of delimited text: for its first lines, and for a file that DuckDB refuses."""

import csv
import io
import re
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
from tieout.files.source import Source, scratch
from tieout.files.text import TOO_LONG
from tieout.suite.files import MAX_LINE_BYTES

_STAND_IN = "\udfff"  # for a delimiter of several characters, which `csv` does not take. No text holds it.
_BATCH = 2**19  # characters
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


@dataclass(frozen=True)
class Punctuation:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        long = len(self.delimiter) > 1
        escape = self.escape if self.escape != self.quote and self.escape else None
        if escape:
            lines = map(self._escaped, lines)
        return csv.reader(
            map(methodcaller("replace", self.delimiter, _STAND_IN), lines) if long else lines,
            delimiter=_STAND_IN if long else self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=escape,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    @property
    def escapes_bare_fields(self) -> bool:
        """As in the exports of MySQL and PostgreSQL, which quote nothing. DuckDB knows escapes only inside quotes."""
        return bool(self.escape) and not self.quote

    def _escaped(self, line: str) -> str:
        """`csv` drops every escape. One that escapes nothing, as in `\\N` or `C:\\data`, is text."""
        escape = self.escape or ""
        if escape not in line:
            return line
        special = f"{escape}{self.quote}" if self.quote else f"{escape}{self.delimiter}\r\n"
        controls = _CONTROLS if self.escapes_bare_fields else {}

        def escaped(found: re.Match[str]) -> str:
            after = controls.get(found[1], found[1])
            return escape + after if found[1] in special or found[1] in controls else escape + found[0]

        return re.sub(f"{re.escape(escape)}(.)", escaped, line, flags=re.DOTALL)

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
    wraps: bool = False  # its first row holds a line end, which DuckDB would take for that of every row


def tidied(source: Source, table: Table) -> Table:
    """A copy with one kind of line end and no blank lines. If a row is at fault, this raises with its line."""
    copy = scratch(source.engine)
    with table.path.open(encoding="utf-8-sig", newline="") as file, source.writing(copy) as out:
        # DuckDB expects every line to end as the first does, even if that end is inside quotes.
        out.write(f"{','.join('c' * table.width)}\r\n".encode())
        reading, done = _Rows(file, table.punctuation), 0
        try:
            done = len(list(islice(reading, table.has_header)))
            for rows in reading.batches():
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
    return Table(copy, Punctuation(","), table.width, has_header=True, lines_above=table.lines_above)


class _Rows:
    """Reads rows in bounded memory: neither a row, which may span lines, nor a batch grows far past the limit."""

    def __init__(self, file: TextIO, punctuation: Punctuation) -> None:
        self._file, self._read, self._row_start = file, 0, 0
        self.reader = punctuation.reader(self._lines(), strict=True)

    def _lines(self) -> Iterator[str]:
        for line in iter(partial(self._file.readline, MAX_LINE_BYTES + 1), ""):
            self._read += len(line)
            if self._read - self._row_start > MAX_LINE_BYTES:
                raise csv.Error("line limit" if len(line) > MAX_LINE_BYTES else "row limit")
            yield line

    def __iter__(self) -> Iterator[list[str]]:
        for row in self.reader:
            self._row_start = self._read
            yield row

    def batches(self) -> Iterator[list[list[str]]]:
        return (list(rows) for _, rows in groupby(self, lambda _: self._read // _BATCH))


def _fault(source: Source, table: Table, sound_rows: int) -> DataError:
    """The first fault after this many rows, with the line that its row starts on."""
    with table.path.open(encoding="utf-8-sig", newline="") as file:
        reading = _Rows(file, table.punctuation)
        rows = iter(reading)
        deque(islice(rows, sound_rows), maxlen=0)
        while True:
            line = reading.reader.line_num + 1
            try:
                row = next(rows)
            except csv.Error as error:
                return source.error(say_fault(error), table.lines_above + line)
            if len(row) != table.width and (len(row) > 1 or "".join(row).strip()):
                return source.error(
                    _ragged(table, row, line, last=not file.read(200).strip()), table.lines_above + line
                )


def say_fault(error: csv.Error) -> str:
    if "line limit" in str(error):
        return TOO_LONG
    if "row limit" in str(error):
        return f"a quote that opens in this row is not closed within the limit of {MAX_LINE_BYTES // 2**20} MB"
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
