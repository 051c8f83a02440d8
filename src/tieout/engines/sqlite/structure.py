"""A table's structure, from SQLite's catalog."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tieout.core.types import Kind
from tieout.engines import structure
from tieout.engines.base import Query, Row
from tieout.engines.sqlite.dialect import SQLiteDialect
from tieout.engines.sqlite.types import declared_type
from tieout.engines.structure import (
    Constraints,
    Counter,
    DeclaredColumn,
    DeclaredType,
    ForeignKey,
    TableStructure,
    UniqueKey,
)

_text = SQLiteDialect().text


def read_structure(query: Query, table: str, *, types_only: bool) -> TableStructure:
    name = _text(table)
    listed = query(f'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo({name}) ORDER BY pk')
    columns = {
        column: DeclaredColumn(_type(words), not (is_required or in_key), default, is_generated=hidden > 1)
        for column, words, is_required, default, in_key, hidden in listed
    }
    stored = f"SELECT sql FROM sqlite_master WHERE type = 'table' AND name = {name} COLLATE NOCASE"
    definition = [] if types_only else query(stored)
    if not definition:
        return TableStructure(columns)
    key = [(column, words) for column, words, _, _, in_key, _ in listed if in_key]
    if len(key) == 1 and key[0][1].lower() == "integer":  # it is the row's number, whether that was meant or not
        is_meant = re.search(r"(?i)\bautoincrement\b", definition[0][0])
        columns[key[0][0]] = replace(columns[key[0][0]], counter=Counter(is_implicit=not is_meant))
    unique = _unique_keys(query, name, list(columns))
    return TableStructure(columns, Constraints([column for column, _ in key], unique, _foreign_keys(query, name)))


def _type(words: str) -> DeclaredType | None:
    type = declared_type(words)
    if not type.native:
        return None
    declared = replace(structure.from_type(type), is_loose=True)
    return replace(declared, bits=None) if type.kind is Kind.FLOAT and "doub" not in type.native else declared


def _unique_keys(query: Query, table: str, names: Sequence[str]) -> list[UniqueKey]:
    keys = []
    for index, definition in query(
        f"SELECT i.name, m.sql FROM pragma_index_list({table}) i LEFT JOIN sqlite_master m USING (name)"
        " WHERE i.\"unique\" AND origin <> 'pk' ORDER BY seq DESC"
    ):
        columns = [name for (name,) in query(f"SELECT name FROM pragma_index_info({_text(index)}) ORDER BY seqno")]
        expressions, *condition = re.split(r"(?i)\bWHERE\b", (definition or "").partition("(")[2], maxsplit=1)
        keys.append(
            structure.unique_key(structure.columns_in(expressions, names) if None in columns else columns, *condition)
        )
    return keys


def _foreign_keys(query: Query, table: str) -> list[ForeignKey]:
    keys: defaultdict[Row, list[str]] = defaultdict(list)
    listed = f'SELECT "from", id, "table", on_delete FROM pragma_foreign_key_list({table}) ORDER BY id DESC, seq'
    for column, *key in query(listed):
        keys[tuple(key)].append(column)
    return [ForeignKey(columns, parent, action) for (_, parent, action), columns in keys.items()]
