"""Pick one type of record from a delimited feed, before any is parsed, and count the others."""

import mmap
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from tieout.core.privacy import private
from tieout.core.units import format_count
from tieout.files.csv_rows import CsvDialect
from tieout.files.input_file import InputFile, temporary_file
from tieout.files.text import LINE_END, undecodable

_LISTED = 8
_WITHIN_QUOTES = "a line that starts like a wanted record is within the quotes of another record, and is its text"
_AT_ONCE = 20_000  # records


def note_other_types(file: InputFile, counts: Mapping[str, int]) -> None:
    """The types count as data, which they are if `record` points at the wrong place."""
    if counts := Counter(counts):
        listed = ", ".join(f"{count:,} `{type[:20]}`" for type, count in counts.most_common(_LISTED))
        each = private(f": {listed}{', ...' * (len(counts) > _LISTED)}", "")
        others = "another type" if len(counts) == 1 else "other types"
        file.note(f"left out {format_count(counts.total(), 'record')} of {others}{each}")


def feed_delimiter(lines: list[str], candidates: Iterable[str]) -> str:
    """The one that most lines hold. Of equals, the one that comes first in them, as it does after the type."""

    def fit(mark: str) -> tuple[int, int]:
        places = [line.find(mark) for line in lines if mark in line]
        return len(places), -sum(places)

    return max(candidates, key=fit)


def select_records(file: InputFile, data: mmap.mmap, start: int, end: int, dialect: CsvDialect) -> tuple[Path, int]:
    """Copy the wanted records, with a blank line for each other one so that lines keep their numbers.

    Those above the first wanted record are not copied. Their number is returned too.
    """
    one, wanted_or_other, inner_wanted = _patterns(file, dialect)
    block = re.compile(b"(?:%b){1,%d}+" % (one, _AT_ONCE))
    copy, others, above = temporary_file(file.engine), Counter[bytes](), 0
    with file.writing(copy) as out:
        if file.spec.header is True and (header := re.compile(b"[\r\n]*" + one).match(data, start, end)):
            out.write(_checked(file, header[0], data, start))
            start = header.end()
        while found := block.match(data, start, end):
            file.engine.stop_if_cancelled()
            wanted, types, bodies, ends = zip(*wanted_or_other.findall(found[0]), strict=True)
            if LINE_END.search(b"".join(bodies)):
                ends = tuple(b"".join(LINE_END.findall(body)) + end for body, end in zip(bodies, ends, strict=True))
                _refuse_swallowed(file, data, start, bodies, inner_wanted)
            others.update(types)
            lines = _checked(file, b"".join(map(bytes.__add__, wanted, ends)), data, start)
            if not out.tell():
                blank = len(lines) - len(lines.lstrip(b"\r\n"))
                above, lines = above + len(lines[:blank].splitlines()), lines[blank:]
            out.write(lines)
            start = found.end()
    counts = Counter[str]()
    for type, count in others.items():
        if type.strip():
            counts[type.decode(errors="replace").removesuffix(dialect.delimiter).strip(f" {dialect.quote}")] += count
    note_other_types(file, counts)
    return copy, above


def _checked(file: InputFile, lines: bytes, data: mmap.mmap, start: int) -> bytes:
    """Raise if these lines, which begin at `start` in the feed, hold bytes that its encoding lacks."""
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        raise undecodable(file, _line_at(data, start) + len(LINE_END.findall(lines, 0, error.start))) from None
    return lines


def _refuse_swallowed(
    file: InputFile, data: mmap.mmap, start: int, others: Iterable[bytes], inner_wanted: re.Pattern[bytes]
) -> None:
    """A stray quote in another record can pair with a later one, and so hide the records between them."""
    for record in () if "quote" in file.spec.model_fields_set else filter(inner_wanted.search, others):
        if len(inner_wanted.findall(record)) > 1:
            advice = "set `quote: none` if they are, or `quote: '\"'` if they are its text"
            line = _line_at(data, data.find(record, start))
            raise file.error(f"a quote in this record runs over lines that could be wanted records; {advice}", line)
        if f"{file.name}: {_WITHIN_QUOTES}" not in file.notes:
            file.note(_WITHIN_QUOTES)


def _line_at(data: mmap.mmap, position: int) -> int:
    return 1 + sum(1 for _ in LINE_END.finditer(data, 0, position))


def _patterns(file: InputFile, dialect: CsvDialect) -> tuple[bytes, re.Pattern[bytes], re.Pattern[bytes]]:
    """Patterns of any record, of records by their type, and of a line end before what starts like a wanted record.

    The groups of the second are a run of wanted records, or else another record's type, text and line end.
    """
    assert file.spec.record and file.spec.record.field
    mark, quote, escape = map(re.escape, (dialect.delimiter, dialect.quote, dialect.own_escape))
    field = f"[^{mark}\r\n]*+" if len(dialect.delimiter.encode()) == 1 else f"(?:(?!{mark})[^\r\n])*+"
    after = f"(?={mark}|[\r\n]|\\Z)"
    if quote:  # a quoted field may span lines, but only if it is closed where a field ends
        inside = f"[^{quote}{escape}]++|{quote}{quote}" + (f"|{escape}(?s:.)" if escape else "")
        field = f"(?> *{quote}(?:{inside})*+{quote} *{after}|{field})"
    elif escape:
        field = f"(?:{escape}(?s:.)|(?!{mark})[^\r\n])*+"
    fields = f"[^\r\n{quote}{escape}]*+(?![^\r\n])|{field}(?:{mark}{field})*+"
    rest, line_end = f"(?>{fields})", "(?:\r\n|[\r\n]|\\Z)"
    before = f"(?:{field}{mark}){{{file.spec.record.field - 1}}}"
    types = "|".join(re.escape(type.strip()) for type in file.spec.record.types)
    spaces = "" if dialect.delimiter == " " else " *"
    is_wanted = f"(?={before}{spaces}(?:{types}|{quote} *(?:{types}) *{quote}){spaces}{after})"
    other = f"(?=(?:{before})?({field}(?:{mark})?))({rest})({line_end})"
    either = f"(?!\\Z)(?:((?:{is_wanted}{rest}{line_end})++)|{other})"
    return f"(?!\\Z){rest}{line_end}".encode(), re.compile(either.encode()), re.compile(f"[\r\n]{is_wanted}".encode())
