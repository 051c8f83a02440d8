"""Avro container files. fastavro unpacks their blocks, and decodes those that Polars cannot."""

import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, Any, NamedTuple, cast
from uuid import UUID

import pyarrow as pa

from tieout.core.errors import DataError, TieoutError, missing_extra
from tieout.core.privacy import driver_message
from tieout.core.types import Column, Kind, Type
from tieout.engines.rows import plain_number, to_text
from tieout.files.arrow_copy import copied_table
from tieout.files.common_type import MIXED
from tieout.files.input_file import FileTable, InputFile

_BATCH_BYTES = 2**21
_SYNC_BYTES, _CRC_BYTES = 16, 4
_PRIMITIVES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
}
_LOGICAL = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    ("long", "timestamp-millis"): pa.timestamp("us", "UTC"),
    ("long", "timestamp-micros"): pa.timestamp("us", "UTC"),
    ("long", "timestamp-nanos"): pa.timestamp("ns", "UTC"),
    ("long", "local-timestamp-millis"): pa.timestamp("us"),
    ("long", "local-timestamp-micros"): pa.timestamp("us"),
    ("long", "local-timestamp-nanos"): pa.timestamp("ns"),
}


class _Reading(NamedTuple):
    type: pa.DataType
    convert: Callable[[Any], Any] | None = None  # for values other than None that Arrow cannot take as they are
    fields: tuple["_Reading", ...] = ()  # of a record

    def value(self, value: Any) -> Any:
        return self.convert(value) if self.convert and value is not None else value


class _Tail:
    """A stream that keeps the last bytes read from it, because fastavro skips a block's checksum."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position, self.last = stream, 0, b""

    def read(self, size: int) -> bytes:
        if size < 0:
            raise ValueError("a block has a negative size")
        data = self._stream.read(size)
        self._position += len(data)
        self.last = (self.last + data)[-_CRC_BYTES - _SYNC_BYTES :]
        return data

    def tell(self) -> int:
        return self._position


def _mixed_text(value: Any) -> str | None:
    return to_text(plain_number(value))


_AS_TEXT = _Reading(pa.string(), _mixed_text)
_UUID = _Reading(pa.string(), lambda value: str(UUID(bytes=value) if isinstance(value, bytes) else value))
_TEXT_TYPES = {_AS_TEXT: MIXED, _UUID: Type(Kind.UUID, as_text=True)}


def read_avro(files: list[InputFile]) -> list[FileTable]:
    return list(map(_read, files))


def _read(file: InputFile) -> FileTable:
    try:
        from fastavro import block_reader

        from tieout.files.avro_blocks import BlockDecoder
    except ImportError:
        raise missing_extra("reading Avro", "avro") from None
    with file.open() as stream:
        try:
            tail = _Tail(cast(IO[bytes], stream))
            blocks = block_reader(cast(IO[bytes], tail))
            top = json.loads(blocks.metadata["avro.schema"])
            row = _reading(top, {})
            if not (isinstance(top, dict) and pa.types.is_struct(row.type)):
                raise DataError(f"{file.name} holds single values; tieout reads Avro files of records")
            decode = BlockDecoder(top, row.type).decode
            records = (decode(group) or _by_row(group, row) for group in _groups(blocks, tail))
            table = copied_table(file, pa.schema(row.type), map(pa.RecordBatch.from_struct_array, records))
        except TieoutError:
            raise
        except Exception as error:  # fastavro and its codecs have no common class of error
            if "need to install" in str(error):
                raise missing_extra("reading compressed Avro", "avro") from None
            reason = driver_message(str(error)) or "it ends too early"
            raise DataError(f"{file.name} cannot be read as Avro, and may be damaged or cut off: {reason}") from None
    described = zip(table.values.items(), row.fields, strict=True)
    values = {Column(c.name, _TEXT_TYPES.get(field, c.type)): sql for (c, sql), field in described}
    return replace(table, values=values)


def _groups(blocks: Any, tail: _Tail) -> Iterator[list[Any]]:
    """The file's blocks, verified, a few megabytes at a time."""
    sync = tail.last[-_SYNC_BYTES:]
    group, size = [], 0
    for block in blocks:
        content = block.bytes_.getvalue()
        if blocks.codec == "snappy" and zlib.crc32(content) != int.from_bytes(tail.last[:_CRC_BYTES], "big"):
            raise ValueError("a block does not match its checksum")
        if block.num_records < 0:
            raise ValueError("a block has a negative number of records")
        if block.num_records or content:
            group.append(block)
        if (size := size + len(content)) > _BATCH_BYTES:
            yield group
            group, size = [], 0
    if not tail.last.endswith(sync):
        raise EOFError
    if group:
        yield group


def _by_row(blocks: list[Any], row: _Reading) -> pa.Array:
    records: list[Any] = []
    for block in blocks:
        records += map(row.convert, block) if row.convert else block
        if block.bytes_.read(1):
            raise ValueError("a block holds more than its records")
    return pa.array(records, row.type)


def _reading(schema: Any, named: dict[str, _Reading], namespace: str = "") -> _Reading:
    """How values of an Avro type become Arrow's. `named` gathers the types that may be referred to by name."""
    if isinstance(schema, list):
        return _union([_reading(branch, named, namespace) for branch in schema])
    if isinstance(schema, str):
        if schema in _PRIMITIVES and schema not in ("fixed", "enum"):
            return _Reading(_PRIMITIVES[schema])
        return named.get(f"{namespace}.{schema}") or named[schema]
    if schema["type"] not in ("record", "error", "enum", "fixed"):
        return _unnamed(schema, named, namespace)
    namespace = schema["name"].rpartition(".")[0] or schema.get("namespace", namespace)
    name = f"{namespace or ''}.{schema['name'].rpartition('.')[2]}".lstrip(".")
    named[name] = _AS_TEXT  # within itself, a record is read as JSON text
    if "fields" in schema:
        named[name] = _record({field["name"]: _reading(field["type"], named, namespace) for field in schema["fields"]})
    else:
        named[name] = _scalar(schema)
    return named[name]


def _unnamed(schema: dict[str, Any], named: dict[str, _Reading], namespace: str) -> _Reading:
    if schema["type"] == "array":
        item = _reading(schema["items"], named, namespace)
        return _Reading(pa.list_(item.type), (lambda items: list(map(item.value, items))) if item.convert else None)
    if schema["type"] == "map":
        item = _reading(schema["values"], named, namespace)
        convert = (lambda pairs: {key: item.value(value) for key, value in pairs.items()}) if item.convert else None
        return _Reading(pa.map_(pa.string(), item.type), convert)
    return _scalar(schema) if "logicalType" in schema else _reading(schema["type"], named, namespace)


def _scalar(schema: dict[str, Any]) -> _Reading:
    stored, logical = schema["type"], schema.get("logicalType")
    if logical == "decimal" and stored in ("bytes", "fixed"):
        decimal = pa.decimal128 if schema["precision"] <= 38 else pa.decimal256
        return _Reading(decimal(schema["precision"], schema.get("scale", 0))) if schema["precision"] <= 76 else _AS_TEXT
    if logical == "uuid" and stored in ("string", "fixed"):
        return _UUID
    return _Reading(_LOGICAL.get((stored, str(logical)), _PRIMITIVES[stored]))


def _record(fields: dict[str, _Reading]) -> _Reading:
    converted = {name: field for name, field in fields.items() if field.convert}

    def convert(record: dict[str, Any]) -> dict[str, Any]:
        return record | {name: field.value(record[name]) for name, field in converted.items()}

    type = pa.struct({name: field.type for name, field in fields.items()})
    return _Reading(type, convert if converted else None, tuple(fields.values()))


def _union(branches: list[_Reading]) -> _Reading:
    """A union of several types is text, as a JSON key with values of several types is."""
    kept = list(dict.fromkeys(branch for branch in branches if branch.type != pa.null())) or branches
    if len(kept) == 1:
        return kept[0]
    for wider in ({pa.int32(), pa.int64()}, {pa.float32(), pa.float64()}):
        if {branch.type for branch in kept} == wider:
            return _Reading(max(wider, key=lambda type: type.bit_width))
    return _AS_TEXT
