"""Cut a file without line ends into records of one length, and those into fields, a block at a time."""

import codecs
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tieout.core.errors import DataError
from tieout.files import packed
from tieout.files.header import note_footer
from tieout.files.input_file import InputFile
from tieout.files.record_types import note_other_types
from tieout.files.text import decoded, undecodable
from tieout.suite.files import FixedField

_BLOCK = 2**22
_PADDING = "\0 \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class FixedRecords:
    def __init__(self, file: InputFile, layout: dict[str, FixedField]) -> None:
        self.file, self.layout, spec = file, layout, file.spec
        self.length = spec.record_length or max(field.at.stop for field in layout.values())
        self.has_packed = any(field.packed for field in layout.values())
        # In UTF-32 every character has four bytes, so the same slices serve both units.
        self.encoding, self.unit = ("utf-32-le", 4) if spec.unit == "chars" else (spec.encoding.removesuffix("-sig"), 1)
        self.size = self.length * self.unit
        is_ebcdic = "a".encode(self.encoding) == b"\x81"
        self.line_ends = [end.encode(self.encoding) for end in "\r\n\x85"[: 2 + is_ebcdic]]
        self.schema = pa.schema((f"c{n}", pa.string()) for n in range(len(layout)))

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Each field as text without its padding."""
        record, others = self.file.spec.record, Counter[str]()
        for first, block in self._blocks():
            records = _array(block, self.size)
            kept = None
            if record and record.at:
                types = self._text(self._cut(records, record.at), len(record.at), errors="replace")
                kept = pc.is_in(types, pa.array([type.strip() for type in record.types]))
                counts = types.filter(pc.invert(kept)).value_counts().to_pylist()
                others.update({row["values"]: row["counts"] for row in counts})
                records = records.filter(kept)
            try:
                if len(records):
                    yield pa.record_batch([self._field(records, field) for field in self.layout.values()], self.schema)
            except UnicodeDecodeError:
                raise self._bad_bytes(first, block, kept) from None
        note_other_types(self.file, others)

    def _chunks(self) -> Iterator[bytes]:
        if self.unit > 1:
            yield from (text.encode(self.encoding, "replace") for text in decoded(self.file))
            return
        with self.file.open() as stream:
            yield stream.read(3).removeprefix(codecs.BOM_UTF8 if self.encoding == "utf-8" else b"")
            yield from self.file.chunks(stream)

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Whole records, less those of `skip` and `skip_footer`, with the number of the first."""
        spec, size = self.file.spec, self.size
        first, held, head = 1, bytearray(), b""

        def take(count: int) -> Iterator[tuple[int, bytes]]:
            nonlocal first
            skipped = min(max((spec.skip or 0) + 1 - first, 0), count)
            if count > skipped:
                block = bytes(held[skipped * size : count * size])
                self._refuse_line_ends(first + skipped, block)
                yield first + skipped, block
            del held[: count * size]
            first += count

        for chunk in self._chunks():
            held += chunk
            if len(held) >= _BLOCK + size * spec.skip_footer:
                head = head or self._checked_head(held)
                yield from take(len(held) // size - spec.skip_footer)
        whole, rest = divmod(len(held), size)
        head = head or self._checked_head(held)
        is_mark = not held[whole * size :].decode(self.encoding, "replace").strip("\r\n\x85\x1a")
        if rest and (spec.record_length or not is_mark):
            share = f"{rest // self.unit:,} of its {self.length:,} {spec.unit}"
            raise self.file.error(f"this record has {share}; {self._why_short(head, is_mark)}", first + whole)
        total = first - 1 + whole
        if not total:
            raise DataError(f"{self.file.name} is empty")
        if total < (spec.skip or 0) + spec.skip_footer:
            raise DataError(f"{self.file.name} has fewer records than `skip` and `skip_footer`")
        yield from take(whole - spec.skip_footer)
        footer = (held[n * size : (n + 1) * size].decode(self.encoding, "replace") for n in range(spec.skip_footer))
        note_footer(self.file, list(footer))

    def _checked_head(self, data: bytearray) -> bytes:
        """The file's first records. Raise if they are lines, and `record_length` leaves out their line ends."""
        head = bytes(data[: max(2**16, 4 * self.size)])
        for end in [b"".join(self.line_ends[:2]), *self.line_ends] if self.file.spec.record_length else ():
            # A byte that has the same place in each record would recur one byte sooner.
            sizes = list(map(len, filter(None, head.split(end))))
            if (count := sizes.count(self.size)) > 1 and 2 * count > len(sizes):
                advice = f"set it to {self.length + len(end) // self.unit:,}" + ", or remove it" * (not self.has_packed)
                raise DataError(f"{self.file.name} has line ends, which `record_length` must count; {advice}")
        return head

    def _why_short(self, head: bytes, is_mark: bool) -> str:
        if not self.file.spec.record_length:
            return "the file was cut off, or set `record_length`" + ", with any line end" * self.has_packed
        if any(end in head[: -2 * self.unit] for end in self.line_ends) and not self.has_packed:
            return "with `record_length` no byte is a line end, so remove that key if the file has line ends"
        if is_mark:
            return "with `record_length` no byte is a line end, so remove what follows the last record"
        return "the file was cut off, or `record_length` is wrong; it counts any line end"

    def _refuse_line_ends(self, first: int, block: bytes) -> None:
        """Without `record_length`, a line end shows that the layout's end is not the record's."""
        if self.file.spec.record_length:
            return
        ends = self.line_ends
        if self.has_packed:  # any byte can be two digits, so only the one after the first record tells
            found = self.size if first == 1 and block[self.size : self.size + 1] in ends else -1
        else:
            records = _array(block, self.unit) if self.unit > 1 else None
            found = max(pc.index(records, end).as_py() * self.unit if records else block.find(end) for end in ends)
        if found >= 0:
            advice = "set `record_length`, with the line end if each record has one"
            raise self.file.error(f"this record holds a line end; {advice}", first + found // self.size)

    def _cut(self, records: pa.Array, at: range) -> bytes:
        fields = pc.binary_slice(records, at.start * self.unit, at.stop * self.unit)
        return bytes(fields.buffers()[1].slice(0, len(fields) * len(at) * self.unit))

    def _field(self, records: pa.Array, field: FixedField) -> pa.Array:
        data, width = self._cut(records, field.at), len(field.at)
        if field.packed:
            return packed.unpack(data, width, field.scale or 0, " ".encode(self.encoding))
        return self._text(data, width)

    def _text(self, data: bytes, width: int, errors: str = "strict") -> pa.Array:
        text = data.decode(self.encoding, errors)
        if text.isascii() and len(text) * self.unit == len(data):
            return pc.ascii_trim(_array(text.encode(), width).cast(pa.binary()).view(pa.string()), " \0")
        # Fields now differ in length, so a control character that none holds is put between them.
        mark = next((mark for mark in map(chr, range(31, 0, -1)) if mark not in text), None)
        if mark is None:
            raise DataError(f"{self.file.name} has binary data in a text field; check the `layout`, or set `packed`")
        fields = _array(data, width * self.unit).cast(pa.binary())
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(fields)], fields), mark.encode(self.encoding))
        texts = pc.split_pattern(pa.array([joined[0].as_py().decode(self.encoding, errors)]), mark)
        return pc.utf8_trim(texts.values, _PADDING)

    def _bad_bytes(self, first: int, block: bytes, kept: pa.Array | None) -> DataError:
        for index in pc.indices_nonzero(kept).to_pylist() if kept else range(len(block) // self.size):
            for name, field in self.layout.items():
                try:
                    start = index * self.size
                    block[start + field.at.start : start + (0 if field.packed else field.at.stop)].decode(self.encoding)
                except UnicodeDecodeError:
                    advice = "check its positions and `encoding`, or set `unit: chars` if they count characters"
                    message = f"`{name}` is not {self.encoding}, or cuts a character in two; {advice}"
                    return self.file.error(message, first + index)
        return undecodable(self.file)


def _array(data: bytes, width: int) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(width), len(data) // width, [None, pa.py_buffer(data)])
