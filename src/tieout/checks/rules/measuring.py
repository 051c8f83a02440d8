"""Rules are bound to real columns first, then share as few scans as they can."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from tieout.checks.context import Context
from tieout.checks.rules.binding import bind, check_pattern
from tieout.checks.rules.failing_rows import Broken, add_samples
from tieout.checks.rules.has_columns import judge_columns
from tieout.checks.rules.metric_rules import MetricJudge
from tieout.checks.rules.metrics import Metric
from tieout.checks.rules.row_rules import judge_rows
from tieout.checks.rules.rule import Rule
from tieout.checks.rules.scan import Scan
from tieout.core.errors import Cancelled, DataError, QueryError, TieoutError
from tieout.core.results.base import Status
from tieout.core.results.rules import RuleResult
from tieout.datasets.dataset import Condition, Dataset
from tieout.engines.base import Relation
from tieout.suite.rules import RulesSpec

T = TypeVar("T")

_LEADING_COLUMNS = 3


@dataclass
class Measuring:
    spec: RulesSpec
    dataset: Dataset
    context: Context
    rows: int | None = None
    results: dict[Rule, RuleResult] = field(default_factory=dict)
    broken: list[Broken] = field(default_factory=list)

    def is_sound(self, rule: Rule) -> bool:
        try:
            self._needed(rule)
            check_pattern(rule)
            for condition in rule.conditions.values():
                self.dataset.type_of(condition)
        except (DataError, Cancelled):
            raise
        except TieoutError as error:
            self._record_error(rule, error)
        return rule not in self.results

    def measure(self, rules: list[Rule]) -> None:
        """A batch that the database refuses is halved, so that a broken rule takes no neighbour with it."""
        try:
            self._measure_together(rules)
        except QueryError as error:
            if len(rules) > 1:
                self.measure(rules[: len(rules) // 2])
                self.measure(rules[len(rules) // 2 :])
            else:
                self._record_error(rules[0], error)

    def _measure_together(self, rules: list[Rule]) -> None:
        if not rules:
            return
        needed = {name for rule in rules for name in self._needed(rule)}
        conditions: dict[str, Condition] = {name: sql for rule in rules for name, sql in rule.conditions.items()}
        relation = self.dataset.select([c.name for c in self.dataset.known_columns if c.name in needed], conditions)
        # Columns that only samples show are not read through, so a file's damage there has yet to be looked for.
        self.dataset.read_columns -= needed - {name for rule in rules for name in (*rule.columns, *rule.by)}
        scan = Scan()
        scan.ask(relation, ["COUNT(*)"])
        broken: list[Broken] = []
        judges = {rule: self._apart(rule, partial(self._prepare, rule, relation, scan, broken)) for rule in rules}
        self.rows = scan.answer(relation, "COUNT(*)")
        results = {rule: self._apart(rule, judge) for rule, judge in judges.items() if judge}
        if self.context.samples:
            add_samples([one for one in broken if one.result.status is not Status.PASS])
        self.results |= {rule: result for rule, result in results.items() if result}
        self.broken += broken

    def _prepare(self, rule: Rule, relation: Relation, scan: Scan, broken: list[Broken]) -> Callable[[], RuleResult]:
        """Ask the scan for what the rule needs. What is returned judges it, once all rules have asked."""
        if rule.spec.has_columns:
            return partial(judge_columns, rule)
        if rule.spec.metric:
            ours, theirs = Metric.of(rule, relation)
            for side in filter(None, (ours, theirs)):
                side.ask(scan)
            return partial(MetricJudge(ours, theirs, self.context).result, scan)
        buckets = bind(rule, relation, self._needed(rule))
        scan.ask(buckets.relation, buckets.counts().values())

        def judge() -> RuleResult:
            one = Broken(rule, buckets, *judge_rows(rule, buckets, scan), self._shown(rule))
            broken.extend([one] if one.failures else [])
            return one.result

        return judge

    def _apart(self, rule: Rule, step: Callable[[], T]) -> T | None:
        """A fault of this rule alone, such as a value of the wrong type or a missing parent table."""
        try:
            return step()
        except (QueryError, Cancelled):
            raise
        except TieoutError as error:
            self._record_error(rule, error)
            return None

    def _record_error(self, rule: Rule, error: TieoutError) -> None:
        error.at = error.at or rule.spec.place()
        self.results[rule] = RuleResult(name=rule.name, column=rule.label, status=Status.ERROR, message=str(error))

    def _needed(self, rule: Rule) -> list[str]:
        if not rule.spec.is_row_rule:
            return [*rule.columns, *rule.by]
        whole_rows = [column.name for column in self.dataset.readable_columns] if self.context.rows_folder else []
        return [*rule.columns, *rule.by, *(self._shown(rule) if self.context.samples else []), *whole_rows]

    def _shown(self, rule: Rule) -> list[str]:
        """The columns of a sample: those that the rule reads, then those that tell which row it is."""
        read = self.dataset.mentioned(rule.spec.sql) if rule.spec.sql else []
        return list(dict.fromkeys([*rule.columns, *read, *rule.by, *self._identifying]))

    @cached_property
    def _identifying(self) -> list[str]:
        if self.spec.show is not None:
            return [self.dataset.column(name).name for name in self.spec.show]
        unreadable = self.dataset.loaded.unreadable if self.dataset.loaded else {}
        names = [column.name for column in self.dataset.readable_columns if column.name.casefold() not in unreadable]
        return self.dataset.primary_key() or names[:_LEADING_COLUMNS]
