"""Parquet files, read where they lie."""

import base64
import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from tieout.core.errors import DataError, QueryError
from tieout.core.privacy import driver_message
from tieout.core.types import TEXT, Column, Kind, Type
from tieout.data.engines.duckdb import type_named
from tieout.data.readers.files.source import Part, Source, path_literal
from tieout.sql.duckdb import DUCKDB

_WIDEST_DECIMAL = 38
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_ARROW_DURATION = b"\x12"  # the type's code, which a schema that has one must hold
_DURATIONS = {
    "s": "to_seconds({0})",
    "ms": "to_milliseconds({0})",
    "us": "to_microseconds({0})",
    "ns": "CASE WHEN {0} % 1000 <> 0 THEN error({1}) ELSE to_microseconds({0} // 1000) END",
}


@dataclass(frozen=True)
class _Layout:
    """A file's columns, and how DuckDB reads each without loss."""

    columns: tuple[Column, ...]
    values: tuple[str, ...]
    int96_as: str = "timestamp"
    is_wide: bool = False  # it has a decimal that DuckDB would read as a double


def read_parquet(sources: list[Source]) -> list[Part]:
    """A part for each set of files that have the same columns and types."""
    alike: defaultdict[_Layout, list[tuple[Source, Path]]] = defaultdict(list)
    parts = []
    for source in sources:
        path = source.unpacked()
        layout = _layout(source, path)
        if layout.is_wide:
            parts.append(_with_partitions(_through_arrow(source, path, layout.columns), [source]))
        else:
            alike[layout].append((source, path))
    for layout, files in alike.items():
        values = dict(zip(layout.columns, layout.values, strict=True))
        first, *others = (source.name for source, _ in files)
        part = Part(first, _scan([path for _, path in files], layout.int96_as), values, others=tuple(others))
        parts.append(_with_partitions(part, [source for source, _ in files]))
    return parts


def _with_partitions(part: Part, sources: list[Source]) -> Part:
    """Where a glob spans folders such as `day=2026-01-31`, their names are a column, which the files leave out."""
    folders = [dict(re.findall(r"([^/\\=]+)=([^/\\]*)[/\\]", source.name)) for source in sources]
    fixed = re.split(r"[*?]", str(sources[0].spec.file))[0].replace("\\", "/").rpartition("/")[0]
    taken = {column.name.casefold() for column in part.values}
    values = dict(part.values)
    for key in dict.fromkeys(key for folder in folders for key in folder):
        if key.casefold() not in taken and f"/{key}=" not in f"/{fixed}":
            found = (folder.get(key, _NO_PARTITION) for folder in folders)
            texts = ["NULL::VARCHAR" if text == _NO_PARTITION else DUCKDB.text(unquote(text)) for text in found]
            each = f"[{', '.join(texts)}][file_index::BIGINT + 1]"
            values[Column(unquote(key), TEXT)] = each if len(texts) > 1 else texts[0]
    return replace(part, values=values)


def _scan(paths: list[Path], int96_as: str = "timestamp") -> str:
    return f"read_parquet([{', '.join(map(path_literal, paths))}], hive_partitioning = false, int96_as = '{int96_as}')"


def _layout(source: Source, path: Path) -> _Layout:
    execute, file = source.engine.execute, path_literal(path)
    try:
        described = source.engine.describe(f"FROM {_scan([path])}")
        tree = execute(f"SELECT name, num_children, precision, type FROM parquet_schema({file})")
        remarks = dict(execute(f"SELECT key, value FROM parquet_kv_metadata({file})"))
    except (QueryError, DataError) as error:
        reason = re.sub(r"^[A-Za-z ]+ Error: ", "", error.message)
        cut_off = "magic bytes" in reason or "too small" in reason
        said = "is not a Parquet file, or was cut off" if cut_off else f"cannot be read as Parquet: {reason}"
        raise DataError(f"{source.name} {said}") from None
    # DuckDB renames a column that differs from another only by letter case; the file's own tree does not.
    names: list[str] = []
    int96, nested = [], 0
    for name, children, _, stored in tree[1:]:
        if not nested:
            int96 += [len(names)] if stored == "INT96" else []
            names.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{source.name} has two columns named `{repeated}`")
    columns = tuple(Column(name or c.name, c.type) for name, c in zip(names, described, strict=True))
    values = tuple(DUCKDB.normal(f"#{number}", column.type) for number, column in enumerate(columns, 1))
    layout = _Layout(columns, values, is_wide=any((precision or 0) > _WIDEST_DECIMAL for _, _, precision, _ in tree))
    layout = _with_durations(layout, remarks.get(b"ARROW:schema", b""))
    if int96 and b"org.apache.spark.version" not in remarks:  # Spark has no nanoseconds
        layout = _with_nanoseconds(source, path, layout, int96)
    return _with_index(layout, remarks[b"pandas"]) if b"pandas" in remarks and not layout.is_wide else layout


def _with_index(layout: _Layout, remark: bytes) -> _Layout:
    """As in a dataframe, a named index is data and an unnamed one is not. Of a range, pandas stores only its ends."""
    values = dict(zip(layout.columns, layout.values, strict=True))
    values = {c: value for c, value in values.items() if not re.fullmatch(r"__index_level_\d+__", c.name)} or values
    with suppress(ValueError, LookupError, TypeError):  # the remark is not pandas's, and the file is whole without it
        for index in json.loads(remark)["index_columns"]:
            if isinstance(index, dict) and index["name"] not in (None, *(column.name for column in values)):
                counted = f"({int(index['start'])} + {int(index['step'])} * file_row_number)"
                values[Column(str(index["name"]), type_named("bigint"))] = counted
    return replace(layout, columns=tuple(values), values=tuple(values.values()))


def _with_durations(layout: _Layout, encoded: bytes) -> _Layout:
    """Parquet has no durations. pandas and Polars write integers, and their unit in a schema of Arrow's."""
    try:
        if _ARROW_DURATION not in (schema := base64.b64decode(encoded)):  # which spares most runs the import
            return layout
        import pyarrow as pa

        types = pa.ipc.read_schema(pa.py_buffer(schema)).types
    except (ValueError, OSError):  # the remark is not Arrow's, and the file is whole without it
        return layout
    changes = {}
    for index, (column, type) in enumerate(zip(layout.columns, types, strict=False)):
        if pa.types.is_duration(type) and column.type.kind is Kind.INTEGER:
            too_fine = DUCKDB.text(f"column `{column.name}` has durations finer than a microsecond; round them")
            changes[index] = type_named("interval"), _DURATIONS[type.unit].format(layout.values[index], too_fine)
    return _changed(layout, changes)


def _with_nanoseconds(source: Source, path: Path, layout: _Layout, int96: list[int]) -> _Layout:
    """Hive's and Impala's timestamps have more digits than one type of DuckDB, and more years than the other."""
    finer = " OR ".join(f"epoch_ns((#{index + 1}).time) % 1000 <> 0" for index in int96)
    if not source.engine.execute(f"SELECT 1 FROM {_scan([path], 'struct')} WHERE {finer} LIMIT 1"):
        return layout
    text = Type(Kind.TIMESTAMP, as_text=True)
    changes = {index: (text, f"(#{index + 1}).date || ' ' || (#{index + 1}).time") for index in int96}
    return replace(_changed(layout, changes), int96_as="struct")


def _changed(layout: _Layout, changes: dict[int, tuple[Type, str]]) -> _Layout:
    columns, values = list(layout.columns), list(layout.values)
    for index, (type, value) in changes.items():
        columns[index], values[index] = Column(columns[index].name, type), value
    return replace(layout, columns=tuple(columns), values=tuple(values))


def _through_arrow(source: Source, path: Path, columns: tuple[Column, ...]) -> Part:
    """Decimals that no type of DuckDB holds are carried as text."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(path)
        fields, kept = [], []
        for index, (field, column) in enumerate(zip(file.schema_arrow, columns, strict=True)):
            type = column.type
            if pa.types.is_decimal256(field.type):
                type = Type(Kind.DECIMAL, "decimal", field.type.precision, field.type.scale, as_text=True)
            elif "decimal256" in str(field.type):
                raise DataError(f"`{column.name}` of {source.name} nests decimals of more than 38 digits")
            fields.append(pa.field(f"c{index}", pa.string() if type.as_text else field.type))
            kept.append(Column(column.name, type))
        schema = pa.schema(fields)
        batches = (batch.rename_columns(schema.names).cast(schema) for batch in file.iter_batches())
        values = [f"c{n}" if c.type.as_text else f"CAST(c{n} AS {c.type.native})" for n, c in enumerate(kept)]
        rows = source.engine.load(schema, batches, kept, values)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{source.name} cannot be read as Parquet: {driver_message(str(error))}") from None
    return Part(source.name, rows.sql, {column: rows.ref(column.name) for column in kept})
