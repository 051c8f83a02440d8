"""Rows that a driver hands over as Python objects, as Arrow batches of text."""

import json
import struct
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import repeat
from numbers import Real
from operator import is_not
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from tieout.core.errors import DataError
from tieout.core.types import NUMBERS, Column, Kind, Type

SAMPLE_ROWS = 100
_BATCH_BYTES = 4 << 20
_NOT_PLAIN = {Kind.BOOLEAN, Kind.BINARY, Kind.INTERVAL, Kind.JSON, Kind.ARRAY}  # `str` prints these wrongly
_KINDS: dict[type, Kind] = {
    bool: Kind.BOOLEAN,
    int: Kind.INTEGER,
    float: Kind.FLOAT,
    Decimal: Kind.DECIMAL,
    str: Kind.TEXT,
    datetime: Kind.TIMESTAMP,
    date: Kind.DATE,
    time: Kind.TIME,
    timedelta: Kind.INTERVAL,
    UUID: Kind.UUID,
    dict: Kind.JSON,
    **dict.fromkeys((list, tuple), Kind.ARRAY),
    **dict.fromkeys((bytes, bytearray, memoryview), Kind.BINARY),
}


def kind_of(python_type: type) -> Kind:
    if python_type.__name__ == "ndarray":  # NumPy is not imported for this
        return Kind.ARRAY
    return next((kind for base, kind in _KINDS.items() if issubclass(python_type, base)), Kind.OTHER)


def common_kind(kinds: set[Kind]) -> Kind:
    """The kind of a column that has no declared type, from the kinds of its values."""
    if len(kinds) == 1:
        return next(iter(kinds))
    if kinds and kinds <= NUMBERS:
        return Kind.DECIMAL  # a float would round the integers
    return Kind.TIMESTAMP if kinds == {Kind.DATE, Kind.TIMESTAMP} else Kind.TEXT


def is_mixed(kinds: set[Kind]) -> bool:
    """Whether a column that becomes text has values that would then pass for text."""
    return bool(kinds & {*NUMBERS, Kind.BOOLEAN})


def plain_number(value: object) -> object:
    """Among other types, 1.0 becomes 1, so that the two are equal as text."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def guess_types(columns: Sequence[Column], first: Sequence[Sequence[Any]]) -> list[Column]:
    """A kind for each column that has no declared type, from its first rows. Loading settles it from all."""
    kinds = [common_kind({kind_of(type(row[n])) for row in first if row[n] is not None}) for n in range(len(columns))]
    return [
        column if column.type.native else Column(column.name, as_kind(column.type, kind))
        for column, kind in zip(columns, kinds, strict=True)
    ]


def as_kind(type: Type, kind: Kind) -> Type:
    return Type(kind, type.native, (type.precision or 64) if kind is Kind.FLOAT else None)


def to_text(value: object) -> str | None:
    """A value as canonical text."""
    match value:
        case None | str():
            return value
        case bool():
            return "1" if value else "0"
        case bytes() | bytearray() | memoryview():
            return f"0x{value.hex()}"
        case timedelta() if nanoseconds := getattr(value, "nanoseconds", 0):  # pandas has them
            return f"{value.days} days {timedelta(seconds=value.seconds)}.{value.microseconds:06}{nanoseconds:03}"
        case timedelta():
            return f"{value.days} days {value.seconds * 10**6 + value.microseconds} microseconds"
    return _json(value) if isinstance(value, dict) or _is_sequence(value) else str(value)


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _json(value: Any) -> str:
    """`json.dumps` would quote decimals and NumPy's numbers, and NumPy prints an array with its middle left out."""
    if isinstance(value, dict):
        keys = (_json(key if isinstance(key, str) else _json(key).strip('"')) for key in value)
        return "{" + ", ".join(map("{}: {}".format, keys, map(_json, value.values()))) + "}"
    if _is_sequence(value):
        return f"[{', '.join(map(_json, value))}]"
    if str(getattr(value, "dtype", "")) == "bool":
        value = bool(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, bool | float):
        return str(value)
    return json.dumps(value, default=str, ensure_ascii=False)


def to_batches(
    fetch: Callable[[int], Sequence[Sequence[Any]]], columns: Sequence[Column]
) -> Generator[pa.RecordBatch, None, None]:
    """`fetch` is a cursor's `fetchmany`. Each field's metadata lists the kinds of its values; see `kinds_in`."""
    count = 16
    while rows := fetch(count):
        fields, arrays = [], []
        for n, (values, column) in enumerate(zip(zip(*rows, strict=True), columns, strict=True)):
            kinds = set(map(kind_of, set(map(type, values)) - {type(None)}))
            fields.append(pa.field(f"c{n}", pa.string(), metadata={"kinds": " ".join(kinds)}))
            arrays.append(_column_texts(values, kinds, column))
        batch = pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))
        count = max(1, min(count * 8, 16_384, len(rows) * _BATCH_BYTES // batch.nbytes))
        yield batch


def kinds_in(field: pa.Field) -> set[Kind]:
    return set(map(Kind, field.metadata[b"kinds"].decode().split()))


def batch_of(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(arrays, names=[f"c{n}" for n in range(len(arrays))])


def _column_texts(values: Sequence[Any], kinds: set[Kind], column: Column) -> pa.Array:
    may_be_mixed = column.type.kind in (Kind.TEXT, Kind.BINARY) or not column.type.native
    if not (may_be_mixed and Kind.FLOAT in kinds):
        return _texts(values, kinds, column)
    if kinds <= NUMBERS:  # `plain_number` with no Python loop, as most such columns hold nothing else
        return pc.replace_substring_regex(_texts(values, kinds, column), r"\.0$", "")
    return _texts(tuple(map(plain_number, values)), kinds, column)


def _texts(values: Sequence[Any], kinds: set[Kind], column: Column) -> pa.Array:
    """Only C loops touch a plain value. `pa.array` is avoided, as it imports pandas where that is installed."""
    convert = (lambda value: to_text(value) or "") if kinds & _NOT_PLAIN else str
    # The separator becomes the byte FF, which UTF-8 never holds.
    with suppress(UnicodeEncodeError, pa.ArrowInvalid):
        joined = "\udcff".join(map(convert, values)).encode(errors="surrogateescape")
        whole = _from_bytes(pa.binary(), 1, None, struct.pack("2i", 0, len(joined)), joined)
        texts = pc.split_pattern(whole, b"\xff").values
        filled = _from_bytes(pa.uint8(), len(values), None, bytes(map(is_not, values, repeat(None)))).cast(pa.bool_())
        if len(texts) == len(values):
            return _from_bytes(pa.binary(), len(values), filled.buffers()[1], *texts.buffers()[1:]).cast(pa.string())
    raise DataError(f"column `{column.name}` holds text that is not Unicode")


def _from_bytes(type: pa.DataType, length: int, *buffers: object) -> pa.Array:
    return pa.Array.from_buffers(type, length, [None if each is None else pa.py_buffer(each) for each in buffers])
