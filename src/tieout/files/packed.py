"""Packed decimals (COBOL's COMP-3): a digit in each half of a byte, and the sign in the last half."""

import pyarrow as pa
import pyarrow.compute as pc

_POSITIVE, _NEGATIVE = "acef", "bd"


def unpack(data: bytes, width: int, scale: int, space: bytes) -> pa.Array:
    """The fields in `data`, each of `width` bytes, as numbers in text. A bad one is its bytes, as in x'12A4'."""
    halves = pa.Array.from_buffers(pa.binary(2 * width), len(data) // width, [None, pa.py_buffer(data.hex().encode())])

    def part(start: int, stop: int) -> pa.Array:
        return pc.binary_slice(halves, start, stop).cast(pa.binary()).view(pa.string())

    count = 2 * width - 1
    digits, sign = part(0, count), part(count, count + 1)
    whole = pc.ascii_lpad(pc.ascii_ltrim(part(0, count - scale), "0"), 1, "0") if count > scale else "0"
    fraction = ["." + "0" * (scale - count), part(max(count - scale, 0), count)] if scale else []
    is_negative = pc.and_(pc.is_in(sign, pa.array(_NEGATIVE)), pc.not_equal(digits, "0" * count))
    numbers = pc.binary_join_element_wise(pc.if_else(is_negative, "-", ""), whole, *fraction, "")
    is_sound = pc.and_(pc.ascii_is_decimal(digits), pc.is_in(sign, pa.array(_POSITIVE + _NEGATIVE)))
    if not is_sound.false_count:
        return numbers
    raw = part(0, count + 1)
    is_blank = pc.is_in(raw, pa.array(["00" * width, space.hex() * width]))
    shown = pc.if_else(is_blank, "", pc.binary_join_element_wise("x'", pc.ascii_upper(raw), "'", ""))
    return pc.if_else(is_sound, numbers, shown)
