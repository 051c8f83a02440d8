"""The compared columns in DuckDB: each side's value after `normalize` and `map`, and its equality key."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.sides import Side
from tieout.core.errors import SuiteError
from tieout.core.types import NUMBERS, TEXT, Kind, Type
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import canonical_text
from tieout.equality.keys import equality_keys
from tieout.equality.macros import install_macros
from tieout.equality.operand import Family, Operand, family_of

UNLISTED = "\x01unlisted "  # before a code that `map` lacks, which must not equal itself in the target


@dataclass(frozen=True)
class ComparedColumn:
    index: int
    pair: ColumnPair
    family: Family
    stored: tuple[Type, Type]  # of the columns s{index} and t{index}
    values: tuple[Operand, Operand]  # after `normalize` and `map`
    sql: tuple[str, str]  # the equality keys
    type: str  # DuckDB's, of `sql`

    def ref(self, side: int) -> str:
        """What `sql` is called in a table that holds it."""
        raw = f"{'st'[side]}{self.index}"
        return raw if self.sql[side] == raw else f"{'ab'[side]}{self.index}"


def compared_columns(
    engine: DuckDB, pairs: Sequence[ColumnPair], sides: Sequence[Side], rows: Sequence[Relation]
) -> list[ComparedColumn]:
    return [_compared(engine, index, pair, sides, rows) for index, pair in enumerate(pairs)]


def _compared(
    engine: DuckDB, index: int, pair: ColumnPair, sides: Sequence[Side], rows: Sequence[Relation]
) -> ComparedColumn:
    stored = rows[0].columns[index].type, rows[1].columns[index].type
    source, target = (_operand(index, pair, sides, number, type) for number, type in enumerate(stored))
    if pair.codes:
        source = Operand(_mapped(engine, pair, source), TEXT, target.zone, is_padded=pair.is_padded)
    keys = equality_keys(engine, source, target, pair.read_as)
    first, second = keys.sql
    if keys.family is Family.BYTES and keys.type == "VARCHAR" and "empty_is_null" in pair.normalize:
        first, second = f"nullif({first}, '')", f"nullif({second}, '')"
    return ComparedColumn(index, pair, keys.family, stored, (source, target), (first, second), keys.type)


def _operand(index: int, pair: ColumnPair, sides: Sequence[Side], number: int, type: Type) -> Operand:
    side, sql = sides[number], f"{sides[number].prefix}{index}"
    format_side = sides[1 - number] if pair.uses_other_format == number else side

    def portable(wanted: Kind) -> str:
        # Under two different currency signs the values keep them, and so differ.
        if wanted in NUMBERS and len({each.dataset.currency(each.names[index]) for each in sides} - {""}) > 1:
            return sql
        return format_side.portable(index, wanted, value=sql)

    operand = Operand(
        sql,
        type,
        str(side.dataset.zone),
        portable,
        is_padded=pair.is_padded or bool(side.dataset.spec.layout),
        declared=side.declared(index),
    )
    is_as_read = "trim" not in pair.normalize and not (pair.source.sql or pair.target.sql)
    has_no_empty = side.dataset.blank_is_null and is_as_read and type.is_text
    return operand.normalized(pair.normalize - {"empty_is_null"} if has_no_empty else pair.normalize)


def _mapped(engine: DuckDB, pair: ColumnPair, source: Operand) -> str:
    assert pair.codes

    def literal(code: str | None) -> Operand:
        text = Operand("NULL::VARCHAR" if code is None else DUCKDB.text(code), TEXT).normalized(pair.normalize)
        return Operand(text.sql, TEXT, source.zone, is_padded=True)

    install_macros(engine)
    family = family_of(source.type, TEXT)
    own = canonical_text(family, source, literal(None))
    # The codes are read as the source's type, so `1` finds 1.00 and true.
    codes = ", ".join(canonical_text(family, literal(code), source) for code in pair.codes)
    results = ", ".join(literal(result).sql for result in pair.codes.values())
    _refuse_conflicting_codes(engine, pair, codes, results)
    position = f"list_position([{codes}], {own})"
    unlisted = f"{DUCKDB.text(UNLISTED)} || {source.printed}"
    return f"CASE WHEN {position} IS NULL THEN {unlisted} ELSE [{results}][{position}] END"


def _refuse_conflicting_codes(engine: DuckDB, pair: ColumnPair, codes: str, results: str) -> None:
    """Raise if two equal codes have different results: `a` and `A` if case is ignored, or `1` and `01`."""
    assert pair.codes
    ((read, given),) = engine.execute(f"SELECT [{codes}], [{results}]")
    first: dict[str | None, tuple[str | None, str | None]] = {}
    for typed, code, result in zip(pair.codes, read, given, strict=True):
        earlier, other = first.setdefault(code, (typed, result))
        if other != result:
            raise SuiteError(
                f"in `{pair.name}`, `{earlier}` and `{typed}` are one code, but `map` gives two results", pair.at
            )
