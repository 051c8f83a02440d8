"""A row rule as SQL conditions, one for each bucket. It describes, and runs nothing."""

from dataclasses import dataclass, replace

from tieout.checks.rules.operands import kind_wanted, operand, values_of
from tieout.checks.rules.rule import Rule
from tieout.core.types import Kind
from tieout.data.database import Relation
from tieout.sql.comparison import Operand, compare, is_in
from tieout.sql.reading import Reading
from tieout.sql.syntax import FALSE, TRUE, all_of, any_of, negated, only_if
from tieout.suite.document import Scalar
from tieout.suite.rules import COMPARISONS, TESTS, TEXT_TESTS


@dataclass(frozen=True)
class Test:
    """A condition on values that are neither NULL nor ''. `holds` is evaluated only where they fit."""

    holds: str
    fits: str = TRUE


@dataclass(frozen=True)
class Buckets:
    """At most one of the four buckets' conditions is true for a row. If none is, it is `not_match`."""

    relation: Relation
    column: str | None
    seen: str  # by the rule's `where`
    null: str
    empty: str
    type_mismatch: str
    match: str
    optional: bool

    @property
    def judged(self) -> str:
        return all_of(self.seen, negated(any_of(self.null, self.empty)) if self.optional else TRUE)

    @property
    def failing(self) -> str:
        return all_of(self.judged, f"({self.match}) IS NOT TRUE")

    @property
    def bucket(self) -> str:
        """The bucket of a failing row."""
        names = ("null", "empty", "type_mismatch")
        cases = " ".join(f"WHEN {getattr(self, name)} THEN '{name}'" for name in names if getattr(self, name) != FALSE)
        return f"CASE {cases} ELSE 'not_match' END" if cases else "'not_match'"

    def counts(self) -> dict[str, str]:
        count = self.relation.dialect.count_where
        conditions = {"total": TRUE, "match": self.match, "type_mismatch": self.type_mismatch}
        conditions |= {"null": self.null, "empty": self.empty}
        conditions = {name: all_of(self.seen, condition) for name, condition in conditions.items()}
        # COUNT(column) is quicker than any condition, and serves every rule on that column.
        filled, is_null = f"COUNT({self.column})", f"{self.column} IS NULL"
        quick = {is_null: f"COUNT(*) - {filled}", negated(is_null): filled}
        return {name: quick.get(condition) or count(condition) for name, condition in conditions.items()}


def seen_by(rule: Rule, relation: Relation) -> str:
    return f"{relation.ref(rule.where_flag)} = 1" if rule.spec.where else TRUE


def buckets_of(rule: Rule, relation: Relation, across_rows: list[Test]) -> Buckets:
    """`across_rows` holds the tests for `unique` and `references`, which have added columns to `relation`."""
    is_null = is_empty = FALSE
    own: list[Test] = []
    if len(rule.columns) == 1:
        name = rule.columns[0]
        is_null = f"{relation.ref(name)} IS NULL"
        if relation.types[name].is_text:
            is_empty = relation.dialect.is_empty(relation.ref(name))
        own = [*_value_tests(rule, relation), *_text_tests(rule, relation), *[Test(FALSE)] * rule.spec.unused]
    tests, unknown = [*own, *across_rows], FALSE
    if rule.spec.sql:
        tests.append(Test(f"{relation.ref(rule.sql_flag)} = 1"))
        unknown = f"{relation.ref(rule.sql_flag)} IS NULL"
    null_matches, empty_matches = _asks_for_blanks(rule)
    fits = all_of(*(test.fits for test in tests))
    holds = all_of(*(test.holds for test in tests))
    filled = all_of(negated(is_null), negated(is_empty), negated(unknown))
    passes = FALSE if FALSE in (fits, holds) else fits if holds == TRUE else only_if(fits, holds)
    # Most tests are never true of NULL, and some never of '', which spares the engine those two checks.
    guards = [
        TRUE if any(test.holds not in (TRUE, FALSE) for test in own) else negated(is_null),
        TRUE if _rejects_empty(rule) else negated(is_empty),
    ]
    asked = [is_null if null_matches else FALSE, is_empty if empty_matches else FALSE]
    return Buckets(
        relation,
        relation.ref(rule.columns[0]) if rule.columns else None,
        seen_by(rule, relation),
        null=any_of(FALSE if null_matches else is_null, unknown),
        empty=FALSE if empty_matches else all_of(is_empty, negated(unknown)),
        type_mismatch=all_of(filled, negated(fits)),
        match=any_of(*asked, all_of(*guards, passes)),
        optional=rule.optional,
    )


def _asks_for_blanks(rule: Rule) -> tuple[bool, bool]:
    """Whether NULL, and whether '', is a match: it is if every key of the rule asks for it."""
    spec = rule.spec
    keys = spec.given & TESTS
    if spec.type is Kind.TEXT or keys & {"unused", "eq", "in_"}:
        keys.discard("type")
    nulls = {None, ""} if rule.dataset.blank_is_null else {None}
    null = keys <= {"unused", "eq", "in_"} and all(nulls & {*values} for values in spec.allowed)
    empty = keys <= {"unused", "eq", "in_", "not_null"} and all("" in values for values in spec.allowed)
    return bool(keys) and null, bool(keys) and empty


def _rejects_empty(rule: Rule) -> bool:
    spec = rule.spec
    return bool(spec.allowed or spec.contains or (spec.length and spec.length[0]))


def _value_tests(rule: Rule, relation: Relation) -> list[Test]:
    spec, name, dataset = rule.spec, rule.columns[0], rule.dataset
    if not (spec.type or spec.given & COMPARISONS):
        return []
    stored = relation.types[name]
    if not (spec.type or values_of(spec) or spec.bounds):  # only NULL or '' is named, whatever the type
        return [Test(FALSE if spec.allowed else TRUE)]
    kind = kind_wanted(spec, stored)
    reading = dataset.read(relation, name, kind)
    folded = kind is Kind.TEXT and (spec.ignore_case or stored.kind is Kind.UUID)
    zone = dataset.session.suite.zone
    if stored.kind is Kind.UUID and not spec.type:  # it is read as it prints, and so must the rule's values be
        kind = Kind.UUID

    def operands(values: list[Scalar | None] | list[Scalar]) -> list[Operand]:
        return [operand(value, kind, zone) for value in values if value]

    conditions = [is_in(reading, operands(values), dataset.zone, folded=folded) for values in spec.allowed]
    if spec.forbidden:
        conditions.append(negated(is_in(reading, operands(spec.forbidden), dataset.zone, folded=folded)))
    for sign, limit in spec.bounds:
        conditions.append(compare(reading, sign, operand(limit, kind, zone), dataset.zone, folded=folded))
    return [Test(all_of(*conditions), reading.fits)]


def _text_tests(rule: Rule, relation: Relation) -> list[Test]:
    spec, dialect = rule.spec, relation.dialect
    if not spec.given & TEXT_TESTS:
        return []
    text = rule.dataset.read(relation, rule.columns[0], Kind.TEXT)
    if text.fits == FALSE:
        return [Test(FALSE, FALSE)]
    conditions = []
    if spec.contains is not None:
        conditions.append(_contains(text, spec.contains, spec.ignore_case))
    if spec.not_contains is not None:
        conditions.append(negated(_contains(text, spec.not_contains, spec.ignore_case)))
    if spec.length:
        conditions.append(f"{dialect.length(text.value)} BETWEEN {spec.length[0]} AND {spec.length[-1]}")
    if spec.matches is not None:
        pattern = dialect.users_pattern(spec.matches, ignore_case=spec.ignore_case)
        assert pattern is not None
        conditions.append(dialect.matches(text.value, pattern))
        if spec.matches.from_environment:  # the pattern is respelt, and would not be known for what it is
            rule.dataset.session.suite.secrets.add(conditions[-1], dialect.matches(text.value, spec.matches.typed))
    return [Test(all_of(*conditions))]


def _contains(text: Reading, part: str, ignore_case: bool) -> str:
    dialect = text.dialect
    if ignore_case:
        return dialect.contains(dialect.fold(text.value), dialect.fold(dialect.text(part)))
    return dialect.contains(text.value, dialect.text(part))


def without_case(reading: Reading) -> Reading:
    return replace(reading, value=reading.dialect.fold(reading.value)) if reading.type.kind is Kind.TEXT else reading
