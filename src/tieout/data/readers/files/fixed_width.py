"""Fixed-width records, cut by bytes or by characters."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter

from tieout.core.errors import DataError
from tieout.core.types import TEXT, Column
from tieout.core.units import say_count
from tieout.data.readers.files.lines import SEPARATOR, Batch, refuse_separator, split_lines, store_lines, without_ends
from tieout.data.readers.files.source import Part, Source
from tieout.data.readers.files.text import decoded, undecodable
from tieout.sql.duckdb import DUCKDB
from tieout.suite.files import FixedField

_PADDING = " \u3000\0"


def read_fixed_width(source: Source) -> Part:
    layout = source.spec.layout or {}
    # One more, empty field keeps a record of one blank field from being a blank line.
    table = store_lines(source, _Cutter(source, layout).rows(), len(layout) + 1)
    values = {Column(str(name), TEXT): _value(source, f"c{n}", field) for n, (name, field) in enumerate(layout.items())}
    items = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(values.values()))
    trimmed = source.engine.store(f"SELECT {items} FROM {table}")
    source.engine.execute(f"DROP TABLE {table}")
    scaled = frozenset(name for name, field in layout.items() if field.scale is not None or field.overpunch)
    return Part(source.name, trimmed, {column: f"c{n}" for n, column in enumerate(values)}, settled=scaled)


class _Cutter:
    def __init__(self, source: Source, layout: dict[str, FixedField]) -> None:
        self.source, self.layout, spec = source, layout, source.spec
        self.encoding = spec.encoding.removesuffix("-sig")
        self.last_name, self.last = max(layout.items(), key=lambda item: item[1].at.stop)
        self.end = self.last.at.stop
        self.lengths: Counter[int] = Counter()
        self.overlong: int | None = None  # the first line with text past the layout
        letter = "a".encode(self.encoding)
        if spec.unit == "bytes" and len(letter) > 1:
            raise DataError(f"{self.encoding} cannot be cut by bytes; set `unit: chars`")
        self.ebcdic = len(letter) == 1 and letter != b"a"
        # Latin-1 has a character for each byte, so the same slices serve both units. EBCDIC's bytes are characters.
        self.by_bytes = spec.unit == "bytes" and not self.ebcdic

    def rows(self) -> Iterator[str]:
        cut = itemgetter(*(slice(field.at.start, field.at.stop) for field in self.layout.values()), slice(0))
        for batch in without_ends(self.source, self._batches()):
            refuse_separator(self.source, batch, SEPARATOR + "\r\n")
            lines = (
                batch.lines
                if len(self.layout) == 1
                else list(filter(self._is_row, batch.lines))
                if self._has_blank(batch)
                else batch.lines
            )
            self._measure(batch, lines)
            text = "\n".join(map(SEPARATOR.join, map(cut, lines))) + "\n"
            try:
                yield text.encode("latin-1").decode(self.encoding) if self.by_bytes else text
            except UnicodeDecodeError:
                raise self._bad_bytes(batch) from None
        self._conclude()

    def _has_blank(self, batch: Batch) -> bool:
        return min(map(len, batch.lines), default=0) < self.end

    def _is_row(self, line: str) -> bool:
        """A record of nothing but padding is a row; a shorter line of it is a blank line."""
        return len(line) >= self.end or bool(line.strip(" "))

    def _texts(self) -> Iterator[str]:
        if not self.by_bytes:
            yield from decoded(self.source)
            return
        with self.source.open() as file:
            if file.read(3) != codecs.BOM_UTF8:
                file.seek(0)
            yield from (chunk.decode("latin-1") for chunk in self.source.chunks(file))

    def _batches(self) -> Iterator[Batch]:
        texts = (text.replace("\x85", "\n") if self.ebcdic else text for text in self._texts())
        length, head = self.source.spec.record_length or self.end, ""
        for text in texts:
            if len(head := head + text) > max(4 * length, 2**16):
                break
        bare = head.rstrip("\r\n\x1a")
        if not bare:
            raise DataError(f"{self.source.name} is empty")
        one_line = bare != head and len(bare) % length
        if "\n" in bare or "\r" in bare or one_line or len(bare) < 2 * length:
            return split_lines(self.source, chain([head], texts))
        if not self.source.spec.record_length:
            self.source.note(f"has no line ends, and was cut into records of {length:,} {self.source.spec.unit}")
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
            size = f"{len(rest):,} of its {length:,} {self.source.spec.unit}"
            raise self.source.error(f"this record has {size}; the file was cut off, or set `record_length`", first)

    def _measure(self, batch: Batch, lines: list[str]) -> None:
        """An editor may trim the spaces after the last field's text. Any other odd length is a fault."""
        spec, lengths = self.source.spec, Counter(map(len, filter(None, lines)))
        self.lengths += lengths
        numeric = self.last.scale is not None or self.last.overpunch
        shortest = 0 if spec.pad else self.end if numeric else self.last.at.start + 1
        if not batch.ended and lines and len(lines[-1]) < self.end and set(self.lengths) == {self.end, len(lines[-1])}:
            shortest = self.end if self.lengths[len(lines[-1])] == 1 and not spec.pad else shortest
        if min(lengths, default=shortest) < shortest:
            line, text = self._first(batch, lambda text: len(text) < shortest)
            advice = "the file was cut off, or has lines for `skip` or `skip_footer`, or trimmed ones for `pad: true`"
            size = f"{len(text):,} {spec.unit}, but `{self.last_name}` ends at {self.end:,}"
            raise self.source.error(f"this line has {size}; {advice}", line)
        limit = spec.record_length or self.end
        if (
            not self.overlong
            and max(lengths, default=0) > limit
            and "".join(map(itemgetter(slice(limit, None)), lines)).strip(" ")
        ):
            self.overlong = self._first(batch, lambda text: bool(text[limit:].strip(" ")))[0]

    def _first(self, batch: Batch, test: Callable[[str], bool]) -> tuple[int, str]:
        return next(
            (n, text) for n, text in enumerate(batch.lines, batch.first) if text and self._counts(text) and test(text)
        )

    def _counts(self, line: str) -> bool:
        return len(self.layout) == 1 or self._is_row(line)

    def _conclude(self) -> None:
        spec = self.source.spec
        if self.overlong and (len(self.lengths) > 1 or spec.record_length):
            advice = f"check `encoding` and `unit: {spec.unit}`, or set `record_length` if more follows the layout"
            limit = spec.record_length or self.end
            raise self.source.error(f"this line has text past position {limit:,}; {advice}", self.overlong)
        if self.overlong:
            self.source.note(f"its lines have {max(self.lengths):,} {spec.unit}, and the layout ends at {self.end:,}")
        if short := sum(count for length, count in self.lengths.items() if length < self.end):
            self.source.note(f"read {say_count(short, 'line')} shorter than the layout as if padded with spaces")

    def _bad_bytes(self, batch: Batch) -> DataError:
        for number, line in enumerate(batch.lines, batch.first):
            for name, field in [("", None), *self.layout.items()]:
                try:
                    (line[field.at.start : field.at.stop] if field else line).encode("latin-1").decode(self.encoding)
                except UnicodeDecodeError:
                    if not field:
                        return undecodable(self.source, number)
                    advice = "check its positions, or set `unit: chars` if they count characters"
                    return self.source.error(f"`{name}` cuts a character in two; {advice}", number)
        return undecodable(self.source)


def _value(source: Source, raw: str, field: FixedField) -> str:
    text = f"NULLIF(trim({raw}, {DUCKDB.text(_PADDING)}), '')"
    if field.scale is None and not field.overpunch:
        return text
    number = text
    if field.overpunch:
        digit = f"translate({text}, '{{ABCDEFGHI}}JKLMNOPQR', '{'0123456789' * 2}')"
        signed = f"CASE WHEN {DUCKDB.matches(text, '.*[}J-R]')} THEN '-' ELSE '' END || {digit}"
        number = f"CASE WHEN {DUCKDB.matches(text, '[0-9]*[{}A-R]')} THEN {signed} ELSE {text} END"
    scale = field.scale or 0
    digits = "ltrim(trim(n, '+- '), '0')"
    padded = f"lpad({digits}, greatest(len({digits}), {scale + 1})::INTEGER, '0')"
    pointed = f"{padded}[:-{scale + 1}] || '.' || {padded}[-{scale}:]" if scale else padded
    sign = f"CASE WHEN contains(n, '-') AND {digits} <> '' THEN '-' ELSE '' END"
    scaled = f"CASE WHEN {DUCKDB.matches('n', '[+-]? *[0-9]+|[0-9]+[+-]')} THEN {sign} || {pointed} ELSE n END"
    value = f"list_transform([{number}], lambda n: {scaled})[1]"
    nulls = ", ".join(map(DUCKDB.text, source.spec.null_values))
    return f"CASE WHEN {text} NOT IN ({nulls}) THEN {value} END" if nulls else value
