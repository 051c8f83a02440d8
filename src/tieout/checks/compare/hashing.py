"""Hashes of rows and keys. They only choose which rows get a close look."""

import re
from collections.abc import Sequence

from tieout.checks.compare.columns import Form
from tieout.core.types import Kind
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import in_utc
from tieout.equality.operand import Family

_SAMPLE = 2000
_SHORT = {"boolean", "tinyint", "smallint", "integer", "date"}  # they print in fewer than two words of the hash
_READ_BACK = {Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP, Kind.TIME, Kind.UUID}


def hashable(sql: str, type: str) -> str:
    """Arguments for `hash` that make up for its two weak spots."""
    digits = int(type[8:].partition(",")[0]) if type.startswith("DECIMAL") else 0
    if digits > 18 or type in ("HUGEINT", "UHUGEINT", "UUID"):  # both halves are hashed alike, so 2^64 passes for 1
        sql, type = DUCKDB.cast(sql, "VARCHAR"), "VARCHAR"
    # Text is taken eight bytes at a time, and changes to the last byte of two such words cancel once in 256.
    # Moved by half a word, they do not.
    moved = {"VARCHAR": f"concat('....', {sql})", "BLOB": f"'....'::BLOB || {sql}"}
    return f"{sql}, {moved[type]}" if type in moved else sql


def row_hashes(engine: DuckDB, rows: Sequence[Relation], forms: Sequence[Form]) -> list[str]:
    """For each side. Rows with one hash are equal; rows that are equal nearly always have one hash."""
    printing = _spelt_as_printed(engine, rows, forms)
    columns = [_as_printed(form) if form.index in printing else _as_values(form) for form in forms]
    return [f"hash({', '.join(column[side] for column in columns)})" for side in (0, 1)]


def own_value(key: Form, side: int) -> tuple[str, str]:
    """SQL that tells one side's keys apart, and its type. An integer need not be spelt out for that."""
    value = key.values[side]
    is_integer = value.type.kind is Kind.INTEGER and not value.type.as_text
    return (value.sql, value.type.native.upper()) if is_integer else (key.sql[side], key.type)


def key_hash(keys: Sequence[Form], side: int) -> str:
    return f"hash({', '.join(hashable(*own_value(key, side)) for key in keys)})"


def bucket_hashes(keys: Sequence[Form]) -> list[str]:
    """For each side. Keys that are equal always have one hash; others may."""

    def column(key: Form, side: int) -> str:
        typed = _typed_side(key)
        if typed is None or key.values[typed].type.kind is not Kind.INTEGER or key.values[typed].is_boolean:
            return _as_values(key)[side]
        return f"TRY_CAST({key.values[side].sql} AS DOUBLE)"

    return [f"hash({', '.join(column(key, side) for key in keys)})" for side in (0, 1)]


def _as_values(form: Form) -> list[str]:
    return [hashable(sql, form.type) for sql in form.sql]


def _as_printed(form: Form) -> list[str]:
    # Identical JSON is equal, and so is text that is its typed partner's own printing. Neither needs parsing.
    is_short = any(type.native in _SHORT for type in form.stored)
    return [value.printed if is_short else hashable(value.printed, "VARCHAR") for value in form.values]


def _typed_side(form: Form) -> int | None:
    """If one side is text in the portable spelling and the other is typed, the latter."""
    for side, (typed, text) in enumerate((form.values, form.values[::-1])):
        is_pair = text.type.kind is Kind.TEXT and typed.type.kind in _READ_BACK and not typed.type.as_text
        if is_pair and text.text(typed.type.kind) == text.sql:
            return None if form.family is Family.MOMENT and in_utc(typed, text) else side
    return None


def _is_read_alike(form: Form) -> bool:
    """Whether both sides are parsed by the same SQL, so that identical text is equal."""
    is_parsed = form.family is Family.JSON or (form.family is not Family.TEXT and form.pair.read_as is not None)
    mirrored = re.sub(rf"\bs{form.index}\b", f"t{form.index}", form.sql[0])
    return is_parsed and form.stored[0] == form.stored[1] and mirrored == form.sql[1]


def _spelt_as_printed(engine: DuckDB, rows: Sequence[Relation], forms: Sequence[Form]) -> set[int]:
    """The pairs whose text starts out just as their other side would print it. A wrong guess costs only time."""
    found = {form.index for form in forms if _is_read_alike(form)}
    for side, relation in enumerate(rows):
        tests = {}
        for form in forms:
            if _typed_side(form) == 1 - side:
                text, type = form.values[side].sql, form.values[1 - side].type.native
                tests[form.index] = f"bool_and(TRY_CAST({text} AS {type})::VARCHAR IS NOT DISTINCT FROM {text})"
        if tests:
            (answers,) = engine.execute(
                f"SELECT {', '.join(tests.values())} FROM (FROM {relation.sql} LIMIT {_SAMPLE})"
            )
            found |= {index for index, holds in zip(tests, answers, strict=True) if holds}
    return found
