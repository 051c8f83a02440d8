"""Split a fixed-width file into lines, and those into fields, by bytes or by characters."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from operator import itemgetter, mul

from tieout.core.errors import DataError
from tieout.core.units import format_count
from tieout.files.input_file import InputFile
from tieout.files.lines import SEPARATOR, Batch, refuse_separator, split_lines, without_ends
from tieout.files.record_types import note_other_types
from tieout.files.text import BAD_BYTES, decoded, undecodable
from tieout.suite.files import FixedField


class RecordParser:
    def __init__(self, file: InputFile, layout: dict[str, FixedField]) -> None:
        self.file, self.layout, spec = file, layout, file.spec
        self.encoding = spec.encoding.removesuffix("-sig")
        self.last_name, self.last = max(layout.items(), key=lambda item: item[1].at.stop)
        self.end = self.last.at.stop
        self.lengths: Counter[int] = Counter()
        self.other_types: Counter[str] = Counter()
        self.overlong: int | None = None  # the first line with text past the layout
        letter = "a".encode(self.encoding)
        if spec.unit == "bytes" and len(letter) > 1:
            raise DataError(f"{self.encoding} cannot be cut by bytes; set `unit: chars`")
        self.ebcdic = len(letter) == 1 and letter != b"a"
        # Latin-1 has a character for each byte, so the same slices serve both units. EBCDIC's bytes are characters.
        self.by_bytes = spec.unit == "bytes" and not self.ebcdic

    def rows(self) -> Iterator[str]:
        """Batches of delimited lines. Each has an extra empty field, so that a blank record is not a blank line."""
        cut = itemgetter(*(slice(field.at.start, field.at.stop) for field in self.layout.values()), slice(0))
        for batch in without_ends(self.file, split_lines(self.file, self._texts()), self._shown):
            batch = self._of_wanted_type(batch)
            refuse_separator(self.file, batch, SEPARATOR + "\r\n")
            if self.file.spec.record and BAD_BYTES in "".join(batch.lines):
                raise undecodable(self.file, self._first(batch, lambda text: BAD_BYTES in text)[0])
            lines = batch.lines
            if min(map(len, lines), default=0) < self.end:
                lines = list(filter(self._is_row, lines))
            self._refuse_short(batch, lines)
            self._find_overlong(batch, lines)
            if not lines:
                continue
            text = "\n".join(map(SEPARATOR.join, map(cut, lines))) + "\n"
            try:
                yield text.encode("latin-1").decode(self.encoding) if self.by_bytes else text
            except UnicodeDecodeError:
                raise self._bad_bytes(batch) from None
        self._check_lengths()
        note_other_types(self.file, self.other_types)

    def has_line_ends(self) -> bool:
        """Whether the file is lines, and not records of one length with nothing between them."""
        length, head = self.end, ""
        if self.file.spec.record_length or any(field.packed for field in self.layout.values()):
            return False
        for text in self._texts():
            if len(head := head + text) > max(4 * length, 2**16):
                break
        bare = head.rstrip("\r\n\x1a")
        if not bare:
            raise DataError(f"{self.file.name} is empty")
        if "\r" in bare or "\n" in bare:
            return True
        return len(bare) < 2 * length or (bare != head and len(bare) % length > 0)

    def _shown(self, text: str) -> str:
        if self.by_bytes:
            return text.encode("latin-1").decode(self.encoding, "replace")
        return text.replace(BAD_BYTES, "\ufffd")

    def _of_wanted_type(self, batch: Batch) -> Batch:
        """Blank the lines of other types, so that the rest keep their numbers."""
        record = self.file.spec.record
        if not record or not record.at:
            return batch
        codes = list(map(itemgetter(slice(record.at.start, record.at.stop)), batch.lines))
        wanted = {type.strip() for type in record.types}
        counts = Counter(compress(codes, map(str.strip, batch.lines)))
        types = {code: self._shown(code).strip(" \0") for code in counts}
        for code, type in types.items():
            if type not in wanted:
                self.other_types[type] += counts[code]
        kept = {code for code, type in types.items() if type in wanted}
        return replace(batch, lines=list(map(mul, batch.lines, map(kept.__contains__, codes))))

    def _is_row(self, line: str) -> bool:
        """A whole record of padding is a row; a shorter line of it is a blank line."""
        keeps_blanks = len(self.layout) == 1 and not self.file.spec.record
        return len(line) >= self.end or keeps_blanks or bool(line.strip(" "))

    def _texts(self) -> Iterator[str]:
        if not self.by_bytes:
            texts = decoded(self.file, lenient=bool(self.file.spec.record))
            yield from (text.replace("\x85", "\n") if self.ebcdic else text for text in texts)
            return
        with self.file.open() as stream:
            yield stream.read(3).removeprefix(codecs.BOM_UTF8).decode("latin-1")
            yield from (chunk.decode("latin-1") for chunk in self.file.chunks(stream))

    def _refuse_short(self, batch: Batch, lines: list[str]) -> None:
        """Refuse a short line, unless it lacks only the spaces after the last field's text, which editors trim."""
        lengths = Counter(map(len, filter(None, lines)))
        self.lengths += lengths
        short = [length for length in self.lengths if length < self.end]
        cut_off = not batch.ended and self.lengths[self.end] and [self.lengths[n] for n in short] == [1]
        cut_off = cut_off and len(lines[-1] if lines else "") in short
        least = 0 if self.file.spec.pad else self.end if self.last.is_number or cut_off else self.last.at.start + 1
        if min(lengths, default=least) < least:
            line, text = self._first(batch, lambda text: len(text) < least)
            advice = "the file was cut off, or has lines for `skip` or `skip_footer`, or trimmed ones for `pad: true`"
            size = f"{len(text):,} {self.file.spec.unit}, but `{self.last_name}` ends at {self.end:,}"
            raise self.file.error(f"this line has {size}; {advice}", line)

    def _find_overlong(self, batch: Batch, lines: list[str]) -> None:
        past = itemgetter(slice(self.end, None))
        if not self.overlong and max(self.lengths, default=0) > self.end and "".join(map(past, lines)).strip(" "):
            self.overlong, _ = self._first(batch, lambda text: bool(past(text).strip(" ")))

    def _first(self, batch: Batch, test: Callable[[str], bool]) -> tuple[int, str]:
        numbered = enumerate(batch.lines, batch.first)
        return next((number, text) for number, text in numbered if text and self._is_row(text) and test(text))

    def _check_lengths(self) -> None:
        """Refuse text past the layout, unless two or more lines all have the same length.

        Where lengths differ, fields have shifted. A single long line may be many records that were cut off.
        """
        spec = self.file.spec
        is_alone = self.lengths.total() == 1 and not self.other_types
        if self.overlong and (len(self.lengths) > 1 or is_alone):
            advice = f"check `encoding` and `unit: {spec.unit}`, or add a field for the rest to `layout`"
            advice += ", or set `record_length` if this is several records" * is_alone
            raise self.file.error(f"this line has text past position {self.end:,}; {advice}", self.overlong)
        if self.overlong:
            self.file.note(f"its lines have {max(self.lengths):,} {spec.unit}, and the layout ends at {self.end:,}")
        if short := sum(count for length, count in self.lengths.items() if length < self.end):
            self.file.note(f"read {format_count(short, 'line')} shorter than the layout as if padded with spaces")

    def _bad_bytes(self, batch: Batch) -> DataError:
        for number, line in enumerate(batch.lines, batch.first):
            for name, field in [("", None), *self.layout.items()]:
                try:
                    (line[field.at.start : field.at.stop] if field else line).encode("latin-1").decode(self.encoding)
                except UnicodeDecodeError:
                    if not field:
                        return undecodable(self.file, number)
                    advice = "check its positions, or set `unit: chars` if they count characters"
                    return self.file.error(f"`{name}` cuts a character in two; {advice}", number)
        return undecodable(self.file)
