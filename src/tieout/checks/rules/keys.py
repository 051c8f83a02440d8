"""One record for each test that a row rule may have: how the rule's name says it, and its SQL."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from tieout.checks.rules.operands import kind_wanted, operand, refuse_bits, values_of
from tieout.core.types import Kind
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.sql.casts import Cast
from tieout.sql.comparison import Operand, Operator, compare, is_in
from tieout.sql.expressions import FALSE, TRUE, all_of, negated
from tieout.suite.document import Scalar
from tieout.suite.rules import TESTS, RuleSpec
from tieout.suite.sources import ColumnOf

_LISTED = 6

Say = Callable[[Scalar | None], str]


@dataclass(frozen=True)
class Test:
    """A condition on values that are neither NULL nor ''. `holds` is evaluated only where they fit."""

    holds: str
    fits: str = TRUE


@dataclass(frozen=True)
class Subject:
    """What a rule's keys test. Each method gives the test for one key's value."""

    spec: RuleSpec
    dataset: Dataset
    relation: Relation
    columns: Sequence[str]
    bound: Mapping[str, Test]  # by key, the tests that have added a column to `relation`

    def fits(self, _: Kind) -> Test:
        return Test(TRUE, self._value.fits)

    def compared(self, limit: Scalar, operator: Operator) -> Test:
        holds = compare(self._value, operator, self._operand(limit), self.dataset.zone, folded=self._is_folded)
        return Test(holds, self._value.fits)

    def between(self, limits: Sequence[Scalar]) -> Test:
        low, high = self.compared(limits[0], ">="), self.compared(limits[1], "<=")
        return Test(all_of(low.holds, high.holds), low.fits)

    def among(self, values: Sequence[Scalar | None]) -> Test:
        if not (self.spec.type or values_of(self.spec)):  # only NULL or '' is named, whatever the type
            return Test(FALSE)
        operands = [self._operand(value) for value in values if value]
        return Test(is_in(self._value, operands, self.dataset.zone, folded=self._is_folded), self._value.fits)

    def contains(self, part: Scalar) -> Test:
        dialect = self.relation.dialect
        fold = dialect.casefold if self.spec.ignore_case else str
        return self._of_text(lambda text: dialect.contains(fold(text), fold(dialect.text(part))))

    def length(self, ends: Sequence[int]) -> Test:
        return self._of_text(lambda text: f"{self.relation.dialect.length(text)} BETWEEN {ends[0]} AND {ends[-1]}")

    def matches(self, typed: Scalar) -> Test:
        dialect = self.relation.dialect
        pattern = dialect.users_pattern(typed, ignore_case=self.spec.ignore_case)
        assert pattern is not None

        def holds(text: str) -> str:
            if typed.from_environment:  # the pattern is respelt, and would not be known for what it is
                secrets = self.dataset.session.suite.secrets
                secrets.add(dialect.matches(text, pattern), dialect.matches(text, typed.typed))
            return dialect.matches(text, pattern)

        return self._of_text(holds)

    def _of_text(self, holds: Callable[[str], str]) -> Test:
        text = self.dataset.read(self.relation, self.columns[0], Kind.TEXT)
        return Test(FALSE, FALSE) if text.fits == FALSE else Test(holds(text.value))

    @cached_property
    def _kind(self) -> Kind:
        return kind_wanted(self.spec, self.relation.types[self.columns[0]])

    @cached_property
    def _value(self) -> Cast:
        refuse_bits(self.dataset, self.columns[0], self._kind)
        return self.dataset.read(self.relation, self.columns[0], self._kind)

    @property
    def _is_uuid(self) -> bool:
        return self.relation.types[self.columns[0]].kind is Kind.UUID

    @property
    def _is_folded(self) -> bool:
        return self._kind is Kind.TEXT and (self.spec.ignore_case or self._is_uuid)

    def _operand(self, value: Scalar) -> Operand:
        # A UUID is read as it prints, and so must the rule's values be.
        kind = Kind.UUID if self._is_uuid and not self.spec.type else self._kind
        return operand(value, kind, self.dataset.session.suite.zone)


@dataclass(frozen=True)
class Key:
    label: Callable[[Any, Say], str]  # of the key's value
    test: Callable[[Subject, Any], Test]


def _opposite(test: Test) -> Test:
    return Test(negated(test.holds), test.fits)


def _sign(operator: Operator) -> Key:
    return Key(lambda limit, say: f"{operator} {say(limit)}", partial(Subject.compared, operator=operator))


def _flag(words: str, holds: str) -> Key:
    """Its buckets say the rest: a row that is NULL or '' never reaches `holds`."""
    return Key(lambda *_: words, lambda *_: Test(holds))


# By the field of `RuleSpec`, in the order of a rule's name.
KEYS = {
    "type": Key(lambda kind, _: f"is {kind}", Subject.fits),
    "not_null": _flag("not null", TRUE),
    "not_empty": _flag("not empty", TRUE),
    "unused": _flag("unused", FALSE),
    "unique": Key(lambda *_: "unique", lambda it, _: it.bound["unique"]),
    "eq": Key(lambda value, say: f"= {say(value)}", lambda it, value: it.among([value])),
    "ne": Key(lambda value, say: f"!= {say(value)}", lambda it, value: _opposite(it.among([value]))),
    "gt": _sign(">"),
    "gte": _sign(">="),
    "lt": _sign("<"),
    "lte": _sign("<="),
    "between": Key(lambda ends, say: f"between {say(ends[0])} and {say(ends[1])}", Subject.between),
    "in_": Key(lambda values, say: f"in {say_list([*map(say, values)])}", Subject.among),
    "not_in": Key(
        lambda values, say: f"not in {say_list([*map(say, values)])}", lambda it, values: _opposite(it.among(values))
    ),
    "contains": Key(lambda part, say: f"contains {say(part)}", Subject.contains),
    "not_contains": Key(
        lambda part, say: f"does not contain {say(part)}", lambda it, part: _opposite(it.contains(part))
    ),
    "matches": Key(lambda pattern, say: f"matches {say(pattern)}", Subject.matches),
    "length": Key(lambda ends, _: f"has length {' to '.join(map(str, ends))}", Subject.length),
    "references": Key(lambda other, _: f"references {say_column(other)}", lambda it, _: it.bound["references"]),
    "sql": Key(lambda sql, _: say_sql(sql), lambda it, _: it.bound["sql"]),
}


def tests_of(subject: Subject) -> dict[str, Test]:
    return {key: KEYS[key].test(subject, getattr(subject.spec, key)) for key in _given(subject.spec, TESTS)}


def labels(spec: RuleSpec, keys: set[str], say: Say) -> list[str]:
    """How those of `keys` that the rule has are said."""
    return [KEYS[key].label(getattr(spec, key), say) for key in _given(spec, keys)]


def _given(spec: RuleSpec, keys: set[str]) -> list[str]:
    """A key with no record raises here, so that it cannot pass every row."""
    return sorted(spec.given & keys, key=list(KEYS).index)


def say_list(values: list[str]) -> str:
    more = [f"{len(values) - _LISTED + 1} more"] if len(values) > _LISTED else []
    return f"[{', '.join([*values[: _LISTED - len(more)], *more])}]"


def say_column(other: ColumnOf) -> str:
    return f"{other.dataset}.{other.column}" if other.column else other.dataset


def say_sql(sql: object) -> str:
    return " ".join(str(sql).split())
