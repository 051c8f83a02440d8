"""Parquet files, read where they lie."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from tieout.core.errors import DataError, QueryError
from tieout.core.types import TEXT, Column, Kind, Type
from tieout.engines.duckdb.connection import DuckDB, opaque, type_named
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.parquet_pages import CHUNKS, Chunk, check_pages, damaged
from tieout.files.source import Part, Source, path_literal

_COLUMNS_AT_ONCE = 32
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
    table: str | None = None  # Arrow's copy, if DuckDB cannot read the file
    has_checksums: bool = False


def read_parquet(sources: list[Source]) -> list[Part]:
    """A part for each set of files that have the same columns and types."""
    alike: defaultdict[_Layout, list[tuple[Source, Path]]] = defaultdict(list)
    for source in sources:
        path = source.unpacked()
        alike[_layout(source, path)].append((source, path))
    parts = []
    for layout, files in alike.items():
        first, *others = (source.name for source, _ in files)
        sql = layout.table or _scan([path for _, path in files], layout.int96_as)
        part = Part(first, sql, dict(zip(layout.columns, layout.values, strict=True)), others=tuple(others))
        if not layout.table and not layout.has_checksums:
            names = [column.name for column in source.engine.describe(f"FROM {sql}")]
            part = replace(part, decode_rest=partial(_decode_rest, files, dict(enumerate(names, 1))))
        parts.append(_with_partitions(part, [source for source, _ in files]))
    return parts


def _decode_rest(
    files: list[tuple[Source, Path]], unproven: dict[int, str], engine: DuckDB, read: Collection[str]
) -> None:
    """Without checksums, damage within a page shows only when it is decoded. Each column is decoded once a run."""

    def decode(paths: list[Path], numbers: Iterable[int]) -> None:
        counts = ", ".join(f"count({opaque(f'#{number}')})" for number in numbers)
        engine.execute(f"SELECT {counts} FROM {_scan(paths)}")

    left = [number for number, name in list(unproven.items()) if name not in read]
    for start in range(0, len(left), _COLUMNS_AT_ONCE):
        numbers = left[start : start + _COLUMNS_AT_ONCE]
        try:
            decode([path for _, path in files], numbers)
        except QueryError:
            for source, path in files:
                try:
                    decode([path], numbers)
                except QueryError as error:
                    raise damaged(source, re.sub(r"^[A-Za-z ]+ Error: ", "", error.message)) from None
            raise
        for number in numbers:
            unproven.pop(number, None)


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
        tree = execute(f"SELECT name, num_children, precision, type, repetition_type FROM parquet_schema({file})")[1:]
        remarks = dict(execute(f"SELECT key, value FROM parquet_kv_metadata({file})"))
        chunks = list(map(Chunk._make, execute(CHUNKS.format(file))))
        described = source.engine.describe(f"FROM {_scan([path])}")
    except (QueryError, DataError) as error:
        if "magic bytes" in error.message or "too small" in error.message:
            raise DataError(f"{source.name} is not a Parquet file, or was cut off") from None
        return _by_arrow(source, path, {})
    has_lists = any(repetition == "REPEATED" for *_, repetition in tree)
    has_checksums = check_pages(source, path, chunks, has_lists=has_lists)
    # DuckDB renames a column that differs from another only by letter case; the file's own tree does not.
    names: list[str] = []
    int96, nested = [], 0
    for name, children, _, stored, _ in tree:
        names += [] if nested else [name]
        if stored == "INT96" and b"org.apache.spark.version" not in remarks:  # Spark has no nanoseconds
            int96.append(len(names) - 1)
        nested = max(nested - 1, 0) + (children or 0)
    _refuse_repeated(source, names)
    columns = tuple(Column(name or c.name, c.type) for name, c in zip(names, described, strict=True))
    layout = _with_durations(_Layout(columns, _values(columns), has_checksums=has_checksums), remarks)
    if (
        layout is None
        or any(chunk.needs_arrow for chunk in chunks)
        or any((precision or 0) > _WIDEST_DECIMAL for _, _, precision, _, _ in tree)  # DuckDB reads them as doubles
        or any(columns[index].type.kind is not Kind.TIMESTAMP for index in int96)  # nested, where it drops nanoseconds
    ):
        return _by_arrow(source, path, remarks)
    return _with_index(_with_nanoseconds(source, path, layout, int96) if int96 else layout, remarks)


def _by_arrow(source: Source, path: Path, remarks: dict[bytes, bytes]) -> _Layout:
    from tieout.files.parquet_arrow import copy_by_arrow

    table, columns = copy_by_arrow(source, path)
    _refuse_repeated(source, [column.name for column in columns])
    return _with_index(_Layout(tuple(columns), _values(columns), table=table), remarks)


def _values(columns: Iterable[Column]) -> tuple[str, ...]:
    return tuple(DUCKDB.normal(opaque(f"#{number}"), column.type) for number, column in enumerate(columns, 1))


def _refuse_repeated(source: Source, names: list[str]) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{source.name} has two columns named `{repeated}`")


def _with_index(layout: _Layout, remarks: dict[bytes, bytes]) -> _Layout:
    """As in a dataframe, a named index is data and an unnamed one is not. Of a range, pandas stores only its ends."""
    if b"pandas" not in remarks:
        return layout
    row_number = "rowid" if layout.table else "file_row_number"
    values = dict(zip(layout.columns, layout.values, strict=True))
    values = {c: value for c, value in values.items() if not re.fullmatch(r"__index_level_\d+__", c.name)} or values
    with suppress(ValueError, LookupError, TypeError):  # the remark is not pandas's, and the file is whole without it
        for index in json.loads(remarks[b"pandas"])["index_columns"]:
            if isinstance(index, dict) and index["name"] not in (None, *(column.name for column in values)):
                counted = f"({int(index['start'])} + {int(index['step'])} * {row_number})"
                values[Column(str(index["name"]), type_named("bigint"))] = counted
    return replace(layout, columns=tuple(values), values=tuple(values.values()))


def _with_durations(layout: _Layout, remarks: dict[bytes, bytes]) -> _Layout | None:
    """Parquet has no durations. pandas and Polars write integers, and their unit in a schema of Arrow's.

    Return None if a duration is nested.
    """
    try:
        encoded = remarks.get(b"ARROW:schema", b"")
        if _ARROW_DURATION not in (schema := base64.b64decode(encoded)):  # which spares most runs the import
            return layout
        import pyarrow as pa

        types = pa.ipc.read_schema(pa.py_buffer(schema)).types
    except (ValueError, OSError):  # the remark is not Arrow's, and the file is whole without it
        return layout
    changes = {}
    for index, (column, type) in enumerate(zip(layout.columns, types, strict=False)):
        type = type.value_type if pa.types.is_dictionary(type) else type
        if pa.types.is_duration(type) and column.type.kind is Kind.INTEGER:
            too_fine = DUCKDB.text(f"column `{column.name}` has durations finer than a microsecond; round them")
            changes[index] = type_named("interval"), _DURATIONS[type.unit].format(layout.values[index], too_fine)
        elif "duration[" in str(type):
            return None
    return _changed(layout, changes)


def _with_nanoseconds(source: Source, path: Path, layout: _Layout, int96: list[int]) -> _Layout:
    """Hive's and Impala's timestamps have more digits than one type of DuckDB, and more years than the other."""
    finer = " OR ".join(f"epoch_ns(({layout.values[index]}).time) % 1000 <> 0" for index in int96)
    if not source.engine.execute(f"SELECT 1 FROM {_scan([path], 'struct')} WHERE {finer} LIMIT 1"):
        return layout
    text = Type(Kind.TIMESTAMP, as_text=True)
    changes = {index: (text, "({0}).date || ' ' || ({0}).time".format(layout.values[index])) for index in int96}
    return replace(_changed(layout, changes), int96_as="struct")


def _changed(layout: _Layout, changes: dict[int, tuple[Type, str]]) -> _Layout:
    columns, values = list(layout.columns), list(layout.values)
    for index, (type, value) in changes.items():
        columns[index], values[index] = Column(columns[index].name, type), value
    return replace(layout, columns=tuple(columns), values=tuple(values))
