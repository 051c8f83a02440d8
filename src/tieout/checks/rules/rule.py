"""A rule of the suite with its name and its real columns. `each` has become one rule for each column."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tieout.checks.rules.column import BoundColumn
from tieout.checks.rules.labels import rule_name
from tieout.core.results.base import Status
from tieout.datasets.dataset import Dataset, UserCondition
from tieout.engines.base import Relation
from tieout.sql.expressions import TRUE
from tieout.suite.document import Scalar
from tieout.suite.model import Suite
from tieout.suite.rules import RuleSpec, RulesSpec


@dataclass(eq=False)
class Rule:
    number: int
    name: str
    spec: RuleSpec
    dataset: Dataset
    suite: Suite
    subjects: list[Scalar]  # its columns as typed
    failure: Status  # its status if it does not hold
    optional: bool

    @cached_property
    def columns(self) -> list[str]:
        return [self.dataset.column(name).name for name in self.subjects]

    @cached_property
    def by(self) -> list[str]:
        return [self.dataset.column(name).name for name in self.spec.by]

    def column_in(self, relation: Relation, name: str | None = None) -> BoundColumn:
        """The rule's column, or one of its `columns`."""
        return BoundColumn(self.dataset, relation, name or self.columns[0], self.spec.type, self.spec.ignore_case)

    def in_scope(self, relation: Relation) -> str:
        """The condition for rows that meet the rule's `where`."""
        return f"{relation.ref(self.where_flag)} = 1" if self.spec.where else TRUE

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
    def conditions(self) -> dict[str, UserCondition]:
        """Users' SQL, to be selected beside the columns."""
        spec = self.spec
        where = {self.where_flag: UserCondition(spec.where)} if spec.where else {}
        return where | ({self.sql_flag: UserCondition(spec.sql, spec.where)} if spec.sql and not spec.metric else {})


def expand(check: RulesSpec, dataset: Dataset, suite: Suite) -> list[Rule]:
    rules: list[Rule] = []
    seen: Counter[str] = Counter()
    for spec in check.rules:
        groups = [[name] for name in spec.each or []] or [spec.columns or ([spec.column] if spec.column else [])]
        for subjects in groups:
            name = rule_name(spec, subjects)
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            optional = check.optional and not (spec.not_null or spec.not_empty)
            optional = optional if spec.optional is None else spec.optional
            failure = Status(spec.on_fail or check.on_fail)
            own = spec.model_copy(update={"column": subjects[0], "each": None}) if spec.each else spec
            rules.append(Rule(len(rules) + 1, name, own, dataset, suite, subjects, failure, optional))
    return rules
