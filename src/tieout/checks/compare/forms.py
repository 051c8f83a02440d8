"""What equal means. Each pair gets SQL for either side, of one DuckDB type, that is equal just where the values are.

Where no type holds both sides, that is text in the one spelling of `spelling`. What cannot be read stays as it
is, and so differs from every value that can.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from tieout.checks.compare.column_mapping import Pair
from tieout.checks.compare.sides import Side
from tieout.core.errors import SuiteError
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind, Type
from tieout.core.units import CODE
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.casts import safe_cast

UNLISTED = "\x01unlisted "  # before a code that `map` lacks, which must not equal itself in the target
WHITESPACE = " \t\n\r\v\f\u0085\u00a0\u2007\u202f\u3000"
ADDRESSES = frozenset({"inet", "cidr"})
_TIME_FIELDS = re.compile(r'(?:\(|, )"?([^"(),]+?)"? timestamp')  # of a struct
_BARE_ITEMS = re.compile(
    r"[a-z]*int(?!erval)|numeric|decimal|float|double|bool"
)  # arrays whose items JSON does not quote


class Family(Enum):
    TEXT = auto()
    NUMBER = auto()
    MOMENT = auto()
    DURATION = auto()
    BYTES = auto()
    JSON = auto()


_FAMILIES = {
    **dict.fromkeys((*NUMBERS, Kind.BOOLEAN), Family.NUMBER),
    **dict.fromkeys(MOMENTS, Family.MOMENT),
    **dict.fromkeys((Kind.TIME, Kind.INTERVAL), Family.DURATION),
    **dict.fromkeys((Kind.BINARY, Kind.UUID), Family.BYTES),
    **dict.fromkeys((Kind.JSON, Kind.ARRAY), Family.JSON),
}


def is_code(text: str) -> str:
    # The first test spares most numbers the second.
    return f"CASE WHEN {text} < '1' THEN {DUCKDB.matches(text, f' *(?:{CODE}) *')} ELSE false END"


def family_of(first: Type, second: Type) -> Family:
    """Text is read as its partner's type. Types that have nothing in common are compared as they print."""
    families = {_FAMILIES.get(type.kind, Family.TEXT) for type in (first, second) if type.kind is not Kind.TEXT}
    if families == {Family.JSON, Family.NUMBER}:
        return Family.JSON
    return families.pop() if len(families) == 1 else Family.TEXT


@dataclass(frozen=True)
class Value:
    sql: str
    type: Type
    zone: str
    portable: Callable[[Kind], str] | None = None  # for text that a file spells in its own way
    is_padded: bool = False  # text such as 007 is a number, and no code
    declared: str = ""  # see `Side.declared`

    @property
    def is_flag(self) -> bool:
        """Whether it is a boolean. MySQL stores those as integers."""
        return self.type.kind is Kind.BOOLEAN or self.declared == "tinyint(1)"

    @property
    def to_text(self) -> str:
        return DUCKDB.to_text(self.sql, self.type)

    def text(self, wanted: Kind) -> str:
        return self.portable(wanted) if self.portable and self.type.is_text else self.to_text


@dataclass(frozen=True)
class Form:
    index: int
    pair: Pair
    family: Family
    stored: tuple[Type, Type]  # of the columns s{index} and t{index}
    values: tuple[Value, Value]  # after `normalize` and `map`
    sql: tuple[str, str]
    type: str  # DuckDB's, of `sql`

    def column(self, side: int) -> str:
        """What `sql` is called in a table that holds it."""
        raw = f"{'st'[side]}{self.index}"
        return raw if self.sql[side] == raw else f"{'ab'[side]}{self.index}"


def forms_of(engine: DuckDB, pairs: Sequence[Pair], sides: Sequence[Side], rows: Sequence[Relation]) -> list[Form]:
    return [_form(engine, index, pair, sides, rows) for index, pair in enumerate(pairs)]


def _form(engine: DuckDB, index: int, pair: Pair, sides: Sequence[Side], rows: Sequence[Relation]) -> Form:
    stored = rows[0].columns[index].type, rows[1].columns[index].type
    source, target = (_value(index, pair, sides, number, type) for number, type in enumerate(stored))
    if pair.codes:
        source = Value(_mapped(engine, pair, source), TEXT, target.zone, is_padded=pair.is_padded)
    family = family_of(source.type, target.type)
    if pair.read_as and source.type.kind is target.type.kind is Kind.TEXT:
        family = _FAMILIES[pair.read_as]
        type, first, second = "VARCHAR", read_as(pair.read_as, source, target), read_as(pair.read_as, target, source)
    else:
        type, first, second = _typed(family, source, target) or (
            "VARCHAR",
            spelt(family, source, target),
            spelt(family, target, source),
        )
    if family is Family.BYTES and type == "VARCHAR" and "empty_is_null" in pair.normalize:
        first, second = f"nullif({first}, '')", f"nullif({second}, '')"
    return Form(index, pair, family, stored, (source, target), (first, second), type)


def _value(index: int, pair: Pair, sides: Sequence[Side], number: int, type: Type) -> Value:
    side, sql = sides[number], f"{sides[number].prefix}{index}"
    speller = sides[1 - number] if pair.borrower == number else side
    return replace(
        _normalized(pair, sql, type, side, partial(speller.portable, index, value=sql)),
        is_padded=pair.is_padded or bool(side.dataset.spec.layout),
        declared=side.declared(index),
    )


def _normalized(pair: Pair, sql: str, type: Type, side: Side, portable: Callable[[Kind], str]) -> Value:
    zone = str(side.dataset.zone)
    if type.kind is Kind.BINARY and not type.as_text and "empty_is_null" in pair.normalize:
        return Value(f"nullif({sql}, ''::BLOB)", type, zone)
    if not type.is_text:
        return Value(sql, type, zone)
    has_no_empty = (
        side.dataset.blank_is_null and "trim" not in pair.normalize and not (pair.source.sql or pair.target.sql)
    )
    steps = pair.normalize - {"empty_is_null"} if has_no_empty else pair.normalize
    # Letter case is left to the grammar of whatever the text is read as.
    return Value(_tidied(sql, steps), type, zone, lambda wanted: _tidied(portable(wanted), steps - {"case"}))


def _tidied(text: str, normalize: frozenset[str]) -> str:
    if "trim" in normalize:
        text = f"trim({text}, {DUCKDB.text(WHITESPACE)})"
    if "case" in normalize:
        text = DUCKDB.casefold(text)
    return f"nullif({text}, '')" if "empty_is_null" in normalize else text


def _mapped(engine: DuckDB, pair: Pair, source: Value) -> str:
    assert pair.codes

    def literal(code: str | None) -> Value:
        text = _tidied("NULL::VARCHAR" if code is None else DUCKDB.text(code), pair.normalize)
        return Value(text, TEXT, source.zone, is_padded=True)

    family = family_of(source.type, TEXT)
    own = spelt(family, source, literal(None))
    # The codes are read as the source's type, so `1` finds 1.00 and true.
    codes = ", ".join(spelt(family, literal(code), source) for code in pair.codes)
    results = ", ".join(literal(result).sql for result in pair.codes.values())
    _refuse_twins(engine, pair, codes, results)
    position = f"list_position([{codes}], {own})"
    unlisted = f"{DUCKDB.text(UNLISTED)} || {source.to_text}"
    return f"CASE WHEN {position} IS NULL THEN {unlisted} ELSE [{results}][{position}] END"


def _refuse_twins(engine: DuckDB, pair: Pair, codes: str, results: str) -> None:
    """Of `a` and `A` where case does not count, or `1` and `01` opposite numbers, only the first would be heeded."""
    assert pair.codes
    ((read, given),) = engine.execute(f"SELECT [{codes}], [{results}]")
    first: dict[str | None, tuple[str | None, str | None]] = {}
    for typed, code, result in zip(pair.codes, read, given, strict=True):
        twin, other = first.setdefault(code, (typed, result))
        if other != result:
            raise SuiteError(f"in `{pair.name}`, `{twin}` and `{typed}` are one code, but `map` parts them", pair.at)


def _typed(family: Family, source: Value, target: Value) -> tuple[str, str, str] | None:
    """A type that holds both sides exactly, and each side in it."""
    first, second = source.type, target.type
    if first.is_text or second.is_text:
        return None
    if family is Family.MOMENT and not any(type.native.endswith("ns") for type in (first, second)):
        if first.kind is second.kind and not in_utc(source, target):
            native = first.native if first == second else "timestamp"
            return native.upper(), _cast(source, native), _cast(target, native)
        return "TIMESTAMP", _timestamp(source, target), _timestamp(target, source)
    if first == second and family is not Family.TEXT and family is not Family.JSON:
        is_plain = first.kind is not Kind.INTERVAL and not (first.kind is Kind.TIMESTAMP and in_utc(source, target))
        return (first.native.upper(), source.sql, target.sql) if is_plain else None
    if family is Family.NUMBER and (type := _number_type(first, second)):
        return type.upper(), _number(source, type), _number(target, type)
    return None


def _cast(value: Value, native: str) -> str:
    return value.sql if value.type.native == native else DUCKDB.cast(value.sql, native.upper())


def _number_type(first: Type, second: Type) -> str | None:
    exact = [type for type in (first, second) if type.kind is not Kind.FLOAT]
    places = max((type.scale or 0 for type in exact), default=0)
    digits = max(((type.precision or 1) - (type.scale or 0) for type in exact), default=0) + places
    if len(exact) < 2:
        return "double" if digits <= 15 else None  # up to there, a decimal is what its nearest double prints as
    if all(type.kind is not Kind.DECIMAL and type.native not in ("ubigint", "hugeint", "uhugeint") for type in exact):
        return "bigint"
    return f"decimal({digits},{places})" if digits <= 38 else None


def _number(value: Value, native: str) -> str:
    return DUCKDB.as_double(value.sql, value.type) if value.type.single else _cast(value, native)


def in_utc(first: Value, second: Value) -> bool:
    """Whether two moments must become instants to be compared. A date is its midnight on its partner's clock."""
    kinds = {first.type.kind, second.type.kind}
    return Kind.INSTANT in kinds or (first.zone != second.zone and Kind.DATE not in kinds)


def _timestamp(value: Value, other: Value) -> str:
    if value.type.kind is Kind.INSTANT:
        return DUCKDB.utc(value.sql)
    wall = _cast(value, "timestamp")
    return f"tieout_utc({wall}, {DUCKDB.text(value.zone)})" if in_utc(value, other) and value.zone != "UTC" else wall


def spelt(family: Family, value: Value, other: Value) -> str:
    """A value as text in its family's one spelling."""
    if family is Family.TEXT:
        is_address = {value.declared, other.declared} & ADDRESSES
        return f"coalesce(tieout_address({value.to_text}), {value.to_text})" if is_address else value.to_text
    wanted = (other if value.type.kind is Kind.TEXT else value).type
    if not value.type.is_text and family is not Family.JSON and (direct := _spelt_directly(family, value, other)):
        return direct
    text = value.text(wanted.kind)
    # A file's own spelling may make nothing of a value; that is not the same as NULL.
    unread = [text, f"'?' || {value.to_text}"] if text != value.to_text else [text]
    if family is Family.MOMENT:  # a date that no calendar has, such as 0000-00-00, is its midnight too
        unread[0] = rf"regexp_replace({text}, '^([0-9-]+) 00:00:00$', '\1')"
    readings = [_reading(family, text, wanted, value, other)]
    if other.is_flag and value.type.kind is Kind.TEXT and wanted.kind is Kind.INTEGER:
        readings.append(_reading(family, text, Type(Kind.BOOLEAN), value, other))
    sql = f"coalesce({', '.join([*readings, *unread])})"
    if wanted.kind in NUMBERS and value.type.kind is Kind.TEXT and not value.is_padded:
        return f"CASE WHEN {is_code(value.sql)} THEN {value.sql} ELSE {sql} END"
    return sql


def _spelt_directly(family: Family, value: Value, other: Value) -> str | None:
    kind = value.type.kind
    if kind in (Kind.INTEGER, Kind.TIME):
        return value.to_text
    if kind is Kind.BOOLEAN:
        return f"{value.sql}::INTEGER::VARCHAR"
    if kind is Kind.INTERVAL:
        return f"tieout_interval({value.sql})"
    if family is Family.NUMBER:
        return f"tieout_number({value.to_text})"
    if family is Family.BYTES:
        return f"lower(replace({value.to_text}, '-', ''))"
    if family is Family.MOMENT and not value.type.native.endswith("ns"):
        return DUCKDB.cast(_timestamp(value, other), "VARCHAR")
    return None


def _reading(family: Family, text: str, wanted: Type, value: Value, other: Value) -> str:
    if family is Family.JSON:
        return f"tieout_json({_as_json(text, wanted, value, other)})"
    if wanted.kind is Kind.BOOLEAN:
        return f"{safe_cast(DUCKDB, text, TEXT, Kind.BOOLEAN).guarded}::INTEGER::VARCHAR"
    if family is Family.MOMENT:
        if in_utc(value, other):
            return f"tieout_instant({text}, {DUCKDB.text(value.zone)})"
        clock = (other if other.type.kind is Kind.DATE else value).zone
        return f"tieout_zoneless({text}, {DUCKDB.text(clock)})"
    if wanted.kind is Kind.FLOAT:
        return f"tieout_{'single' if wanted.single else 'double'}({text})"
    return f"tieout_{'uuid' if wanted.kind is Kind.UUID else family.name.lower()}({text})"


def _as_json(text: str, wanted: Type, value: Value, other: Value) -> str:
    """JSON in which what is nested has its one spelling too."""
    if wanted.kind is Kind.ARRAY and value.type.kind is Kind.TEXT:
        is_bare = bool(_BARE_ITEMS.match(wanted.native))
        text = f"tieout_set({text})" if value.declared == "set" else f"tieout_array({text}, {is_bare})"
    natives, zone = [value.type.native, other.type.native], DUCKDB.text(value.zone)
    if any(native.startswith("timestamp") for native in natives):
        return f"tieout_times({text}, {zone})"
    if any(native.startswith("interval") for native in natives):
        return f"tieout_durations({text})"
    if any(re.match(r"(?:float|double|numeric).*\[", native) for native in natives):
        return f"""regexp_replace({text}, '"(NaN|-?Infinity)"', '\\1', 'g')"""
    if wanted.native == "bpchar[]":
        return f"tieout_unpadded({text})"
    fields = [DUCKDB.text(f'"{name}"') for native in sorted(natives) for name in _TIME_FIELDS.findall(native)]
    return f"tieout_time_fields({text}, [{', '.join(fields)}], {zone})" if fields else text


def read_as(kind: Kind, value: Value, other: Value) -> str:
    """Text opposite text as a number or a time."""
    return spelt(_FAMILIES[kind], value, replace(other, type=Type(kind)))
