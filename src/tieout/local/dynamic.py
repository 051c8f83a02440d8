"""Loads a stream whose values had Python's types, and gives each column the type that all of its values have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from tieout.core.types import NUMBERS, TEXT, Column, Kind
from tieout.engines.base import Relation
from tieout.engines.duckdb.types import type_named
from tieout.engines.rows import as_kind, common_kind, is_mixed, kinds_in
from tieout.local.engine import LocalEngine
from tieout.local.infer_types import infer_types


def load_dynamic(batches: Iterable[pa.RecordBatch], columns: Sequence[Column], into: LocalEngine) -> Relation:
    schema = pa.schema((f"c{n}", pa.string()) for n in range(len(columns)))
    seen: list[set[Kind]] = [set() for _ in columns]

    def noting_kinds() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for kinds, field in zip(seen, batch.schema, strict=True):
                kinds.update(kinds_in(field))
            yield batch

    texts = into.load(schema, noting_kinds(), [Column(column.name, TEXT) for column in columns])
    columns = [
        _text_if_codes(column, texts, into) if column.type.kind in NUMBERS and Kind.TEXT in kinds else column
        for column, kinds in zip(columns, seen, strict=True)
    ]
    values = dict(_typed(texts.ref(column.name), column, kinds) for column, kinds in zip(columns, seen, strict=True))
    relation = texts.select(values)
    return infer_types(relation, [column for column in relation.columns if column.type.as_text], into)


def _text_if_codes(column: Column, texts: Relation, engine: LocalEngine) -> Column:
    """A UNION in SQLite has the declared type of its first part, though another may give text such as `007`."""
    is_code = texts.dialect.matches(texts.ref(column.name), r"[0+][0-9]+")
    has_codes = engine.execute(f"SELECT 1 FROM {texts.sql} t WHERE {is_code} LIMIT 1")
    return Column(column.name, TEXT) if has_codes else column


def _typed(text: str, column: Column, seen: set[Kind]) -> tuple[Column, str]:
    type = column.type
    if seen and (not type.native or type.kind is Kind.OTHER or (type.kind is Kind.BINARY and seen != {Kind.BINARY})):
        type = as_kind(type, common_kind(seen))
    if type.kind is Kind.TEXT:
        return Column(column.name, replace(type_named("VARCHAR"), mixed=is_mixed(seen))), text
    if type.kind is Kind.BINARY:
        return Column(column.name, type_named("BLOB")), f"unhex(substring({text}, 3))"
    if type.kind is Kind.INTERVAL and seen <= {Kind.INTERVAL}:
        return Column(column.name, type_named("INTERVAL")), f"CAST({text} AS INTERVAL)"
    return Column(column.name, replace(type, as_text=True)), text
