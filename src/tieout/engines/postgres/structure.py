"""A table's structure, from PostgreSQL's catalog."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tieout.core.types import Kind
from tieout.engines import structure
from tieout.engines.base import Query, Row
from tieout.engines.postgres.dialect import POSTGRES
from tieout.engines.postgres.types import column_type
from tieout.engines.structure import (
    UNLIMITED,
    Constraints,
    Counter,
    DeclaredColumn,
    DeclaredType,
    ForeignKey,
    TableStructure,
)

# Each column's type, then what that is made of: a domain's base, or an array's item.
_TYPES = """
WITH RECURSIVE t (name, depth, type, modifier) AS (
    SELECT attname, 0, atttypid, atttypmod FROM pg_attribute WHERE attrelid = {table} AND attnum > 0
    UNION ALL
    SELECT name, depth + 1, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
        CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END
    FROM t JOIN pg_type y ON y.oid = type WHERE typtype = 'd' OR typcategory = 'A'
)
SELECT name, typname, CAST(typcategory AS text), modifier, format_type(type, modifier),
    ARRAY(SELECT CAST(enumlabel AS text) FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder)
FROM t JOIN pg_type y ON y.oid = type WHERE typtype <> 'd' ORDER BY depth
"""
_COLUMNS = """
SELECT attname, attnotnull OR typnotnull, coalesce(pg_get_expr(adbin, adrelid), typdefault),
    to_jsonb(a) ->> 'attgenerated' <> '',
    CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(CAST(CAST(attrelid AS regclass) AS text), attname) END
FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid JOIN pg_class c ON c.oid = attrelid
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = {table} AND attnum > 0 AND relkind IN ('r', 'p')
"""
_UNIQUE = """
SELECT indisprimary, pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid), ARRAY(
    SELECT CAST(attname AS text) FROM unnest(indkey) WITH ORDINALITY k (number, place)
    JOIN pg_attribute ON attrelid = indrelid AND attnum = number WHERE place <= indnkeyatts ORDER BY place
)
FROM pg_index WHERE indrelid = {table} AND indisunique AND indisvalid ORDER BY indexrelid
"""
# A key to a partitioned table is repeated for each of its partitions.
_FOREIGN = """
SELECT ARRAY(
    SELECT CAST(attname AS text) FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)
    ORDER BY array_position(conkey, attnum)
), relname, CAST(confdeltype AS text), convalidated
FROM pg_constraint k JOIN pg_class c ON c.oid = confrelid
WHERE contype = 'f' AND conrelid = {table} AND NOT (relispartition AND conparentid <> 0) ORDER BY k.oid
"""
_ON_DELETE = {"c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
_CHARSETS = {"UTF8": structure.UNICODE, "SQL_ASCII": None, "WIN1252": "latin1"}  # SQL_ASCII takes any bytes


def read_structure(query: Query, name: str, encoding: str, *, types_only: bool) -> TableStructure:
    table = f"to_regclass({POSTGRES.text(name)})"
    layers: defaultdict[str, list[Row]] = defaultdict(list)
    for column, *layer in query(_TYPES.format(table=table)):
        layers[column].append(tuple(layer))
    charset = _CHARSETS.get(encoding, encoding.lower())
    columns = {column: DeclaredColumn(_type(each, charset)) for column, each in layers.items()}
    declared = [] if types_only else query(_COLUMNS.format(table=table))
    if not declared:
        return TableStructure(columns)
    for column, is_required, default, is_generated, sequence in declared:
        if called := re.fullmatch(r"nextval\(+'(.*)'(?:::text\))?::regclass\)", default or ""):
            sequence = called[1].replace("''", "'")
        counter = _counter(query, sequence) if sequence else None
        columns[column] = DeclaredColumn(columns[column].type, not is_required, default, counter, bool(is_generated))
    return TableStructure(columns, _constraints(query, table, list(columns)))


def _type(layers: Sequence[Row], charset: str | None) -> DeclaredType:
    name, category, modifier, written, members = layers[0]
    type = column_type(name, category, modifier)
    numbers = structure.arguments(written)
    if category == "E":
        return structure.enum(f"enum {written}", members)
    if category == "A":
        return DeclaredType(written, Kind.ARRAY, item=_type(layers[1:], charset) if layers[1:] else None)
    if name in ("bit", "varbit"):
        return structure.bit_string(written, numbers[0] if numbers else None)
    if name == "numeric" and not numbers:
        return structure.decimal(written, None)
    if name == "money":
        return structure.decimal(written, 18, 2)
    if name in ("text", "varchar", "bpchar", "citext"):
        return DeclaredType(written, Kind.TEXT, length=numbers[0] if numbers else UNLIMITED, charset=charset)
    if name == "bytea":
        return DeclaredType(written, Kind.BINARY, length=UNLIMITED)
    if name in ("timestamp", "timestamptz", "time", "timetz", "interval"):
        kind = Kind.TIME if name == "timetz" else type.kind
        return DeclaredType(written, kind, scale=numbers[0] if numbers else 6, has_zone=name == "timetz")
    return structure.from_type(type, written)


def _counter(query: Query, sequence: str) -> Counter:
    found = query(
        "SELECT CAST(CAST(seqrelid AS regclass) AS text), seqincrement, has_sequence_privilege(seqrelid, 'SELECT'),"
        " CASE WHEN has_sequence_privilege(seqrelid, 'USAGE') THEN pg_sequence_last_value(seqrelid) END"
        f" FROM pg_sequence WHERE seqrelid = to_regclass({POSTGRES.text(sequence)})"
    )
    if not found:
        return Counter(unreadable=sequence)
    name, step, may_select, given = found[0]
    if not may_select:  # USAGE shows the last value only once one has been given
        return Counter(unreadable=sequence) if given is None else Counter(given + step, step)
    ((last, is_called),) = query(f"SELECT last_value, is_called FROM {name}")
    return Counter(last + step if is_called else last, step)


def _constraints(query: Query, table: str, names: Sequence[str]) -> Constraints:
    primary_key, unique = [], []
    for is_primary, expressions, condition, columns in query(_UNIQUE.format(table=table)):
        if is_primary:
            primary_key = columns
        else:
            unique.append(structure.unique_key([*columns, *structure.columns_in(expressions or "", names)], condition))
    foreign_keys = [
        ForeignKey(columns, parent, _ON_DELETE.get(action, ""), is_valid)
        for columns, parent, action, is_valid in query(_FOREIGN.format(table=table))
    ]
    return Constraints(primary_key, unique, foreign_keys)
