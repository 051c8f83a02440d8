"""Finds the table in a delimited file: its delimiter, its header, and where it starts and ends."""

import csv
import mmap
import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tieout.core.errors import DataError, Place
from tieout.core.units import format_count
from tieout.files import text
from tieout.files.csv_rows import CsvDialect, CsvFile, RowReader, csv_error_message
from tieout.files.header import column_names, filled, note_title, note_total
from tieout.files.input_file import CHUNK, InputFile
from tieout.files.record_types import feed_delimiter, select_records
from tieout.files.title import header_index, is_title_ambiguous
from tieout.suite.files import MAX_LINE_BYTES

_DELIMITERS = {",": "a comma", ";": "a semicolon", "\t": "a tab", "|": "a pipe"}
_ODD_DELIMITERS = {"\x01": ("a Ctrl-A", "ctrl-a"), "\x1f": ("a unit separator", '"\\x1f"')}
_ODD_DELIMITERS |= {mark: (f"a `{mark}`", f'"{mark}"') for mark in "~^¦"}
_SAMPLE_ROWS = 200
_SEP_LINE = re.compile(rb'(?i)"?sep=([^\r\n"]|[\xc2-\xf4][\x80-\xbf]+)"?[,;\t ]*(?:\r|\n|$)')  # as Excel reads it


@dataclass(frozen=True)
class _Sample:
    """The first rows, split with one candidate delimiter."""

    dialect: CsvDialect
    rows: list[list[str]]
    lines_before: list[int]  # of each row
    first: int  # the header, or else the first row of data

    @property
    def width(self) -> int:
        return len(self.rows[self.first])

    @property
    def fit(self) -> tuple[bool, float, int, int]:
        """The higher, the likelier it is that this is the delimiter."""
        rows = [row for row in self.rows[self.first :] if len(row) > 1 or filled(row)] or [[]]
        share = 1 if self.rows_end_in_delimiter else sum(len(row) == self.width for row in rows) / len(rows)
        return self.width > 1, share, self.width, -self.first

    @property
    def rows_end_in_delimiter(self) -> bool:
        """Whether each row has one empty field more than the header."""
        rows = [row for row in self.rows[self.first + 1 :] if row]
        is_longer = all(len(row) == self.width + 1 and not row[-1] for row in rows)
        return self.width > 1 and bool(rows) and is_longer and bool(self.rows[self.first + 1])

    @property
    def has_title(self) -> bool:
        return any(map(filled, self.rows[: self.first]))

    def reads_title_of(self, other: "_Sample") -> bool:
        """Whether the lines that `other` takes for a title and header are rows of two or more columns here."""
        end = other.lines_before[other.first + 1]
        top = [row for row, line in zip(self.rows, self.lines_before, strict=False) if line < end and filled(row)]
        return not self.has_title and self.fit[:2] > (True, 0.5) and all(len(row) == self.width for row in top)


def sniff(file: InputFile, default_delimiter: str) -> tuple[CsvFile, list[str]]:
    """The table and the names of its columns. `default_delimiter` is the one that the format suggests."""
    path = text.as_utf8(file)
    if not file.spec.record:
        return _find_table(file, path, default_delimiter)
    header = file.spec.header if "header" in file.spec.model_fields_set else False
    file = replace(file, spec=file.spec.model_copy(update={"header": header}))
    path, delimiter, above = _one_record_type(file, path, default_delimiter)
    if not path.stat().st_size:
        if isinstance(header, bool):
            raise DataError(f"{file.name} has no record of the type in `record` ({file.spec.record})")
        return CsvFile(path, CsvDialect(delimiter), len(header), False, above), list(header)
    rest = file.spec.model_copy(update={"skip": 0, "skip_footer": 0})
    try:
        csv_file, names = _find_table(replace(file, spec=rest), path, delimiter)
    except DataError as error:
        error.at = error.at and Place(file.name, error.at.line + above)
        raise
    return replace(csv_file, lines_above=csv_file.lines_above + above), names


def _one_record_type(file: InputFile, path: Path, default_delimiter: str) -> tuple[Path, str, int]:
    """A copy with only the wanted records, its delimiter, and how many lines of the feed lie above it."""
    spec = file.spec
    with text.mapped(file, path) as data:
        start = text.after_lines(file, data, text.first_byte(data), spec.skip or 0)
        end = text.before_footer(file, data, start)
        lines = data[start : min(end, start + 2**16)].decode(errors="replace").splitlines()
        names = _DELIMITERS | {mark: name for mark, (name, _) in _ODD_DELIMITERS.items()}
        delimiter = spec.delimiter or feed_delimiter(lines, [default_delimiter, *names])
        copy, above = select_records(file, data, start, end, CsvDialect(delimiter, spec.quote, spec.escape))
    if not copy.stat().st_size and not any(delimiter in line for line in lines):
        if not "".join(lines).strip():
            raise DataError(f"{file.name} is empty")
        raise DataError(f"{file.name} has no fields to tell its records by; set `delimiter`, or a `layout`")
    if not spec.delimiter and delimiter != default_delimiter:
        file.note(f"the delimiter is {names[delimiter]}")
    file.discard(path)
    return copy, delimiter, above + (spec.skip or 0)


def _find_table(file: InputFile, path: Path, default_delimiter: str) -> tuple[CsvFile, list[str]]:
    skip = file.spec.skip or 0
    with text.mapped(file, path) as data, text.decoding(file):
        declared = _SEP_LINE.match(data[text.first_byte(data) : 2**12])
        delimiter = default_delimiter if file.spec.record else file.spec.delimiter
        delimiter = delimiter or (declared[1].decode() if declared else None)
        if declared and not skip:
            skip = 1
            file.note("skipped the `sep=` line, which names its delimiter")
        start = text.after_lines(file, data, text.first_byte(data), skip)
        end = text.before_footer(file, data, start)
        lines = _first_lines(file, data, start, end)
        sample = _best_sample(file, lines, default_delimiter, delimiter)
        _refuse_ambiguous_title(file, sample, skip, stated=bool(delimiter))
        if not file.spec.delimiter and _is_spaced(file, sample, data, start, end):
            file.note("the space after each delimiter is not read as data")
            sample = _sample(file, lines, replace(sample.dialect, spaced=True))
        above = sample.lines_before[sample.first]
        _check_quotes(file, lines, sample, skip)
        names = column_names(file, sample.rows[sample.first], skip + above + 1)
        note_title(file, sample.rows[: sample.first])
        has_header = file.spec.header is True
        if has_header and sample.rows_end_in_delimiter:  # the header would be a field short
            sample, names, has_header = replace(sample, first=sample.first + 1), [*names, ""], False
            above = sample.lines_before[sample.first]
        start = text.after_lines(file, data, start, above)
        end = _end_of_rows(file, data, start, end, sample)
    wraps = sample.lines_before[sample.first + 1] - above > 1
    path = text.excerpt(file, path, start if skip + above else 0, end)
    return CsvFile(path, sample.dialect, len(names), has_header, skip + above, wraps), names


def _first_lines(file: InputFile, data: mmap.mmap, start: int, end: int) -> list[str]:
    head = data[start : min(end, start + 2**18)]
    if len(head.splitlines()) < 5:
        head = data[start : min(end, start + MAX_LINE_BYTES + 2)]
    lines = head.splitlines(keepends=True)
    if start + len(head) < end:
        lines.pop()  # it may be incomplete
        if not lines:
            raise file.error(text.TOO_LONG, (file.spec.skip or 0) + 1)
    return [line.decode() for line in lines]


def _best_sample(file: InputFile, lines: list[str], default_delimiter: str, stated: str | None) -> _Sample:
    spec = file.spec
    if not "".join(lines).strip():
        raise DataError(f"{file.name} is empty" + (" but for skipped lines" if spec.skip or spec.skip_footer else ""))
    if stated:
        return _sample(file, lines, CsvDialect(stated, spec.quote, spec.escape))
    candidates = dict.fromkeys([default_delimiter, *_DELIMITERS])
    samples = [_sample(file, lines, CsvDialect(mark, spec.quote, spec.escape)) for mark in candidates]
    beaten = [sample.has_title and any(other.reads_title_of(sample) for other in samples) for sample in samples]
    ranked = sorted(zip(beaten, samples, strict=True), key=lambda pair: (not pair[0], pair[1].fit), reverse=True)
    (_, best), (is_beaten, second), *_ = ranked
    found = best.dialect.delimiter
    _refuse_odd_delimiter(file, lines, best)
    if best.width == 1 or (default_delimiter == "\t" and samples[0].fit[:2] == (True, 1)):
        return samples[0]
    if best.fit == second.fit and not is_beaten:
        either = f"{_DELIMITERS[found]} or {_DELIMITERS[second.dialect.delimiter]}"
        raise DataError(f"the delimiter of {file.name} could be {either}; set `delimiter`")
    if found != default_delimiter:
        file.note(f"the delimiter is {_DELIMITERS[found]}")
    return best


def _refuse_odd_delimiter(file: InputFile, lines: list[str], sample: _Sample) -> None:
    """As one column, such a file would pass a count of rows, or a compare with itself."""
    filled_lines = [line for line in lines[:_SAMPLE_ROWS] if line.strip()]
    for mark, (name, typed) in _ODD_DELIMITERS.items():
        could_be = sample.width == 1 or not mark.isprintable()
        if could_be and len(filled_lines) > 1 and all(mark in line for line in filled_lines):
            advice = f"set `delimiter: {typed}`, or `delimiter: comma` if that is data"
            raise DataError(f"every line of {file.name} holds {name}; {advice}")


def _refuse_ambiguous_title(file: InputFile, sample: _Sample, skip: int, *, stated: bool) -> None:
    # A one-column file would quote its commas and hold no tabs, though a typed list of `Smith, John` would not.
    mark, header = sample.dialect.delimiter, sample.rows[sample.first]
    delimited = stated or mark == "\t" or (mark == "," and not header[-1].startswith(" "))
    if is_title_ambiguous(sample.rows, sample.first, delimited=delimited):
        above = skip + sample.lines_before[sample.first]
        advice = f"set `skip: {above}` if it is the header, or else `skip: {skip}` or `delimiter`"
        raise file.error(f"this line may be the header below a title, or a row of data; {advice}", above + 1)


def _check_quotes(file: InputFile, lines: list[str], sample: _Sample, skip: int) -> None:
    """Check the header's quotes. DuckDB skips the header unchecked, even if a stray quote makes it swallow rows."""
    above, below = sample.lines_before[sample.first : sample.first + 2]
    try:
        list(RowReader(lines[above:below], sample.dialect))
    except csv.Error as error:
        raise file.error(csv_error_message(error), skip + above + 1) from None


def _is_spaced(file: InputFile, sample: _Sample, data: mmap.mmap, start: int, end: int) -> bool:
    """Whether a space follows each delimiter of the header, or of a feed's first record, and most of the others."""
    header, dialect = sample.rows[sample.first], sample.dialect
    is_checked = file.spec.header is True or file.spec.record
    if not is_checked or sample.width == 1 or not all(cell.startswith(" ") for cell in header[1:]):
        return False
    delimiter, quote = dialect.delimiter.encode(), re.escape(dialect.quote.encode())
    bare = re.compile(b"%b[^ \r\n%b]" % (2 * (re.escape(delimiter),)))
    lead = 0
    start = text.after_lines(file, data, start, sample.lines_before[sample.first + 1])
    while start < end:
        file.engine.stop_if_cancelled()
        stop = min(end, text.after_lines(file, data, min(start + CHUNK, end - 1), 1))
        lines = re.sub(b"%b[^%b]*%b" % (3 * (quote,)), b"x", data[start:stop]) if quote else data[start:stop]
        lead, start = lead + lines.count(delimiter + b" ") - len(bare.findall(lines)), stop
    return lead >= 0


def _sample(file: InputFile, lines: list[str], dialect: CsvDialect) -> _Sample:
    reader = RowReader(lines, dialect, strict=False)
    rows, lines_before = [], [0]
    try:
        for row in islice(reader, _SAMPLE_ROWS):
            rows.append(row)
            lines_before.append(reader.lines_read)
    except csv.Error:
        raise file.error(text.TOO_LONG, (file.spec.skip or 0) + lines_before[-1] + 1) from None
    if file.spec.header is True and file.spec.skip is None:
        first = header_index(rows)
    else:
        first = next((index for index, row in enumerate(rows) if len(row) > 1 or filled(row)), 0)
    rows[first] = rows[first] or [""]
    return _Sample(dialect, rows, lines_before, first)


def _end_of_rows(file: InputFile, data: mmap.mmap, start: int, end: int, sample: _Sample) -> int:
    """Where the data ends, before any blank lines and the rows of bare delimiters that spreadsheets add."""
    delimiter = sample.dialect.delimiter.encode()
    empty_row = delimiter * (sample.width - 1) if file.spec.empty_rows != "keep" else b""
    empty_rows = 0
    for position, line in text.lines_backwards(data, start, end):
        file.engine.stop_if_cancelled()
        if line.strip(b" ") not in (b"", empty_row) or position == start:
            last = RowReader([line[:200].decode(errors="ignore")], sample.dialect, strict=False)
            note_total(file, next(iter(last), []) if sample.width > 1 else [])
            break
        empty_rows += bool(line.strip(b" "))
        # DuckDB skips a few other blank lines, which saves a copy.
        if line or empty_rows or sample.width == 1 or len(data) - position > CHUNK:
            end = position
    if empty_rows:
        file.note(
            f"skipped {format_count(empty_rows, 'row')} of empty fields at the end; `empty_rows: keep` reads them"
        )
    return end
