"""Parse delimited text in Python: its first lines, and all of a file that DuckDB refuses or would misread."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from tieout.core.units import say_count
from tieout.files.source import Source, scratch
from tieout.files.text import TOO_LONG, decoding
from tieout.suite.files import MAX_LINE_BYTES

_STAND_IN = "\udfff"  # replaces a delimiter of several characters, which `csv` does not take
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


@dataclass(frozen=True)
class Punctuation:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each delimiter

    @property
    def escapes_bare_fields(self) -> bool:
        """As in the exports of MySQL and PostgreSQL, which quote nothing. DuckDB knows escapes only inside quotes."""
        return bool(self.escape) and not self.quote

    def escaped(self, line: str) -> str:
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


class RowReader:
    """Python's `csv` reader, made to read as DuckDB does. It refuses a row that is longer than the limit."""

    def __init__(self, lines: Iterable[str], dialect: Punctuation, *, strict: bool = True) -> None:
        self._dialect = dialect
        self._delimiter = dialect.delimiter if len(dialect.delimiter) == 1 else _STAND_IN
        self._escape = dialect.escape if dialect.escape and dialect.escape != dialect.quote else None
        self.lines_read = self.characters_read = self._row_start = 0
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        self._rows = csv.reader(
            self._prepared(lines),
            delimiter=self._delimiter,
            quotechar=dialect.quote or None,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar=self._escape,
            skipinitialspace=dialect.spaced,
            strict=strict,
        )

    def __iter__(self) -> Iterator[list[str]]:
        for row in self._rows:
            self._row_start = self.characters_read
            if self._delimiter == _STAND_IN:
                row = [cell.replace(_STAND_IN, self._dialect.delimiter) for cell in row]
            yield row

    def _prepared(self, lines: Iterable[str]) -> Iterator[str]:
        quote = self._dialect.quote if self._delimiter != " " else ""
        for line in lines:
            in_quotes = self.characters_read > self._row_start  # the row began on an earlier line
            self.lines_read += 1
            self.characters_read += len(line)
            if self.characters_read - self._row_start > MAX_LINE_BYTES:
                raise csv.Error("line limit" if len(line) > MAX_LINE_BYTES else "row limit")
            if self._escape:
                line = self._dialect.escaped(line)
            line = line.replace(self._dialect.delimiter, self._delimiter)
            if quote and (f" {quote}" in line or f"{quote} " in line):
                line = self._quoted_field.sub(r"\1", quote * in_quotes + line)[in_quotes:]
            yield line

    @cached_property
    def _quoted_field(self) -> re.Pattern[str]:
        """Matches a quoted field with the spaces that DuckDB ignores: one before it, and any number after it."""
        delimiter, quote, escape = map(re.escape, (self._delimiter, self._dialect.quote, self._escape or ""))
        inside = f"[^{quote}{escape}]++|{quote}{quote}" + (f"|{escape}." if escape else "")
        before = " *" if self._dialect.spaced else " ?"
        after = f"(?: +(?![^{delimiter}\r\n]))?"
        return re.compile(f"(?<![^{delimiter}]){before}({quote}(?:{inside})*+{quote}?){after}", re.DOTALL)


@dataclass(frozen=True)
class Table:
    """A UTF-8 file that holds a table and nothing else."""

    path: Path
    punctuation: Punctuation
    width: int
    has_header: bool
    lines_above: int  # in the user's file
    wraps: bool = False  # its first row holds a line end, which DuckDB would take for that of every row


def rewrite(source: Source, table: Table) -> Table:
    """Copy the file with one kind of line end, every field quoted and no blank lines. A bad row raises an error."""
    copy = scratch(source.engine)
    with (
        decoding(source),
        source.writing(copy) as out,
        io.TextIOWrapper(out, "utf-8", newline="") as text,  # type: ignore[type-var]
    ):
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        # DuckDB expects every line to end as the first does, even if that end is inside quotes.
        writer.writerow("c" * table.width)
        writer.writerows(islice(_checked_rows(source, table), table.has_header, None))
    return Table(copy, Punctuation(","), table.width, has_header=True, lines_above=table.lines_above)


def _checked_rows(source: Source, table: Table) -> Iterator[list[str]]:
    with table.path.open(encoding="utf-8-sig", newline="") as file:
        reader = RowReader(iter(partial(file.readline, MAX_LINE_BYTES + 1), ""), table.punctuation)
        line = 1  # on which the row starts
        try:
            for row in reader:
                source.engine.stop_if_cancelled()
                if len(row) == table.width or (not row and table.width == 1):
                    yield row or [""]
                elif len(row) > 1 or "".join(row).strip():
                    message = _wrong_width(table, row, line, last=not file.read(200).strip())
                    raise source.error(message, table.lines_above + line)
                line = reader.lines_read + 1
        except csv.Error as error:
            raise source.error(csv_error_message(error), table.lines_above + line) from None


def csv_error_message(error: csv.Error) -> str:
    if "line limit" in str(error):
        return TOO_LONG
    if "row limit" in str(error):
        return f"a quote that opens in this row is not closed within the limit of {MAX_LINE_BYTES // 2**20} MB"
    if "expected after" in str(error):
        return "text follows a closing quote in this row; a quote inside a field is doubled, or set `escape` or `quote`"
    return "a quote that opens in this row is not closed"


def _wrong_width(table: Table, row: list[str], line: int, *, last: bool) -> str:
    first = "the header" if table.has_header else "the first row"
    message = f"this row has {say_count(len(row), 'field')}, but {first} has {table.width}"
    if table.width == 1:
        return f"{message}; set `delimiter` if the file has another, or `skip` if the header is further down"
    if last and len(row) < table.width:
        return f"{message}; the file was cut off, or has a footer for `skip_footer`"
    return f"{message}; if the header is further down, set `skip`" if line < 12 and len(row) > table.width else message
