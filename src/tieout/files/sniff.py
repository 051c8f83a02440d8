"""Finds the table in a delimited file: its delimiter, its header, and where it starts and ends."""

import csv
import mmap
import re
from dataclasses import dataclass, replace
from itertools import islice

from tieout.core.errors import DataError
from tieout.core.units import say_count
from tieout.files import text
from tieout.files.header import column_names, filled, note_title, note_total
from tieout.files.records import Punctuation, RowReader, Table, csv_error_message
from tieout.files.source import CHUNK, Source
from tieout.files.title import header_index, is_title_in_doubt
from tieout.suite.files import MAX_LINE_BYTES

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_ROWS = 200
_SEP_LINE = re.compile(rb'(?i)"?sep=([^\r\n"]|[\xc2-\xf4][\x80-\xbf]+)"?[,;\t ]*(?:\r|\n|$)')  # as Excel reads it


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

    @property
    def has_title(self) -> bool:
        return any(map(filled, self.rows[: self.first]))

    def reads_title_of(self, other: "_Sample") -> bool:
        """Whether this reads as rows, of two or more columns, the lines that are the other's title and header."""
        end = other.lines_before[other.first + 1]
        top = [row for row, line in zip(self.rows, self.lines_before, strict=False) if line < end and filled(row)]
        return not self.has_title and self.fit[:2] > (True, 0.5) and all(len(row) == self.width for row in top)


def find_table(source: Source, usual: str) -> tuple[Table, list[str]]:
    """The table and the names of its columns. `usual` is the delimiter that the file's format suggests."""
    path, skip = text.as_utf8(source), source.spec.skip or 0
    with text.mapped(source, path) as data, text.decoding(source):
        declared = _SEP_LINE.match(data[text.first_byte(data) : 2**12])
        delimiter = source.spec.delimiter or (declared[1].decode() if declared else None)
        if declared and not skip:
            skip = 1
            source.note("skipped the `sep=` line, which names its delimiter")
        start = text.after_lines(source, data, text.first_byte(data), skip)
        end = text.before_footer(source, data, start)
        lines = _first_lines(source, data, start, end)
        sample = _best_sample(source, lines, usual, delimiter)
        _refuse_doubtful_title(source, sample, skip, told=bool(delimiter))
        if not source.spec.delimiter and _is_spaced(source, sample, data, start, end):
            source.note("the space after each delimiter is not read as data")
            sample = _sample(source, lines, replace(sample.punctuation, spaced=True))
        above = sample.lines_before[sample.first]
        _check_quotes(source, lines, sample, skip)
        names = column_names(source, sample.rows[sample.first], skip + above + 1)
        start = text.after_lines(source, data, start, above)
        end = _end_of_rows(source, data, start, end, sample)
    note_title(source, sample.rows[: sample.first])
    wraps = sample.lines_before[sample.first + 1] - above > 1
    path = text.excerpt(source, path, start if skip + above else 0, end)
    return Table(path, sample.punctuation, sample.width, source.spec.header is True, skip + above, wraps), names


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


def _best_sample(source: Source, lines: list[str], usual: str, told: str | None) -> _Sample:
    spec = source.spec
    if not "".join(lines).strip():
        raise DataError(f"{source.name} is empty" + (" but for skipped lines" if spec.skip or spec.skip_footer else ""))
    if told:
        return _sample(source, lines, Punctuation(told, spec.quote, spec.escape))
    marks = dict.fromkeys([usual, *_DELIMITERS])
    samples = [_sample(source, lines, Punctuation(mark, spec.quote, spec.escape)) for mark in marks]
    beaten = [sample.has_title and any(other.reads_title_of(sample) for other in samples) for sample in samples]
    ranked = sorted(zip(beaten, samples, strict=True), key=lambda pair: (not pair[0], pair[1].fit), reverse=True)
    (_, best), (is_beaten, second), *_ = ranked
    found = best.punctuation.delimiter
    if best.width == 1 or (usual == "\t" and samples[0].fit[:2] == (True, 1)):
        return samples[0]
    if best.fit == second.fit and not is_beaten:
        either = f"{_DELIMITERS[found]} or by {_DELIMITERS[second.punctuation.delimiter]}"
        raise DataError(f"the fields of {source.name} could be parted by {either}; set `delimiter`")
    if found != usual:
        source.note(f"its fields are parted by {_DELIMITERS[found]}")
    return best


def _refuse_doubtful_title(source: Source, sample: _Sample, skip: int, *, told: bool) -> None:
    # A one-column file would quote its commas and hold no tabs, though a typed list of `Smith, John` would not.
    mark, header = sample.punctuation.delimiter, sample.rows[sample.first]
    delimited = told or mark == "\t" or (mark == "," and not header[-1].startswith(" "))
    if is_title_in_doubt(sample.rows, sample.first, delimited=delimited):
        above = skip + sample.lines_before[sample.first]
        advice = f"set `skip: {above}` if it is the header, or else `skip: {skip}` or `delimiter`"
        raise source.error(f"this line may be the header below a title, or a row of data; {advice}", above + 1)


def _check_quotes(source: Source, lines: list[str], sample: _Sample, skip: int) -> None:
    """DuckDB passes over the header without a look, even if a stray quote makes it swallow rows."""
    above, below = sample.lines_before[sample.first : sample.first + 2]
    try:
        list(RowReader(lines[above:below], sample.punctuation))
    except csv.Error as error:
        raise source.error(csv_error_message(error), skip + above + 1) from None


def _is_spaced(source: Source, sample: _Sample, data: mmap.mmap, start: int, end: int) -> bool:
    """A space after each delimiter of the header, and most others in the file, is part of the delimiter."""
    header, marks = sample.rows[sample.first], sample.punctuation
    if source.spec.header is not True or sample.width == 1 or not all(cell.startswith(" ") for cell in header[1:]):
        return False
    delimiter, quote = marks.delimiter.encode(), re.escape(marks.quote.encode())
    bare = re.compile(b"%b[^ \r\n%b]" % (2 * (re.escape(delimiter),)))
    lead = 0
    start = text.after_lines(source, data, start, sample.lines_before[sample.first + 1])
    while start < end:
        source.engine.stop_if_cancelled()
        stop = min(end, text.after_lines(source, data, min(start + CHUNK, end - 1), 1))
        lines = re.sub(b"%b[^%b]*%b" % (3 * (quote,)), b"x", data[start:stop]) if quote else data[start:stop]
        lead, start = lead + lines.count(delimiter + b" ") - len(bare.findall(lines)), stop
    return lead >= 0


def _sample(source: Source, lines: list[str], punctuation: Punctuation) -> _Sample:
    reader = RowReader(lines, punctuation, strict=False)
    rows, lines_before = [], [0]
    try:
        for row in islice(reader, _SAMPLE_ROWS):
            rows.append(row)
            lines_before.append(reader.lines_read)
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
        source.engine.stop_if_cancelled()
        if line.strip(b" ") not in (b"", empty_row) or position == start:
            last = RowReader([line[:200].decode(errors="ignore")], sample.punctuation, strict=False)
            note_total(source, next(iter(last), []) if sample.width > 1 else [])
            break
        empty_rows += bool(line.strip(b" "))
        # DuckDB passes over a few other blank lines, which saves a copy.
        if line or empty_rows or sample.width == 1 or len(data) - position > CHUNK:
            end = position
    if empty_rows:
        source.note(f"skipped {say_count(empty_rows, 'row')} of empty fields at the end; `empty_rows: keep` reads them")
    return end
