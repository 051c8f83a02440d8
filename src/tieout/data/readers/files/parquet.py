"""Parquet files, read where they lie."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from tieout.core.errors import DataError, QueryError
from tieout.core.privacy import driver_message
from tieout.core.types import TEXT, Column, Kind, Type
from tieout.data.readers.files.source import Part, Source, path_literal
from tieout.sql.duckdb import DUCKDB

_WIDEST_DECIMAL = 38
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(sources: list[Source]) -> list[Part]:
    """A part for each set of files that have the same columns and types."""
    alike: defaultdict[tuple[Column, ...], list[tuple[Source, Path]]] = defaultdict(list)
    parts = []
    for source in sources:
        path = source.unpacked()
        columns, wide = _schema(source, path)
        if wide:
            parts.append(_with_partitions(_through_arrow(source, path, columns), [source]))
        else:
            alike[columns].append((source, path))
    for columns, files in alike.items():
        values = {column: DUCKDB.normal(f"#{number}", column.type) for number, column in enumerate(columns, 1)}
        part = Part(files[0][0].name, _scan([path for _, path in files]), values)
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


def _scan(paths: list[Path]) -> str:
    return f"read_parquet([{', '.join(map(path_literal, paths))}], hive_partitioning = false)"


def _schema(source: Source, path: Path) -> tuple[tuple[Column, ...], bool]:
    """The columns, and whether any is a decimal that DuckDB would read as a double."""
    try:
        described = source.engine.describe(f"FROM {_scan([path])}")
        tree = source.engine.execute(f"SELECT name, num_children, precision FROM parquet_schema({path_literal(path)})")
    except (QueryError, DataError) as error:
        reason = re.sub(r"^[A-Za-z ]+ Error: ", "", error.message)
        cut_off = "magic bytes" in reason or "too small" in reason
        said = "is not a Parquet file, or was cut off" if cut_off else f"cannot be read as Parquet: {reason}"
        raise DataError(f"{source.name} {said}") from None
    # DuckDB renames a column that differs from another only by letter case; the file's own tree does not.
    names, nested = [], 0
    for name, children, _ in tree[1:]:
        if not nested:
            names.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{source.name} has two columns named `{repeated}`")
    columns = tuple(Column(name or c.name, c.type) for name, c in zip(names, described, strict=True))
    return columns, any((precision or 0) > _WIDEST_DECIMAL for _, _, precision in tree)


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
