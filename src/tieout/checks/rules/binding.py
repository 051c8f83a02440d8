"""Gives a row rule the relation that it needs: in DuckDB if its engine cannot be exact, and with what
`unique` and `references` must know of other rows."""

from dataclasses import replace

from tieout.checks.rules.buckets import Buckets, buckets_of, seen_by, without_case
from tieout.checks.rules.clocks import zone_of
from tieout.checks.rules.operands import refuse_bits
from tieout.checks.rules.rule import Rule
from tieout.checks.rules.subject import Test
from tieout.core.errors import QueryError, SuiteError
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Column, Kind, Type
from tieout.core.units import CODE
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.casts import Cast, safe_cast
from tieout.sql.expressions import FALSE, TRUE, all_of, negated, only_if

_COPIES = Column("tieout_copies", Type(Kind.INTEGER))
_FOUND = Column("tieout_found", Type(Kind.INTEGER))


def bind(rule: Rule, relation: Relation, shown: list[str]) -> Buckets:
    """`shown` names the columns that must stay at hand for failing rows."""
    spec, session = rule.spec, rule.dataset.session
    parents = _parents(rule)
    foreign_pattern = (
        spec.matches and relation.dialect.users_pattern(spec.matches, ignore_case=spec.ignore_case) is None
    )
    if foreign_pattern or (parents and parents[1].engine is not relation.engine):
        needed = {*shown, *rule.columns, *rule.by, *rule.conditions}
        relation = session.localize(
            relation.select({c: relation.ref(c.name) for c in relation.columns if c.name in needed})
        )
    tests: dict[str, Test] = {}
    if spec.unique:
        relation, tests["unique"] = _unique(rule, relation)
    if parents:
        other, values = parents
        values = values if values.engine is relation.engine else session.localize(_distinct(values))
        relation, tests["references"] = _references(rule, relation, other, values)
    return buckets_of(rule, relation, tests)


def check_pattern(rule: Rule) -> None:
    if (pattern := rule.spec.matches) is not None:
        try:
            rule.dataset.session.local.execute("SELECT " + DUCKDB.matches("''", pattern))
        except QueryError as error:
            reason = error.message.removeprefix("Invalid Input Error: ")
            raise SuiteError(f"`matches` takes RE2's syntax, which refuses this: {reason}", pattern.at) from None


def _with(relation: Relation, column: Column, value: str, join: str = "") -> Relation:
    kept = ", ".join(f"t.{relation.ref(name)}" for name in relation.types)
    sql = f"(SELECT {kept}, {value} AS {column.name} FROM {relation.sql} t{join})"
    return Relation(relation.engine, sql, (*relation.columns, column))


def _own(rule: Rule, relation: Relation, name: str) -> Cast:
    if rule.spec.type:
        reading = rule.dataset.read(relation, name, rule.spec.type)
        zone_of(rule.dataset, relation, name, reading)
    else:
        stored = relation.types[name]
        reading = Cast(relation.dialect, TEXT if stored.is_text else stored, relation.ref(name))
    return without_case(reading) if rule.spec.ignore_case else reading


def _unique(rule: Rule, relation: Relation) -> tuple[Relation, Test]:
    dialect, seen = relation.dialect, seen_by(rule, relation)
    readings = [_own(rule, relation, name) for name in rule.columns]
    if any(reading.fits == FALSE for reading in readings):
        return relation, Test(FALSE, FALSE)
    finer = [key for reading in readings for key in reading.finer_keys]
    keys = [*(reading.key for reading in readings), *finer]
    compared = all_of(seen, f"{keys[0]} IS NOT NULL" if len(readings) == 1 else TRUE)
    # Most keys are unique, which a GROUP BY shows far sooner than the sort below would.
    repeated = f"SELECT 1 FROM {relation.sql} t WHERE {compared} GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1 LIMIT 1"
    if not relation.engine.rows(repeated):
        return relation, Test(TRUE)
    copies = f"{dialect.count_where(seen)} OVER (PARTITION BY {', '.join([*(r.short_key for r in readings), *finer])})"
    return _with(relation, _COPIES, copies), Test(f"{_COPIES.name} = 1")


def _parents(rule: Rule) -> tuple[Dataset, Relation] | None:
    if not (target := rule.spec.references):
        return None
    other = rule.dataset.session.dataset(target.dataset)
    name = other.column(target.column_or(rule.columns[0])).name
    if other is rule.dataset and name == rule.columns[0]:
        raise SuiteError("`references` names this very column, so it could not fail", rule.spec.place("references"))
    return other, other.select([name])


def _distinct(values: Relation) -> Relation:
    """Fewer rows to move."""
    (column,) = values.columns
    value = values.ref(column.name)
    if column.type.kind in (Kind.JSON, Kind.INTERVAL, Kind.OTHER):
        return values
    groups = f"{value}, {values.dialect.binary_collate(value)}" if column.type.is_text else value
    return replace(values, sql=f"(SELECT {value} FROM {values.sql} t GROUP BY {groups})")


def _references(rule: Rule, relation: Relation, other: Dataset, values: Relation) -> tuple[Relation, Test]:
    name, (parent,) = rule.columns[0], values.columns
    kind = rule.spec.type or _common_kind(relation.types[name], parent.type)
    refuse_bits(rule.dataset, name, kind)
    refuse_bits(other, parent.name, kind)
    ours, theirs = rule.dataset.read(relation, name, kind), other.read(values, parent.name, kind)
    if kind in MOMENTS and Kind.DATE in (relation.types[name].kind, parent.type.kind):
        ours, theirs = _as_moment(rule.dataset, relation, name), _as_moment(other, values, parent.name)
    if FALSE in (ours.fits, theirs.fits):
        if not rule.spec.type:
            kinds = f"`{name}` is {relation.types[name].kind} and `{other.name}.{parent.name}` is {parent.type.kind}"
            raise SuiteError(f"{kinds}, so no value could be found; cast one in its dataset's `query`")
        if ours.fits == FALSE:
            return relation, Test(FALSE, FALSE)
        theirs = safe_cast(values.dialect, values.to_text(parent.name), TEXT, kind)
    if kind in MOMENTS and {ours.type.kind, theirs.type.kind} != {Kind.DATE}:
        zones = zone_of(rule.dataset, relation, name, ours), zone_of(other, values, parent.name, theirs)
        if all(zones) and zones[0] != zones[1]:
            both = f"`{name}` is in {zones[0]} and `{other.name}.{parent.name}` in {zones[1]}"
            raise SuiteError(f"{both}; convert one in its dataset's `query`")
    if kind in MOMENTS:
        ours, theirs = _zoneless(ours), _zoneless(theirs)
    if kind is Kind.INTERVAL:
        ours, theirs = _as_interval(ours), _as_interval(theirs)
    if kind in NUMBERS and not all(_is_exact(reading.type) for reading in (ours, theirs)):
        ours, theirs = _as_printed(ours), _as_printed(theirs)
    if rule.spec.ignore_case or Kind.UUID in (relation.types[name].kind, parent.type.kind):
        ours, theirs = without_case(ours), without_case(theirs)
    our_key, their_key = ours.short_key, theirs.short_key
    if kind in NUMBERS and not rule.spec.type:
        our_key = only_if(negated(_is_code(rule.dataset, relation, name)), our_key)
        their_key = only_if(negated(_is_code(other, values, parent.name)), their_key)
    keys, same = f"{their_key} AS tieout_key", f"{our_key} = tieout_key"
    if ours.finer_keys or theirs.finer_keys:
        keys, same = f"{keys}, {theirs.nanos} AS tieout_nanos", f"{same} AND {ours.nanos} = tieout_nanos"
    parents = f"SELECT DISTINCT {keys}, 1 AS tieout_parent FROM {values.sql} t"
    joined = _with(relation, _FOUND, "tieout_parent", f" LEFT JOIN ({parents}) parents ON {same}")
    return joined, Test(f"{_FOUND.name} IS NOT NULL", ours.fits)


def _is_code(dataset: Dataset, relation: Relation, name: str) -> str:
    """As in a compare, 007 is not the number 7, unless a fixed-width file has padded it."""
    if relation.types[name].kind is not Kind.TEXT or dataset.spec.layout:
        return FALSE
    return relation.dialect.matches(relation.ref(name), f" *(?:{CODE}) *")


def _common_kind(ours: Type, theirs: Type) -> Kind:
    """Text opposite a typed column is read as that type."""
    kinds = {ours.kind, theirs.kind}
    if Kind.BOOLEAN in kinds:
        return Kind.BOOLEAN
    kind = theirs.kind if ours.kind is Kind.TEXT else ours.kind
    return Kind.FLOAT if kind in NUMBERS else Kind.TEXT if kind in (Kind.UUID, Kind.JSON) else kind


def _as_moment(dataset: Dataset, relation: Relation, name: str) -> Cast:
    """A date equals its midnight."""
    return dataset.read(relation, name, Kind.DATE if relation.types[name].kind is Kind.DATE else Kind.TIMESTAMP)


def _zoneless(moment: Cast) -> Cast:
    return replace(moment, value=moment.dialect.utc(moment.value)) if moment.type.kind is Kind.INSTANT else moment


def _as_interval(reading: Cast) -> Cast:
    if not reading.type.is_text:
        return reading
    value = reading.dialect.cast(f"NULLIF({reading.value}, '')", "INTERVAL")
    return replace(reading, type=Type(Kind.INTERVAL, "interval"), value=value)


def _is_exact(type: Type) -> bool:
    return type.kind is not Kind.FLOAT and not type.as_text


def _as_printed(number: Cast) -> Cast:
    """Floats, text and decimals have one thing in common: the digits that they print as."""
    dialect = number.dialect
    value = dialect.as_double(number.value, number.type) if number.type.single else number.value
    printed = dialect.to_text(value, number.type)
    fits = number.fits if number.type.as_text else all_of(number.fits, dialect.finite(number.value, number.type))
    return Cast(dialect, Type(Kind.DECIMAL, as_text=True), printed, fits)
