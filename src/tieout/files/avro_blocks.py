"""Avro blocks, decoded a column at a time by Polars.

Polars reads a whole file at once, and panics on maps and on enums that may be null. So it is handed a few blocks at a
time, under a schema with the same encoding but plainer types, and Arrow restores the rest.
"""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from fastavro import schemaless_writer
from fastavro.read import HEADER_SCHEMA, MAGIC
from fastavro.schema import expand_schema

_PLAIN = ("boolean", "int", "long", "float", "double", "bytes", "string")
_MARK = b"end of the block"  # as long as a sync marker
_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


class BlockDecoder:
    def __init__(self, schema: dict[str, Any], type: pa.DataType) -> None:
        self._type = type
        try:
            self._schema = expand_schema(schema)
            rows = {"type": "array", "items": _plain(self._schema, count())}
        except NotImplementedError:
            self._header = None
            return
        # A block is encoded as an array is. The mark after it shows that its count of records was right.
        wrapped = _record("block", [rows, {"type": "fixed", "name": "mark", "size": len(_MARK)}])
        header = {"magic": MAGIC, "meta": {"avro.schema": json.dumps(wrapped).encode()}, "sync": _MARK}
        self._header = _encoded(HEADER_SCHEMA, header)

    def decode(self, blocks: Sequence[Any]) -> pa.Array | None:
        """The records in fastavro's blocks. None if Polars cannot read them, or if they are damaged."""
        if self._header is None:
            return None
        content = b"".join(_encoded("long", b.num_records) + b.bytes_.getvalue() + b"\0" + _MARK for b in blocks)
        file = self._header + _encoded("long", len(blocks)) + _encoded("bytes", content) + _MARK
        try:
            rows, marks = pl.read_avro(io.BytesIO(file)).to_arrow().columns
            records = _restored(rows.combine_chunks().flatten(), self._schema, self._type)
            records.validate(full=True)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError, ValueError):
            return None
        is_whole = marks.to_pylist() == [_MARK] * len(blocks) and len(records) == sum(b.num_records for b in blocks)
        return records if is_whole else None


def _encoded(schema: Any, value: Any) -> bytes:
    sink = io.BytesIO()
    schemaless_writer(sink, schema, value)
    return sink.getvalue()


def _record(name: str, types: list[Any]) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": f"f{n}", "type": t} for n, t in enumerate(types)]}


def _plain(schema: Any, numbers: Iterator[int]) -> Any:
    """The schema for Polars. `numbers` makes its names unique."""
    name = f"t{next(numbers)}"
    match schema:
        case ["null", other]:
            return ["null", _plain(other, numbers)]
        case [other, "null"]:
            return [_plain(other, numbers), "null"]
        case {"type": "record", "fields": [_, *_] as fields}:
            return _record(name, [_plain(field["type"], numbers) for field in fields])
        case {"type": "array"}:
            return {"type": "array", "items": _plain(schema["items"], numbers)}
        case {"type": "map"}:
            return {"type": "array", "items": _record(name, ["string", _plain(schema["values"], numbers)])}
        case {"type": "enum"}:
            return "int"
        case {"type": "bytes" | "fixed", "logicalType": "decimal"}:
            if schema["precision"] <= 38 and schema.get("size", 0) <= 16:
                kept = {key: schema[key] for key in ("type", "logicalType", "precision", "size") if key in schema}
                return kept | {"name": name, "scale": schema.get("scale", 0)}
        case {"type": "fixed"}:
            if schema.get("logicalType") != "uuid":
                return {"type": "fixed", "name": name, "size": schema["size"]}
        case {"type": stored} | stored if stored in _PLAIN:
            return stored
    raise NotImplementedError


def _restored(values: Any, schema: Any, type: Any) -> pa.Array:
    match schema:
        case ["null", other] | [other, "null"]:
            return _restored(values, other, type)
        case {"type": "record"}:
            parts = zip(values.flatten(), schema["fields"], type, strict=True)
            fields = [_restored(part, field["type"], wanted.type) for part, field, wanted in parts]
            return pa.StructArray.from_arrays(fields, fields=list(type), mask=values.is_null())
        case {"type": "array"}:
            items = _restored(values.values, schema["items"], type.value_type)
            return pa.ListArray.from_arrays(values.offsets.cast(pa.int32()), items, type, mask=values.is_null())
        case {"type": "map"}:
            keys, items = values.values.flatten()
            entries = keys.cast(pa.string()), _restored(items, schema["values"], type.item_type)
            return pa.MapArray.from_arrays(values.offsets.cast(pa.int32()), *entries, type, mask=values.is_null())
        case {"type": "enum"}:
            return pa.array(schema["symbols"], type).take(values)
        case {"type": "long", "logicalType": "timestamp-millis" | "local-timestamp-millis"}:
            values = values.cast(pa.timestamp("ms", type.tz))
        case {"type": "string", "logicalType": "uuid"}:
            if not pc.all(pc.match_substring_regex(values := pc.ascii_lower(values), _UUID), min_count=0).as_py():
                raise ValueError("a UUID has another spelling")
    return values.cast(type)
