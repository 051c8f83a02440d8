"""Read a file with one record on each line, in batches, and store it as a table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tieout.core.errors import DataError
from tieout.files.csv_rows import CsvDialect, CsvFile
from tieout.files.delimited import store_table
from tieout.files.header import note_footer
from tieout.files.input_file import InputFile, temporary_file
from tieout.files.text import TOO_LONG
from tieout.suite.files import MAX_LINE_BYTES

SEPARATOR = "\x1f"
MAX_BLANK_LINES = 2_000_000  # in a row; a spreadsheet has half as many


@dataclass(frozen=True)
class Batch:
    first: int  # the number of its first line
    lines: list[str]
    ended: bool = True  # its last line has a line end


def split_lines(file: InputFile, texts: Iterable[str]) -> Iterator[Batch]:
    first, rest = 1, ""
    for text in texts:
        text = rest + text
        held = "\r" if text.endswith("\r") else ""  # its \n may be in the next piece
        *lines, rest = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n").split("\n")
        rest += held
        if len(lines[0] if lines else rest) > MAX_LINE_BYTES:
            raise file.error(TOO_LONG, first)
        yield Batch(first, lines)
        first += len(lines)
    if rest := rest.removesuffix("\x1a"):
        yield Batch(first, [rest.removesuffix("\r")], ended=rest.endswith("\r"))


def without_ends(file: InputFile, batches: Iterable[Batch], shown: Callable[[str], str] = str) -> Iterator[Batch]:
    """All but the lines of `skip` and `skip_footer`, and blank ones at the end. `shown` decodes a line."""
    skip, footer = file.spec.skip or 0, file.spec.skip_footer
    held: list[str] = []
    first, seen, ended = skip + 1, 0, True
    for batch in batches:
        held += batch.lines[max(skip - seen, 0) :]
        seen, ended = seen + len(batch.lines), batch.ended
        # The last row is held back too, until it is known whether it has its line end.
        if (ready := _footer_start(held, footer + 1)) > 0:
            yield Batch(first, held[:ready])
            first, held = first + ready, held[ready:]
        if len(held) > footer + MAX_BLANK_LINES:
            raise file.error(f"more than the limit of {MAX_BLANK_LINES:,} blank lines follow this one", first)
    end = _footer_start(held, footer)
    if seen < skip or end < 0:
        raise DataError(f"{file.name} has fewer lines than `{'skip' if seen < skip else 'skip_footer'}`")
    note_footer(file, [shown(line) for line in held[end:] if line])
    last = _footer_start(held[:end], 1) + 1
    yield Batch(first, held[:last], ended or last < len(held))


def _footer_start(lines: list[str], filled: int) -> int:
    """Where the last `filled` lines that are not empty start; -1 if there are fewer."""
    index = len(lines)
    while filled and index:
        index -= 1
        filled -= bool(lines[index])
    return -1 if filled else index


def store_lines(file: InputFile, texts: Iterable[str], width: int) -> str:
    """A table of c0, c1 and so on, from lines whose fields are separated by SEPARATOR."""
    path = temporary_file(file.engine)
    with file.writing(path) as out:
        out.write(f"{SEPARATOR.join('c' * width)}\n".encode())
        out.writelines(text.encode(errors="backslashreplace") for text in texts)
    return store_table(file, CsvFile(path, CsvDialect(SEPARATOR, quote=""), width, has_header=True, lines_above=-1))


def refuse_separator(file: InputFile, batch: Batch, marks: str = SEPARATOR) -> None:
    text = "".join(batch.lines)
    if mark := next((mark for mark in marks if mark in text), None):
        index = next(index for index, line in enumerate(batch.lines) if mark in line)
        raise file.error(f"this record holds the control character U+{ord(mark):04X}", batch.first + index)
