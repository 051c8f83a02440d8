"""A table's structure, from DuckDB's catalog."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tieout.core.types import Kind
from tieout.engines import structure
from tieout.engines.base import Query
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.types import type_named
from tieout.engines.structure import (
    UNLIMITED,
    Constraints,
    Counter,
    DeclaredColumn,
    DeclaredType,
    ForeignKey,
    TableStructure,
)

_SECOND_PLACES = {"s": 0, "ms": 3, "ns": 9}


def declared_type(written: str) -> DeclaredType:
    """DuckDB keeps no length for text."""
    type = type_named(written)
    if type.kind is Kind.ARRAY:
        return DeclaredType(type.native, Kind.ARRAY, item=declared_type(written.rpartition("[")[0]))
    if type.native == "enum":
        return structure.enum("enum", structure.quoted_members(written))
    if type.native == "bit":
        return structure.bit_string("bit", None)
    if type.native == "time with time zone":
        return DeclaredType(type.native, Kind.TIME, scale=6, has_zone=True)
    if type.kind in (Kind.TEXT, Kind.BINARY):
        return DeclaredType(type.native, type.kind, length=UNLIMITED)
    if type.kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME, Kind.INTERVAL):
        scale = _SECOND_PLACES.get(type.native.rpartition("_")[2], 6)
        return DeclaredType(type.native, type.kind, scale=scale, years=(1677, 2262) if scale == 9 else None)
    return structure.from_type(type)


def read_structure(query: Query, table: Sequence[str], *, types_only: bool) -> TableStructure:
    name = ".".join(map(DUCKDB.quote, table))
    described = query(f"DESCRIBE {name}")
    columns = {row[0]: DeclaredColumn(declared_type(row[1]), row[2] == "YES", row[4]) for row in described}
    schema = table[-2] if len(table) > 1 else "main"
    own = (
        f"database_name = current_database() AND lower(table_name) = lower({DUCKDB.text(table[-1])})"
        f" AND lower(schema_name) = lower({DUCKDB.text(schema)})"
    )
    definition = [] if types_only else query(f"SELECT sql FROM duckdb_tables() WHERE {own}")
    if not definition:
        return TableStructure(columns)
    for column, declared in columns.items():
        if called := re.fullmatch(r"nextval\('(.*)'\)", declared.default or ""):
            columns[column] = replace(declared, counter=_counter(query, called[1].replace("''", "'"), schema))
        elif declared.default and f"GENERATED ALWAYS AS({declared.default})" in definition[0][0]:
            columns[column] = replace(declared, is_generated=True)
    return TableStructure(columns, _constraints(query, own, list(columns)))


def _counter(query: Query, sequence: str, table_schema: str) -> Counter:
    schema, name = [table_schema, *sequence.replace('"', "").split(".")][-2:]
    # Its definition starts where it stands now.
    found = query(
        "SELECT regexp_extract(sql, ' START (-?[0-9]+)[A-Z ]*;$', 1), increment_by FROM duckdb_sequences()"
        f" WHERE database_name = current_database() AND lower(sequence_name) = lower({DUCKDB.text(name)})"
        f" ORDER BY lower(schema_name) <> lower({DUCKDB.text(schema)})"
    )
    return Counter(int(found[0][0]), found[0][1]) if found and found[0][0] else Counter(unreadable=sequence)


def _constraints(query: Query, own: str, names: Sequence[str]) -> Constraints:
    listed = query(
        f"SELECT constraint_type, constraint_column_names, referenced_table FROM duckdb_constraints() WHERE {own}"
    )
    indexes = query(f"SELECT CAST(expressions AS VARCHAR) FROM duckdb_indexes() WHERE is_unique AND {own}")
    unique = [structure.UniqueKey(columns) for kind, columns, _ in listed if kind == "UNIQUE"]
    for (keys,) in indexes:  # a list of SQL, in which some items are quoted
        unique.append(structure.UniqueKey(structure.columns_in(keys.replace("'", ""), names)))
    return Constraints(
        next((columns for kind, columns, _ in listed if kind == "PRIMARY KEY"), ()),
        unique,
        [ForeignKey(columns, parent) for kind, columns, parent in listed if kind == "FOREIGN KEY"],
    )
