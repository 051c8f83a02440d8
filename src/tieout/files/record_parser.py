"""Split a fixed-width file into records, and those into fields, by bytes or by characters."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter

from tieout.core.errors import DataError
from tieout.core.units import say_count
from tieout.files.input_file import InputFile
from tieout.files.lines import SEPARATOR, Batch, refuse_separator, split_lines, without_ends
from tieout.files.text import decoded, undecodable
from tieout.suite.files import FixedField


class RecordParser:
    def __init__(self, file: InputFile, layout: dict[str, FixedField]) -> None:
        self.file, self.layout, spec = file, layout, file.spec
        self.encoding = spec.encoding.removesuffix("-sig")
        self.last_name, self.last = max(layout.items(), key=lambda item: item[1].at.stop)
        self.end = self.last.at.stop
        self.length = spec.record_length or self.end
        self.lengths: Counter[int] = Counter()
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
        for batch in without_ends(self.file, self._batches()):
            refuse_separator(self.file, batch, SEPARATOR + "\r\n")
            lines = batch.lines
            if min(map(len, lines), default=0) < self.end:
                lines = list(filter(self._is_row, lines))
            self._refuse_short(batch, lines)
            self._find_overlong(batch, lines)
            text = "\n".join(map(SEPARATOR.join, map(cut, lines))) + "\n"
            try:
                yield text.encode("latin-1").decode(self.encoding) if self.by_bytes else text
            except UnicodeDecodeError:
                raise self._bad_bytes(batch) from None
        self._check_lengths()

    def _is_row(self, line: str) -> bool:
        """A whole record of padding is a row; a shorter line of it is a blank line."""
        return len(line) >= self.end or len(self.layout) == 1 or bool(line.strip(" "))

    def _texts(self) -> Iterator[str]:
        if not self.by_bytes:
            yield from decoded(self.file)
            return
        with self.file.open() as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            yield from (chunk.decode("latin-1") for chunk in self.file.chunks(stream))

    def _batches(self) -> Iterator[Batch]:
        texts = (text.replace("\x85", "\n") if self.ebcdic else text for text in self._texts())
        length, head = self.length, ""
        for text in texts:
            if len(head := head + text) > max(4 * length, 2**16):
                break
        bare = head.rstrip("\r\n\x1a")
        if not bare:
            raise DataError(f"{self.file.name} is empty")
        one_line = bare != head and len(bare) % length
        if "\n" in bare or "\r" in bare or one_line or len(bare) < 2 * length:
            return split_lines(self.file, chain([head], texts))
        if not self.file.spec.record_length:
            self.file.note(f"has no line ends, and was cut into records of {length:,} {self.file.spec.unit}")
        return self._records(chain([head], texts), length)

    def _records(self, texts: Iterable[str], length: int) -> Iterator[Batch]:
        first, rest = 1, ""
        for text in texts:
            text = rest + text
            whole = len(text) - len(text) % length
            spans = map(slice, range(0, whole, length), range(length, whole + 1, length))
            yield Batch(first, list(map(text.__getitem__, spans)))
            first, rest = first + whole // length, text[whole:]
        if rest.strip("\r\n\x1a"):
            size = f"{len(rest):,} of its {length:,} {self.file.spec.unit}"
            raise self.file.error(f"this record has {size}; the file was cut off, or set `record_length`", first)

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
        past = itemgetter(slice(self.length, None))
        if not self.overlong and max(self.lengths, default=0) > self.length and "".join(map(past, lines)).strip(" "):
            self.overlong, _ = self._first(batch, lambda text: bool(past(text).strip(" ")))

    def _first(self, batch: Batch, test: Callable[[str], bool]) -> tuple[int, str]:
        numbered = enumerate(batch.lines, batch.first)
        return next((number, text) for number, text in numbered if text and self._is_row(text) and test(text))

    def _check_lengths(self) -> None:
        """Refuse text past the layout, unless two or more lines all have the same length.

        Where lengths differ, fields have shifted. A single long line may be many records that were cut off.
        """
        spec = self.file.spec
        if self.overlong and (len(self.lengths) > 1 or self.lengths.total() == 1 or spec.record_length):
            advice = f"check `encoding` and `unit: {spec.unit}`, or set `record_length` if more follows the layout"
            raise self.file.error(f"this line has text past position {self.length:,}; {advice}", self.overlong)
        if self.overlong:
            self.file.note(f"its lines have {max(self.lengths):,} {spec.unit}, and the layout ends at {self.end:,}")
        if short := sum(count for length, count in self.lengths.items() if length < self.end):
            self.file.note(f"read {say_count(short, 'line')} shorter than the layout as if padded with spaces")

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
