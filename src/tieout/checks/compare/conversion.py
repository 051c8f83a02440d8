"""One side's value as the other side would have to store it, for the two to be equal."""

from dataclasses import dataclass, replace

from tieout.checks.compare.columns import ComparedColumn
from tieout.checks.compare.plain_text import plain_text, with_offset
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.structure import UNLIMITED, DeclaredType
from tieout.equality.canonical import canonical_text, in_utc
from tieout.equality.nested import as_json
from tieout.equality.operand import Family, Operand
from tieout.sql.expressions import FALSE, TRUE, any_of
from tieout.sql.script import Script

_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_ZERO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9:.]+)?"
_UUID_GROUPS = r"'^(.{8})(.{4})(.{4})(.{4})(.{12})$', '\1-\2-\3-\4-\5'"


@dataclass(frozen=True)
class Conversion:
    """DuckDB SQL, which needs the macros."""

    text: str  # in the form of `plain_text`; NULL stays NULL
    fits: str = TRUE  # whether the other side's type can hold it. It speaks of the text as `{}`


def converted(column: ComparedColumn, side: int, wanted: Type, script: Script) -> Conversion:
    """`wanted` is the type of the other side's column, and `script` that of its database."""
    value, other = column.values[side], column.values[1 - side]
    own = plain_text(f"{'st'[side]}{column.index}", column.stored[side])
    if column.pair.codes:
        own = _mapped(column, value)
        value = Operand(own, TEXT, value.zone, is_padded=value.is_padded)
    if wanted.kind is Kind.TEXT or column.family is Family.TEXT:
        return Conversion(_as_text(column, side, own))
    conversion = _typed(column.family, value, other, wanted, script)
    if script.is_loose:
        fits = conversion.fits.replace("{}", conversion.text)
        return Conversion(f"CASE WHEN {fits} OR {conversion.text} IS NULL THEN {conversion.text} ELSE {own} END")
    return conversion


def is_kept(column: ComparedColumn, text: str, type: Type, declared: DeclaredType | None) -> str:
    """Whether the target stores a converted source value as it is. It would round, cut or pad some without a word."""
    source = column.stored[0]
    if type.kind in (Kind.INTEGER, Kind.DECIMAL) and type.scale is not None:
        return f"(tieout_places({text}) <= {type.scale})"
    if type.kind is Kind.FLOAT and (source.kind is not Kind.FLOAT or (type.single and not source.single)):
        stored = plain_text(f"TRY_CAST({text} AS {'FLOAT' if type.single else 'DOUBLE'})", replace(type, as_text=False))
        return f"coalesce({stored} = tieout_number({text}), true)"
    if declared is None or column.pair.read_as or column.pair.normalize & {"trim", "case"}:
        return TRUE
    if type.kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME) and declared.scale is not None:
        return rf"(length(regexp_extract({text}, ':\d\d\.(\d*[1-9])', 1)) <= {declared.scale})"
    if type.native == "enum" and declared.members:
        return f"({text} IN ({', '.join(map(DUCKDB.text, declared.members))}))"
    if type.native == "varchar" and declared.length not in (None, UNLIMITED) and not column.values[0].is_padded:
        return f"(length({text}) <= {declared.length})"
    return TRUE


def _mapped(column: ComparedColumn, mapped: Operand) -> str:
    """The target's code as `map` has it, before `normalize`."""
    assert column.pair.codes
    results = [DUCKDB.text(result) for result in dict.fromkeys(column.pair.codes.values()) if result is not None]
    branches = "".join(
        f" WHEN {Operand(result, TEXT).normalized(column.pair.normalize).sql} THEN {result}" for result in results
    )
    return f"CASE {mapped.sql}{branches} END" if branches else "NULL::VARCHAR"


def _as_text(column: ComparedColumn, side: int, own: str) -> str:
    pair, value, other = column.pair, column.values[side], column.values[1 - side]
    if column.family is Family.MOMENT and not value.type.is_text and in_utc(value, other):
        return with_offset(canonical_text(Family.MOMENT, value, other))
    if pair.read_as and pair.uses_other_format != 1 - side and value.text(pair.read_as) != value.printed:
        return f"coalesce({value.text(pair.read_as)}, {own})"
    return own


def _typed(family: Family, value: Operand, other: Operand, wanted: Type, script: Script) -> Conversion:
    if family is Family.JSON and wanted.kind in (Kind.JSON, Kind.ARRAY):
        is_json = value.type.kind is Kind.JSON or wanted.kind is value.type.kind
        text = value.printed if is_json else as_json(value.printed, wanted, value, other)
        return Conversion(text, "json_valid({})")
    if family is Family.JSON:  # JSON opposite a number
        return Conversion(value.printed, DUCKDB.matches("{}", _NUMBER))
    if wanted.kind is value.type.kind is Kind.INTERVAL:
        return Conversion(value.printed)
    text = canonical_text(family, value, other)
    if wanted.kind in NUMBERS:
        special = "{} IN ('NaN', 'Infinity', '-Infinity')" if script.has_nan else FALSE
        return Conversion(
            text, any_of(DUCKDB.matches("{}", _NUMBER), special if wanted.kind != Kind.INTEGER else FALSE)
        )
    if wanted.kind is Kind.BOOLEAN:
        return Conversion(text, "{} IN ('0', '1')")
    if wanted.kind in MOMENTS:
        return _moment(text, value, other, wanted, script)
    if wanted.kind is Kind.BINARY:
        return Conversion(f"'0x' || {text}", DUCKDB.matches("{}", "0x[0-9a-f]*"))
    if wanted.kind is Kind.UUID:
        return Conversion(f"regexp_replace({text}, {_UUID_GROUPS})", "TRY_CAST({} AS UUID) IS NOT NULL")
    return Conversion(text, "tieout_duration({}) IS NOT NULL")


def _moment(text: str, value: Operand, other: Operand, wanted: Type, script: Script) -> Conversion:
    fits = any_of(
        "TRY_CAST({} AS TIMESTAMP) IS NOT NULL", DUCKDB.matches("{}", _ZERO_DATE) if script.has_zero_dates else FALSE
    )
    if wanted.kind is Kind.INSTANT:
        return Conversion(with_offset(text), fits)
    if in_utc(value, other) and other.zone != "UTC":
        text = f"coalesce(tieout_wall(TRY_CAST({text} AS TIMESTAMP), {DUCKDB.text(other.zone)})::VARCHAR, {text})"
    if wanted.kind is Kind.DATE:
        return Conversion(f"replace({text}, ' 00:00:00', '')", f"({fits} AND NOT contains({{}}, ':'))")
    return Conversion(text, fits)
