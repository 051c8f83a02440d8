"""The rows of all of a dataset's files as one relation, their columns matched by name."""

from collections import Counter
from collections.abc import Sequence

from tieout.core.errors import DataError
from tieout.core.types import MAX_COLUMNS, NUMBERS, TEXT, Column, Kind, Type
from tieout.data.database import Relation, select_list
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.files.source import Part
from tieout.sql.duckdb import DUCKDB


def unite(
    engine: DuckDB, parts: Sequence[Part], null_values: Sequence[str], notes: list[str]
) -> tuple[Relation, dict[str, list[str]]]:
    """All rows, and for each column that some files lack, those files."""
    # Letter case counts only for names that some file has in two cases.
    twins = {name for p in parts for name, n in Counter(c.name.casefold() for c in p.values).items() if n > 1}
    keyed = [
        {c.name if c.name.casefold() in twins else c.name.casefold(): (c, sql) for c, sql in part.values.items()}
        for part in parts
    ]
    columns = {}
    for key in dict.fromkeys(key for values in keyed for key in values):
        found = [values[key][0] for values in keyed if key in values]
        columns[key] = Column(found[0].name, _common([column.type for column in found]))
        if len(columns) > MAX_COLUMNS:
            raise DataError(f"{parts[0].name} has more columns than the limit of {MAX_COLUMNS:,}")
    selects = []
    lacking: dict[str, list[str]] = {}
    for part, values in zip(parts, keyed, strict=True):
        items = {
            column.name: _value(*values[key], column.type, null_values) if key in values else "NULL"
            for key, column in columns.items()
        }
        selects.append(f"SELECT {select_list(DUCKDB, items)} FROM {part.sql}")
        if part.values and (absent := [column.name for key, column in columns.items() if key not in values]):
            listed = ", ".join(f"`{name}`" for name in absent[:5]) + ", ..." * (len(absent) > 5)
            notes += [f"{file}: has no {listed}; read as NULL" for file in (part.name, *part.others)]
            for name in absent:
                lacking.setdefault(name, []).extend((part.name, *part.others))
    return Relation(engine, f"({_union(selects)})", tuple(columns.values())), lacking


def _union(selects: list[str]) -> str:
    """Nested by halves, as a chain of a thousand would be too deep for the parser."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL ({_union(selects[half:])})"


def _common(types: list[Type]) -> Type:
    """A type that holds every file's values. DuckDB's own choice would round some."""
    kinds = {type.kind for type in types}
    if len(set(types)) == 1:
        return types[0]
    if kinds == {Kind.INTEGER} and not any(type.as_text or type.native == "uhugeint" for type in types):
        return Type(Kind.INTEGER, "hugeint", 39, 0)
    if kinds <= NUMBERS:
        return Type(Kind.FLOAT if Kind.FLOAT in kinds else Kind.DECIMAL, as_text=True)
    if kinds <= {Kind.DATE, Kind.TIMESTAMP}:
        is_finer = any(type.as_text or type.native == "timestamp_ns" for type in types)
        return Type(Kind.TIMESTAMP, as_text=True) if is_finer else Type(Kind.TIMESTAMP, "timestamp")
    return Type(Kind.JSON, as_text=True) if kinds <= {Kind.JSON, Kind.ARRAY} else TEXT


def _value(column: Column, sql: str, wanted: Type, null_values: Sequence[str]) -> str:
    if column.type.kind is Kind.TEXT and null_values:
        return f"CASE WHEN {sql} NOT IN ({', '.join(map(DUCKDB.text, null_values))}) THEN {sql} END"
    if column.type == wanted:
        return sql
    return DUCKDB.printed(sql, column.type) if wanted.is_text else f"CAST({sql} AS {wanted.native})"
