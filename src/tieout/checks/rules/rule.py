"""A rule of the suite with its name and its real columns. `each` has become one rule for each column."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tieout.core.results.base import Status
from tieout.data.dataset import Condition, Dataset
from tieout.suite.document import Scalar
from tieout.suite.rules import RuleSpec, RulesSpec
from tieout.suite.sources import ColumnOf

_SIGNS = {"eq": "=", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LISTED = 6


@dataclass(eq=False)
class Rule:
    number: int
    name: str
    spec: RuleSpec
    dataset: Dataset
    subjects: list[Scalar]  # its columns as typed
    failure: Status
    optional: bool

    @cached_property
    def columns(self) -> list[str]:
        return [self.dataset.column(name).name for name in self.subjects]

    @cached_property
    def by(self) -> list[str]:
        return [self.dataset.column(name).name for name in self.spec.by]

    @property
    def label(self) -> str | None:
        return ", ".join(self.subjects) or None

    @property
    def where_flag(self) -> str:
        return f"tieout_where_{self.number}"

    @property
    def sql_flag(self) -> str:
        return f"tieout_sql_{self.number}"

    @property
    def conditions(self) -> dict[str, Condition]:
        """Users' SQL, to be selected beside the columns."""
        spec = self.spec
        where = {self.where_flag: Condition(spec.where)} if spec.where else {}
        return where | ({self.sql_flag: Condition(spec.sql, spec.where)} if spec.sql and not spec.metric else {})


def expand(check: RulesSpec, dataset: Dataset) -> list[Rule]:
    rules: list[Rule] = []
    seen: Counter[str] = Counter()
    for spec in check.rules:
        groups = [[name] for name in spec.each or []] or [spec.columns or ([spec.column] if spec.column else [])]
        for subjects in groups:
            name = _name(spec, subjects)
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            optional = check.optional and not (spec.not_null or spec.not_empty)
            optional = optional if spec.optional is None else spec.optional
            failure = Status(spec.on_fail or check.on_fail)
            own = spec.model_copy(update={"column": subjects[0], "each": None}) if spec.each else spec
            rules.append(Rule(len(rules) + 1, name, own, dataset, subjects, failure, optional))
    return rules


def _name(spec: RuleSpec, subjects: list[Scalar]) -> str:
    """Variables stay as typed, so that a rule keeps its name, and its history, from day to day."""
    subject = ", ".join(subjects)
    if spec.name:
        name = spec.name.typed if spec.name.from_environment else str(spec.name)
        return f"{name}: {subject}" if spec.each else name
    if spec.has_columns:
        return f"has columns {_list(list(spec.has_columns))}"
    if spec.metric:
        subject = _sql(spec.sql) if spec.sql else f"{spec.metric}({subject})" if subject else spec.metric
    words = [subject, " and ".join(_tests(spec))]
    words += ["ignoring case"] * spec.ignore_case
    words += [f"where {_sql(spec.where)}"] if spec.where else []
    words += [f"by {', '.join(spec.by)}"] if spec.by else []
    return " ".join(filter(None, words))


def _tests(spec: RuleSpec) -> Iterator[str]:
    given = spec.given
    if spec.type and not spec.metric:
        yield f"is {spec.type}"
    yield from (key.replace("_", " ") for key in ("not_null", "not_empty", "unused", "unique") if key in given)
    yield from comparisons(spec, _value)
    for key in ("contains", "not_contains", "matches"):
        if key in given:
            yield f"{key.replace('not_contains', 'does not contain')} {_value(getattr(spec, key))}"
    if spec.length:
        yield f"has length {' to '.join(map(str, spec.length))}"
    if spec.references:
        yield f"references {_column_of(spec.references)}"
    if other := spec.same_as:
        yield f"same as {other.metric}({_column_of(other)})" if other.metric else f"same as {_column_of(other)}"
    if spec.baseline:
        yield f"near its {spec.baseline} baseline"
    if spec.sql and not spec.metric:
        yield _sql(spec.sql)


def _column_of(other: ColumnOf) -> str:
    return f"{other.dataset}.{other.column}" if other.column else other.dataset


def comparisons(spec: RuleSpec, say: Callable[[Scalar | None], str]) -> Iterator[str]:
    yield from (f"{sign} {say(getattr(spec, key))}" for key, sign in _SIGNS.items() if key in spec.given)
    if spec.between:
        yield f"between {say(spec.between[0])} and {say(spec.between[1])}"
    for words, values in (("in", spec.in_), ("not in", spec.not_in)):
        if values:
            yield f"{words} {_list([say(value) for value in values])}"


def _value(value: Scalar | None) -> str:
    return "null" if value is None else value.typed or "''"


def _list(values: list[str]) -> str:
    more = [f"{len(values) - _LISTED + 1} more"] if len(values) > _LISTED else []
    return f"[{', '.join([*values[: _LISTED - len(more)], *more])}]"


def _sql(sql: object) -> str:
    return " ".join(str(sql).split())
