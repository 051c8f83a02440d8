"""Finds the table in a delimited file: its delimiter, its header, and where it starts and ends."""

import csv
import io
import mmap
from dataclasses import dataclass, replace
from itertools import islice

from tieout.core.errors import DataError
from tieout.core.units import say_count
from tieout.data.readers.files import text
from tieout.data.readers.files.heading import column_names, filled, header_index, note_title, note_total
from tieout.data.readers.files.records import Punctuation, Table, say_fault
from tieout.data.readers.files.source import Source
from tieout.suite.files import MAX_LINE_BYTES

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class _Sample:
    """The first rows, as one delimiter parts them."""

    punctuation: Punctuation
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
        share = sum(len(row) == self.width for row in rows) / len(rows)
        return self.width > 1, share, self.width, -self.first


def find_table(source: Source, usual: str) -> tuple[Table, list[str]]:
    """The table and the names of its columns. `usual` is the delimiter that the file's format suggests."""
    path, skip = text.as_utf8(source), source.spec.skip or 0
    with text.mapped(source, path) as data:
        start = text.after_lines(source, data, text.first_byte(data), skip)
        end = text.before_footer(source, data, start)
        lines = _first_lines(source, data, start, end)
        sample = _best_sample(source, lines, usual)
        above = sample.lines_before[sample.first]
        _check_quotes(source, lines, sample)
        names = column_names(source, sample.rows[sample.first], skip + above + 1)
        start = text.after_lines(source, data, start, above)
        end = _end_of_rows(source, data, start, end, sample)
    note_title(source, sample.rows[: sample.first])
    path = text.excerpt(source, path, start if skip + above else 0, end)
    return Table(path, sample.punctuation, sample.width, source.spec.header is True, skip + above), names


def _first_lines(source: Source, data: mmap.mmap, start: int, end: int) -> list[str]:
    head = data[start : min(end, start + 2**18)]
    if len(head.splitlines()) < 5:
        head = data[start : min(end, start + MAX_LINE_BYTES + 2)]
    lines = head.splitlines(keepends=True)
    if start + len(head) < end:
        lines.pop()  # it is not whole
        if not lines:
            raise source.error(text.TOO_LONG, (source.spec.skip or 0) + 1)
    return [line.decode() for line in lines]


def _best_sample(source: Source, lines: list[str], usual: str) -> _Sample:
    spec = source.spec
    if not "".join(lines).strip():
        raise DataError(f"{source.name} is empty" + (" but for skipped lines" if spec.skip or spec.skip_footer else ""))
    if spec.delimiter:
        return _sample(source, lines, Punctuation(spec.delimiter, spec.quote, spec.escape))
    marks = dict.fromkeys([usual, *_DELIMITERS])
    samples = [_sample(source, lines, Punctuation(mark, spec.quote, spec.escape)) for mark in marks]
    best, second, *_ = sorted(samples, key=lambda sample: sample.fit, reverse=True)
    found = best.punctuation.delimiter
    if best.width == 1 or (usual == "\t" and samples[0].fit[:2] == (True, 1)):
        return samples[0]
    if best.fit == second.fit:
        either = f"{_DELIMITERS[found]} or by {_DELIMITERS[second.punctuation.delimiter]}"
        raise DataError(f"the fields of {source.name} could be parted by {either}; set `delimiter`")
    if found != usual:
        source.note(f"its fields are parted by {_DELIMITERS[found]}")
    return _with_spaces(source, lines, best)


def _check_quotes(source: Source, lines: list[str], sample: _Sample) -> None:
    """DuckDB passes over the header without a look, even if a stray quote makes it swallow rows."""
    above, below = sample.lines_before[sample.first : sample.first + 2]
    try:
        list(sample.punctuation.reader(lines[above:below], strict=True))
    except csv.Error as error:
        raise source.error(say_fault(error), (source.spec.skip or 0) + above + 1) from None


def _with_spaces(source: Source, lines: list[str], sample: _Sample) -> _Sample:
    """A space after each delimiter of the header, and most others, is part of the delimiter."""
    header = sample.rows[sample.first]
    if source.spec.header is not True or not all(cell.startswith(" ") for cell in header[1:]):
        return sample
    cells = [cell for row in sample.rows[sample.first + 1 :] for cell in row[1:] if cell]
    if 2 * sum(cell.startswith(" ") for cell in cells) < len(cells):
        return sample
    source.note("the space after each delimiter is not read as data")
    return _sample(source, lines, replace(sample.punctuation, spaced=True))


def _sample(source: Source, lines: list[str], punctuation: Punctuation) -> _Sample:
    reader = punctuation.reader(lines, strict=False)
    rows, lines_before = [], [0]
    try:
        for row in islice(reader, _SAMPLE_ROWS):
            rows.append([punctuation.restored(cell) for cell in row])
            lines_before.append(reader.line_num)
    except csv.Error:
        raise source.error(text.TOO_LONG, (source.spec.skip or 0) + lines_before[-1] + 1) from None
    if source.spec.header is True and source.spec.skip is None:
        first = header_index(rows)
    else:
        first = next((index for index, row in enumerate(rows) if len(row) > 1 or filled(row)), 0)
    rows[first] = rows[first] or [""]
    return _Sample(punctuation, rows, lines_before, first)


def _end_of_rows(source: Source, data: mmap.mmap, start: int, end: int, sample: _Sample) -> int:
    """Leaves out blank lines below the data, and the rows of bare delimiters that a spreadsheet puts there."""
    delimiter = sample.punctuation.delimiter.encode()
    empty_row = delimiter * (sample.width - 1) if source.spec.empty_rows != "keep" else b""
    empty_rows = 0
    for position, line in text.lines_backwards(data, start, end):
        if line.strip(b" ") not in (b"", empty_row) or position == start:
            last = sample.punctuation.reader(io.StringIO(line[:200].decode(errors="ignore")), strict=False)
            note_total(source, next(last, []) if sample.width > 1 else [])
            break
        empty_rows += bool(line.strip(b" "))
        if line or empty_rows or sample.width == 1:  # DuckDB passes over other blank lines, which saves a copy
            end = position
    if empty_rows:
        source.note(f"skipped {say_count(empty_rows, 'row')} of empty fields at the end; `empty_rows: keep` reads them")
    return end
