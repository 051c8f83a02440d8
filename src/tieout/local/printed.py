"""Values that a database printed, streamed into DuckDB: typed where every value fits, else `as_text`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from tieout.core.errors import DataError
from tieout.core.types import Column, Kind, Type
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.types import type_named
from tieout.local.engine import LocalEngine
from tieout.local.infer_types import infer_types, normalize_time

_PARSED = {
    Kind.BOOLEAN: (pa.bool_(), "BOOLEAN"),
    Kind.DATE: (pa.date32(), "DATE"),
    Kind.TIMESTAMP: (pa.timestamp("us"), "TIMESTAMP"),
    Kind.INSTANT: (pa.timestamp("us", "UTC"), "TIMESTAMP WITH TIME ZONE"),
    Kind.BINARY: (pa.binary(), "BLOB"),
}
_CAST_BY_DUCKDB = {Kind.UUID: "UUID", Kind.INTERVAL: "INTERVAL", Kind.TEXT: "VARCHAR"}


def load_printed(
    batches: Iterable[pa.RecordBatch], columns: Sequence[Column], into: LocalEngine, *, hex: bool = False
) -> Relation:
    """The stream is read once. When a value does not fit, the rest goes to a new table with that column as text."""
    stream = _Stream(iter(batches), columns)
    parts = [stream.load(into, hex)]
    while stream.held is not None:
        parts.append(stream.load(into, hex))
    last = parts[-1]
    selects = [part.select({c: _as(part, c) for c in last.columns}).sql for part in parts[:-1]]
    whole = replace(last, sql=f"({' UNION ALL '.join([*selects, f'(FROM {last.sql})'])})") if selects else last
    return infer_types(whole, [c for c in columns if whole.types[c.name].as_text and not c.type.as_text], into)


def _as(part: Relation, column: Column) -> str:
    had = part.types[column.name]
    return part.ref(column.name) if had == column.type else normalize_time(part.to_text(column.name), had.kind)


def _parsed(type: Type) -> tuple[pa.DataType, str] | None:
    """Arrow's and DuckDB's type for a column, if Arrow can parse it. Unlike DuckDB, Arrow never rounds."""
    if type.as_text:
        return None
    if type.kind is Kind.INTEGER:
        small = (type.precision or 20) < 10 or type.native in ("int", "int4")
        return (pa.int32(), "INTEGER") if small else (pa.int64(), "BIGINT")
    if type.kind is Kind.FLOAT:
        return (pa.float32(), "FLOAT") if type.single else (pa.float64(), "DOUBLE")
    if type.kind is Kind.DECIMAL and type.precision and type.scale is not None and type.precision <= 38:
        return pa.decimal128(type.precision, type.scale), f"DECIMAL({type.precision},{type.scale})"
    return _PARSED.get(type.kind)


class _Stream:
    def __init__(self, batches: Iterator[pa.RecordBatch], columns: Sequence[Column]) -> None:
        self._batches, self._columns = batches, columns
        self._parsed = [_parsed(column.type) for column in columns]
        self.held: pa.RecordBatch | None = None  # the batch that ended the last table

    def load(self, into: LocalEngine, hex: bool) -> Relation:
        schema = pa.schema((f"c{n}", parsed[0] if parsed else pa.string()) for n, parsed in enumerate(self._parsed))
        columns, values = [], []
        for column, parsed, value in zip(self._columns, self._parsed, schema.names, strict=True):
            kind = column.type.kind
            if parsed:
                type = type_named(parsed[1])
                value = f"unhex(decode({value}))" if hex and kind is Kind.BINARY else value
            elif column.type.as_text:
                type = column.type
            elif name := _CAST_BY_DUCKDB.get(kind):
                type, value = type_named(name), DUCKDB.cast(value, name)
            else:
                type, value = replace(column.type, as_text=True), normalize_time(value, kind)
            columns.append(Column(column.name, type))
            values.append(value)
        return into.load(schema, self._typed(schema), columns, values)

    def _typed(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        held, self.held = self.held, None
        for batch in self._batches if held is None else chain([held], self._batches):
            arrays = [self._cast(n, array, schema.types[n]) for n, array in enumerate(batch.columns)]
            if any(array is None for array in arrays):
                self.held = batch
                return
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _cast(self, position: int, array: pa.Array, type: pa.DataType) -> pa.Array | None:
        try:
            if array.type == pa.binary() and type not in (pa.string(), pa.binary()):
                array = array.view(pa.string())  # parsing checks the bytes anyway
            return array.cast(pa.timestamp("us")).view(type) if pa.types.is_timestamp(type) else array.cast(type)
        except pa.ArrowInvalid:
            if self._parsed[position] is None:
                raise DataError(f"column `{self._columns[position].name}` holds text that is not Unicode") from None
            self._parsed[position] = None
            return None
