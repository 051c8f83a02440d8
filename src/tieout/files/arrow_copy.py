"""Arrow batches from a file, copied into a DuckDB table without loss."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from tieout.core.errors import DataError
from tieout.core.types import MAX_COLUMNS, Column, Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.input_file import FileTable, InputFile
from tieout.local.arrow_types import cast_column, readable_type


def copy_batches(file: InputFile, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> tuple[str, list[Column]]:
    """The name of the table, which has the columns c0, c1 and so on, and the file's columns in that order."""
    if not 0 < len(schema) <= MAX_COLUMNS:
        raise DataError(f"{file.name} has {len(schema):,} columns; it needs one, and the limit is {MAX_COLUMNS:,}")
    types, kinds = zip(*map(readable_type, schema.types), strict=True)
    numbered = pa.schema((f"c{index}", type) for index, type in enumerate(types))
    readable = (
        pa.record_batch(list(map(cast_column, batch.columns, types, schema.names)), schema=numbered)
        for batch in batches
    )
    table = file.engine.load(numbered, readable, [Column(name, Type(Kind.OTHER)) for name in numbered.names]).sql
    columns = []
    for field, kind, stored in zip(schema, kinds, file.engine.describe(f"FROM {table}"), strict=True):
        digits = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        type = Type(kind, "decimal", digits.precision, digits.scale, as_text=True) if kind else stored.type
        columns.append(Column(field.name or stored.name, type))
    return table, columns


def copied_table(file: InputFile, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> FileTable:
    for name, count in Counter(schema.names).items():
        if count > 1:
            raise DataError(f"{file.name} has two columns named `{name}`")
    table, columns = copy_batches(file, schema, batches)
    return FileTable(file.name, table, {c: DUCKDB.normal(f"c{n}", c.type) for n, c in enumerate(columns)})
