"""The keys of `kind: rules`."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from tieout.core.errors import did_you_mean
from tieout.core.types import NUMBERS, Kind
from tieout.suite.document import Scalar
from tieout.suite.fields import (
    CheckSpec,
    Count,
    NonEmpty,
    OnFail,
    Rate,
    Several,
    Spec,
    Sql,
    Text,
    Tolerance,
    Value,
    invalid,
    parsed,
)
from tieout.suite.sources import ColumnOf

_TYPES = {
    **dict.fromkeys(("integer", "int", "bigint", "long"), Kind.INTEGER),
    **dict.fromkeys(("decimal", "numeric", "number"), Kind.DECIMAL),
    **dict.fromkeys(("float", "double"), Kind.FLOAT),
    **dict.fromkeys(("text", "varchar", "char", "string"), Kind.TEXT),
    **dict.fromkeys(("timestamp", "datetime"), Kind.TIMESTAMP),
    **dict.fromkeys(("boolean", "bool"), Kind.BOOLEAN),
    "date": Kind.DATE,
}


def _type(name: str) -> Kind:
    if name.lower() not in _TYPES:
        hint = "; the types are integer, decimal, float, text, date, timestamp and boolean"
        raise ValueError(f"`{name}` is not a type{did_you_mean(name, _TYPES) or hint}")
    return _TYPES[name.lower()]


def _baseline(text: str) -> str:
    if text != "auto" and not (text[:-1].isdecimal() and text[-1] in "dw" and 3 <= int(text[:-1]) <= 366):
        raise ValueError(f"`{text}` is not `auto` or three or more days or weeks, such as 7d or 4w")
    return str(text)


TypeName = Annotated[Kind, parsed(_type)]
Columns = Annotated[
    Annotated[Several[Text], Field(min_length=1), Tag("[names]")]
    | Annotated[dict[str, TypeName], Field(min_length=1), Tag("{types}")],
    Discriminator(lambda value: "{types}" if isinstance(value, dict) else "[names]"),
]

COMPARISONS = {"eq", "ne", "gt", "gte", "lt", "lte", "between", "in_", "not_in"}
TEXT_TESTS = {"contains", "not_contains", "matches", "length"}
_FLAGS = {"not_null", "not_empty", "unused", "unique"}
TESTS = COMPARISONS | TEXT_TESTS | _FLAGS | {"type", "references", "sql"}
_ANY_RULE = {"name", "on_fail"}
_LEVELS = {"rate", "warn_rate", "max_failures", "optional"}
_SUBJECT = {"column", "each", "where", "by"}
_METRIC = {"metric", "sql", "same_as", "baseline", "tolerance", "type"}
_MEET_TEXT = COMPARISONS | {"contains", "not_contains", "matches", "unique", "references"}
_OF_NO_COLUMN = ("row_count", "sql")

MetricName = Literal["row_count", "sum", "avg", "median", "distinct", "min", "max", "sql"]


class SameAs(ColumnOf):
    metric: MetricName | None = None  # default: the rule's own
    where: Sql | None = None  # the rule's own `where` is for its own dataset


class RuleSpec(Spec):
    name: Text | None = None
    on_fail: OnFail | None = None
    column: NonEmpty | None = None
    columns: Annotated[Several[Text], Field(min_length=1)] | None = None
    each: Annotated[Several[Text], Field(min_length=1)] | None = None
    where: Sql | None = None
    by: Several[Text] = Field(default_factory=list)

    type: TypeName | None = None
    eq: Value = None
    ne: Text | None = None
    gt: NonEmpty | None = None
    gte: NonEmpty | None = None
    lt: NonEmpty | None = None
    lte: NonEmpty | None = None
    between: Annotated[list[NonEmpty], Field(min_length=2, max_length=2)] | None = None
    in_: Annotated[list[Value], Field(min_length=1)] | None = Field(None, alias="in")
    not_in: Annotated[list[Text], Field(min_length=1)] | None = None
    contains: NonEmpty | None = None
    not_contains: NonEmpty | None = None
    matches: Text | None = None
    length: Annotated[Several[Count], Field(min_length=1, max_length=2)] | None = None
    not_null: bool = False
    not_empty: bool = False
    unused: bool = False
    unique: bool = False
    references: ColumnOf | None = None
    sql: Sql | None = None
    ignore_case: bool = False

    rate: Rate | None = None
    warn_rate: Rate | None = None
    max_failures: Count | None = None
    optional: bool | None = None

    metric: MetricName | None = None
    same_as: SameAs | None = None
    baseline: Annotated[str, parsed(_baseline)] | None = None
    tolerance: Tolerance | None = None
    has_columns: Columns | None = None

    @property
    def given(self) -> set[str]:
        """The keys that ask for something."""
        return {key for key in self.model_fields_set if key not in _FLAGS or getattr(self, key)}

    @property
    def is_row_rule(self) -> bool:
        return not (self.metric or self.has_columns)

    @property
    def is_combination(self) -> bool:
        """Whether it tests only several columns together, so that no row is NULL or empty."""
        return len(self.columns or []) > 1 and not self.sql

    @property
    def bounds(self) -> list[tuple[Literal["<", "<=", ">", ">="], Scalar]]:
        low, high = self.between or (None, None)
        limits: list[tuple[Literal["<", "<=", ">", ">="], Scalar | None]]
        limits = [(">", self.gt), (">=", self.gte), (">=", low), ("<", self.lt), ("<=", self.lte), ("<=", high)]
        return [(operator, limit) for operator, limit in limits if limit is not None]

    @property
    def allowed(self) -> list[list[Scalar | None]]:
        """The value must be in each of these lists."""
        return [*([[self.eq]] if "eq" in self.given else []), *([self.in_] if self.in_ else [])]

    @property
    def forbidden(self) -> list[Scalar]:
        return [*([] if self.ne is None else [self.ne]), *(self.not_in or [])]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(subjects := sorted(self.given & {"column", "columns", "each"})) > 1:
            raise invalid(f"give either `{subjects[0]}` or `{subjects[1]}`", subjects[1])
        if self.has_columns is not None:
            self._only(_ANY_RULE | {"has_columns"}, "`has_columns`")
        elif self.metric:
            self._check_metric(bool(subjects))
        else:
            self._check_row_rule(bool(subjects))
        return self

    def _only(self, allowed: set[str], what: str) -> None:
        for key in sorted(self.given - allowed):
            raise invalid(f"`{key.rstrip('_')}` does not go with {what}", key.rstrip("_"))

    def _check_metric(self, has_column: bool) -> None:
        self._only(_ANY_RULE | _SUBJECT | _METRIC | COMPARISONS, "a metric")
        if has_column == (self.metric in _OF_NO_COLUMN):
            raise invalid(f"`metric: {self.metric}` {'takes no' if has_column else 'needs a'} `column`")
        if self.type and (not has_column or (self.metric in ("sum", "avg", "median") and self.type not in NUMBERS)):
            raise invalid(f"`type: {self.type}` does not go with `metric: {self.metric}`", "type")
        if (self.sql is None) == (self.metric == "sql"):
            raise invalid("`metric: sql` and `sql` go together")
        if not self.given & (COMPARISONS | {"same_as", "baseline"}):
            raise invalid("this metric is not judged: add a comparison such as `gte`, `same_as` or `baseline`")
        if self.same_as and self.baseline:
            raise invalid("give either `same_as` or `baseline`", "baseline")
        if self.tolerance and not (self.same_as or self.baseline or "eq" in self.given):
            raise invalid("`tolerance` goes with `eq`, `same_as` or `baseline`", "tolerance")
        if self.baseline not in (None, "auto") and not self.tolerance:
            raise invalid("a baseline needs a `tolerance`, such as 20%; `baseline: auto` learns one", "baseline")
        if self.baseline and self.tolerance and self.tolerance.unit == "s":
            raise invalid("a baseline is for numbers, so its `tolerance` is an amount or a share", "tolerance")
        if any(None in values for values in self.allowed):
            raise invalid("a metric with no value fails, so it cannot be asked to be null")
        if self.same_as:
            self._check_same_as(self.same_as, has_column)

    def _check_same_as(self, other: SameAs, has_column: bool) -> None:
        metric = other.metric or self.metric
        if other.column and metric in _OF_NO_COLUMN:
            hint = f"to read `{other.column}`, give `same_as` a `metric` of its own, such as `metric: sum`"
            raise invalid(f"`{metric}` takes no `column`; {hint}", "same_as")
        if not (other.column or has_column or metric in _OF_NO_COLUMN):
            raise invalid(f"`same_as` needs a `column` for `metric: {metric}`", "same_as")
        if metric == "sql" and not self.sql:
            raise invalid("`same_as` has no SQL of its own; put it in that dataset's `query`", "same_as")

    def _check_row_rule(self, has_column: bool) -> None:
        self._only(_ANY_RULE | _SUBJECT | _LEVELS | TESTS | {"columns", "ignore_case"}, "a row rule")
        tests = self.given & TESTS
        if not tests:
            raise invalid("this rule tests nothing: add a key such as `not_null: true`, `gt` or `in`")
        if self.columns and (tests - {"sql"} != {"unique"}):
            raise invalid("`columns` is for `unique: true` alone; `each` makes a rule for each", "columns")
        if not has_column and tests != {"sql"}:
            raise invalid("`column` is missing")
        if self.ignore_case and not (tests & _MEET_TEXT and (self.type in (None, Kind.TEXT) or tests & TEXT_TESTS)):
            raise invalid("`ignore_case` needs a test of text, such as `in`, `matches` or `unique`", "ignore_case")
        if self.length and self.length[0] > self.length[-1]:
            raise invalid("`length` takes the lower bound first", "length")
        self._check_levels()

    def _check_levels(self) -> None:
        if self.rate is not None and self.max_failures is not None:
            raise invalid("give either `rate` or `max_failures`", "max_failures")
        if self.rate is not None and self.warn_rate is not None and self.warn_rate <= self.rate:
            raise invalid("`warn_rate` must be above `rate`, or it would never warn", "warn_rate")
        if self.warn_rate is not None and self.rate is None and self.max_failures is None:
            raise invalid("`warn_rate` is a second level: add the `rate` below which it fails", "warn_rate")
        if self.warn_rate is not None and (self.max_failures == 0 or not self.warn_rate):
            raise invalid("this `warn_rate` would never warn", "warn_rate")
        if self.optional and self.is_combination:
            raise invalid("in `columns` NULL is a value like any other; leave such rows out with `where`", "optional")
        if self.optional and (self.not_null or self.not_empty):
            raise invalid("`optional` lets NULLs pass, so this rule could never fail on them", "optional")


class RulesSpec(CheckSpec):
    kind: Literal["rules"]
    dataset: Text
    rules: list[RuleSpec] = Field(min_length=1)
    optional: bool = False
    show: Several[Text] | None = None  # the columns that tell which row a sample is

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.optional and not any(rule.is_row_rule for rule in self.rules):
            raise invalid("`optional` is for row rules, and this check has none", "optional")
        return self

    def datasets(self) -> list[Scalar]:
        others = [other for rule in self.rules for other in (rule.references, rule.same_as) if other]
        return [self.dataset, *(other.dataset for other in others)]
