"""Pick one type of record from a delimited feed, before any is parsed, and count the others."""

import mmap
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from tieout.core.privacy import private
from tieout.core.units import say_count
from tieout.files.csv_rows import CsvDialect
from tieout.files.input_file import InputFile, temporary_file

_LISTED = 8
_AT_ONCE = 20_000  # records


def note_other_types(file: InputFile, counts: Mapping[str, int]) -> None:
    """The types count as data, which they are if `record` points at the wrong place."""
    if counts := Counter(counts):
        listed = ", ".join(f"{count:,} `{type[:20]}`" for type, count in counts.most_common(_LISTED))
        each = private(f": {listed}{', ...' * (len(counts) > _LISTED)}", "")
        others = "another type" if len(counts) == 1 else "other types"
        file.note(f"left out {say_count(counts.total(), 'record')} of {others}{each}")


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
    one, wanted_or_other = _patterns(file, dialect)
    block = re.compile(b"(?:%b){1,%d}+" % (one, _AT_ONCE))
    copy, others, above = temporary_file(file.engine), Counter[bytes](), 0
    with file.writing(copy) as out:
        if file.spec.header is True and (header := re.compile(b"[\r\n]*" + one).match(data, start, end)):
            out.write(header[0])
            start = header.end()
        while found := block.match(data, start, end):
            file.engine.stop_if_cancelled()
            wanted, types, ends = zip(*wanted_or_other.findall(found[0]), strict=True)
            others.update(types)
            lines = b"".join(map(bytes.__add__, wanted, ends))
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


def _patterns(file: InputFile, dialect: CsvDialect) -> tuple[bytes, re.Pattern[bytes]]:
    """A pattern of any record, and one whose groups are a wanted record, or else another's type and line end."""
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
    other = f"(?=(?:{before})?({field}(?:{mark})?)){rest}({line_end})"
    either = f"(?!\\Z)(?:((?:{is_wanted}{rest}{line_end})++)|{other})"
    return f"(?!\\Z){rest}{line_end}".encode(), re.compile(either.encode())
