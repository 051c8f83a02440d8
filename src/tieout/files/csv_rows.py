"""Parse delimited text in Python: its first lines, and all of a file that DuckDB refuses or would misread."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from tieout.core.units import format_count
from tieout.files.input_file import InputFile, temporary_file
from tieout.files.text import TOO_LONG, decoding
from tieout.suite.files import MAX_LINE_BYTES

_STAND_IN = "\udfff"  # replaces a delimiter of several characters, which `csv` does not take
_UNCLOSED = "a quote that opens in this row is not closed"
_ROW_TOO_LONG = f"{_UNCLOSED} within the limit of {MAX_LINE_BYTES // 2**20} MB"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each delimiter

    @property
    def own_escape(self) -> str:
        """The escape character, or '' if a quote is escaped by doubling it."""
        return self.escape if self.escape and self.escape != self.quote else ""


class RowReader:
    """Python's `csv` reader, made to read as DuckDB does. It refuses a row that is longer than the limit."""

    def __init__(self, lines: Iterable[str], dialect: CsvDialect, *, strict: bool = True) -> None:
        self._dialect = dialect
        self._delimiter = dialect.delimiter if len(dialect.delimiter) == 1 else _STAND_IN
        self._escape = dialect.own_escape
        self.lines_read = self.characters_read = self._row_start = 0
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        self._rows = csv.reader(
            self._prepared(lines),
            delimiter=self._delimiter,
            quotechar=dialect.quote or None,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar=None if dialect.quote else self._escape or None,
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
        quote, escape = self._dialect.quote, self._escape
        for line in lines:
            in_quotes = self.characters_read > self._row_start  # the row began on an earlier line
            self.lines_read += 1
            self.characters_read += len(line)
            if self.characters_read - self._row_start > MAX_LINE_BYTES:
                raise csv.Error(TOO_LONG if len(line) > MAX_LINE_BYTES else _ROW_TOO_LONG)
            if self._delimiter == _STAND_IN:
                line = line.replace(self._dialect.delimiter, _STAND_IN)
            has_escape = escape and escape in line
            if quote and (has_escape or (quote in line and (f" {quote}" in line or f"{quote} " in line))):
                line = self._quoted_field.sub(self._standard_field, quote * in_quotes + line)[in_quotes:]
            elif has_escape:
                line = re.sub(f"{re.escape(escape)}(.)", self._unquoted_escape, line, flags=re.DOTALL)
            yield line

    def _standard_field(self, field: re.Match[str]) -> str:
        """Write a quoted field as RFC 4180 does. An escape that escapes nothing, as in `C:\\data`, is text."""
        quote, escape = self._dialect.quote, self._escape
        if not escape:
            return field[1]
        return escape.join(piece.replace(escape + quote, 2 * quote) for piece in field[1].split(2 * escape))

    def _unquoted_escape(self, found: re.Match[str]) -> str:
        """Write an escape of MySQL's or PostgreSQL's text export for `csv`, which would drop the one in `\\N`."""
        if found[1] in (*_CONTROLS, self._escape, self._delimiter, "\r", "\n"):
            return self._escape + _CONTROLS.get(found[1], found[1])
        return self._escape + found[0]

    @cached_property
    def _quoted_field(self) -> re.Pattern[str]:
        """Matches a quoted field with the spaces that DuckDB ignores: one before it, and any number after it."""
        delimiter, quote, escape = map(re.escape, (self._delimiter, self._dialect.quote, self._escape))
        inside = f"[^{quote}{escape}]++|{quote}{quote}" + (f"|{escape}.?" if escape else "")
        before = " *" if self._dialect.spaced else " ?"
        after = f"(?: +(?![^{delimiter}\r\n]))?"
        if self._delimiter == " ":
            before = after = ""
        return re.compile(f"(?<![^{delimiter}]){before}({quote}(?:{inside})*+{quote}?){after}", re.DOTALL)


@dataclass(frozen=True)
class CsvFile:
    """A UTF-8 file that holds a table and nothing else."""

    path: Path
    dialect: CsvDialect
    width: int
    has_header: bool
    lines_above: int  # in the user's file
    wraps: bool = False  # its first row holds a line end, which DuckDB would take for that of every row


def rewrite(file: InputFile, csv_file: CsvFile) -> CsvFile:
    """Copy the file with one kind of line end, every field quoted and no blank lines. A bad row raises an error."""
    copy = temporary_file(file.engine)
    with (
        decoding(file),
        file.writing(copy) as out,
        io.TextIOWrapper(out, "utf-8", newline="") as text,  # type: ignore[type-var]
    ):
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        # DuckDB expects every line to end as the first does, even if that end is inside quotes.
        writer.writerow("c" * csv_file.width)
        writer.writerows(islice(_checked_rows(file, csv_file), csv_file.has_header, None))
    return CsvFile(copy, CsvDialect(","), csv_file.width, has_header=True, lines_above=csv_file.lines_above)


def _checked_rows(file: InputFile, csv_file: CsvFile) -> Iterator[list[str]]:
    with csv_file.path.open(encoding="utf-8-sig", newline="") as stream:
        reader = RowReader(iter(partial(stream.readline, MAX_LINE_BYTES + 1), ""), csv_file.dialect)
        line = 1  # on which the row starts
        try:
            for row in reader:
                file.engine.stop_if_cancelled()
                if len(row) == csv_file.width or (not row and csv_file.width == 1):
                    yield row or [""]
                elif len(row) > 1 or "".join(row).strip():
                    message = _wrong_width(csv_file, row, line, last=not stream.read(200).strip())
                    raise file.error(message, csv_file.lines_above + line)
                line = reader.lines_read + 1
        except csv.Error as error:
            raise file.error(csv_error_message(error), csv_file.lines_above + line) from None


def csv_error_message(error: csv.Error) -> str:
    if "expected after" in str(error):
        return "text follows a closing quote in this row; a quote inside a field is doubled, or set `escape` or `quote`"
    return _UNCLOSED if "end of data" in str(error) else str(error)


def _wrong_width(csv_file: CsvFile, row: list[str], line: int, *, last: bool) -> str:
    first = "the header" if csv_file.has_header else "the first row"
    message = f"this row has {format_count(len(row), 'field')}, but {first} has {csv_file.width}"
    if csv_file.width == 1:
        return f"{message}; set `delimiter` if the file has another, or `skip` if the header is further down"
    if last and len(row) < csv_file.width:
        return f"{message}; the file was cut off, or has a footer for `skip_footer`"
    return (
        f"{message}; if the header is further down, set `skip`" if line < 12 and len(row) > csv_file.width else message
    )
