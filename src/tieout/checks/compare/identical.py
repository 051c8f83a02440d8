"""`identical`: whether two files have the same bytes and, if they hold the same rows, how the bytes differ."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from tieout.checks.compare.hashing import hashable
from tieout.checks.compare.match import Differences
from tieout.checks.compare.sides import Side
from tieout.core.errors import SuiteError
from tieout.datasets.dataset import Dataset
from tieout.files.input_file import InputFile
from tieout.files.locate import locate
from tieout.suite.compare import CompareSpec

_LINE_ENDS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR"}
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


@dataclass(frozen=True)
class _Spelling:
    encoding: str
    has_mark: bool
    line_ends: Counter[str]
    last_line_ends: int
    quotes: int
    delimiter: str | None


def _one_file(spec: CompareSpec, dataset: Dataset) -> InputFile:
    paths, at = dataset.loaded.paths if dataset.loaded else [], spec.place("identical")
    if len(paths) != 1:
        what = f"{len(paths):,} files" if paths else "not a file"
        raise SuiteError(f"`identical` is for two files, and `{dataset.name}` is {what}", at)
    if "://" in paths[0]:
        return locate(dataset.spec, dataset.local, [], [])[0]
    if not os.path.isfile(paths[0]):  # noqa: PTH113 - it never raises
        raise SuiteError(f"`identical` reads a file twice, and `{dataset.name}` is a pipe", at)
    return InputFile(paths[0], Path(paths[0]), dataset.spec, dataset.local, [])


def byte_differences(spec: CompareSpec, found: Differences, sides: Sequence[Side]) -> list[str]:
    """Whole phrases; none if the bytes are the same."""
    files = [_one_file(spec, side.dataset) for side in sides]
    with files[0].io_errors(), files[0].path.open("rb") as source, files[1].path.open("rb") as target:
        position = _first_difference(files[0].chunks(source), files[1].chunks(target))
    if position is None:
        return []
    where = f"the files first differ at byte {position + 1:,}"
    if found.count:
        return [where]
    with files[0].open() as source, files[1].open() as target:
        if _first_difference(files[0].chunks(source), files[1].chunks(target)) is None:
            return ["the content is the same, but it is compressed differently"]
    spellings = [_spelling(file) for file in files]
    phrases = list(_respelt(spellings[0], spellings[1])) if spellings[0] and spellings[1] else []
    return [*phrases, *_reordered(found, sides)] or [where]


def _first_difference(source: Iterator[bytes], target: Iterator[bytes]) -> int | None:
    position = 0
    for first, second in zip_longest(source, target, fillvalue=b""):
        if first != second:
            unequal = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
            return position + next(unequal, min(len(first), len(second)))
        position += len(first)
    return None


def _spelling(file: InputFile) -> _Spelling | None:
    """None for a file that is not text."""
    counts, head, tail = Counter[str](), "", ""
    encoding = codecs.lookup(file.spec.encoding).name.removesuffix("-sig")
    with file.open() as stream:
        try:
            for text in codecs.iterdecode(file.chunks(stream), encoding):
                counts.update({mark: text.count(mark) for mark in (*_LINE_ENDS, '"', "\0")})
                counts["\r\n"] += tail.endswith("\r") and text.startswith("\n")
                head, tail = head or text, (tail + text[-200:])[-200:]
        except UnicodeError:
            return None
    if counts["\0"]:
        return None
    ends = Counter({name: counts[end] - counts["\r\n"] * (len(end) == 1) for end, name in _LINE_ENDS.items()})
    header = re.sub(r'"[^"]*"', "", head.splitlines()[0]) if head else ""
    delimiter = max(_DELIMITERS, key=header.count)
    return _Spelling(
        encoding,
        has_mark=head.startswith("\ufeff"),
        line_ends=+ends,
        last_line_ends=len(tail[len(tail.rstrip("\r\n")) :].splitlines()),
        quotes=counts['"'],
        delimiter=_DELIMITERS[delimiter] if delimiter in header else None,
    )


def _respelt(source: _Spelling, target: _Spelling) -> Iterator[str]:
    def both(first: object, second: object) -> str:
        return f"{first} in the source and {second} in the target"

    if source.encoding != target.encoding:
        yield f"the encoding is {both(source.encoding, target.encoding)}"
    elif source.has_mark != target.has_mark:
        yield f"only the {'source' if source.has_mark else 'target'} starts with its encoding's byte order mark"
    if source.line_ends and target.line_ends and source.line_ends.keys() != target.line_ends.keys():
        yield f"line ends are {both('/'.join(source.line_ends), '/'.join(target.line_ends))}"
    if source.last_line_ends != target.last_line_ends:
        yield f"line ends after the last row number {both(source.last_line_ends, target.last_line_ends)}"
    if source.delimiter and target.delimiter and source.delimiter != target.delimiter:
        yield f"the delimiters are {both(source.delimiter, target.delimiter)}"
    if source.quotes != target.quotes:
        yield f"quoting differs: quote marks number {both(f'{source.quotes:,}', f'{target.quotes:,}')}"


def _reordered(found: Differences, sides: Sequence[Side]) -> Iterator[str]:
    positions = [{column.name: at for at, column in enumerate(side.dataset.columns)} for side in sides]
    pairs = sorted(
        (positions[0][source], positions[1][target])
        for source, target in zip(sides[0].names, sides[1].names, strict=True)
        if source in positions[0] and target in positions[1]
    )
    if pairs != sorted(pairs, key=lambda pair: pair[1]):
        yield "the columns are in another order"
    sums = set()
    for number, side in enumerate(sides):
        values = ", ".join(hashable(column.sql[number], column.type) for column in found.keys or found.columns)
        hashes = f"SELECT hash(row_number() OVER (), {values}) AS h FROM {side.numbered().sql} t"
        sums |= set(found.engine.execute(f"SELECT sum(hash(h)) FROM ({hashes})"))
    if len(sums) > 1:
        yield "the rows are in another order"
