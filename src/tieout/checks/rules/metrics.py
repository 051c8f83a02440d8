"""A metric's value for each segment of a dataset: the rule's own, or the one that `same_as` names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tieout.checks.rules import measures
from tieout.checks.rules.buckets import seen_by
from tieout.checks.rules.measures import Measure, Measured
from tieout.checks.rules.operands import asks_for_boolean, kind_spelt, kind_wanted, values_of
from tieout.checks.rules.rule import Rule
from tieout.checks.rules.scan import Scan, statement
from tieout.checks.rules.segments import Labels, segment_keys
from tieout.core.errors import SuiteError
from tieout.core.types import MOMENTS, NUMBERS, Kind, Type
from tieout.data.database import Relation
from tieout.data.dataset import Dataset
from tieout.sql.syntax import TRUE
from tieout.suite.fields import UserSql

MAX_SEGMENTS = 100_000


@dataclass
class Metric:
    rule: Rule
    dataset: Dataset
    relation: Relation
    column: str | None
    by: list[str]
    where: UserSql | None
    seen: str = TRUE
    opposite: Kind | None = None  # the kind of the column that `same_as` sets it against
    by_kinds: dict[str, Kind] = field(default_factory=dict)  # the type in which a segment meets the other side's

    @classmethod
    def of(cls, rule: Rule, relation: Relation) -> "tuple[Metric, Metric | None]":
        column = rule.columns[0] if rule.columns else None
        ours = cls(rule, rule.dataset, relation, column, rule.by, rule.spec.where, seen_by(rule, relation))
        if not (target := rule.spec.same_as):
            return ours, None
        other = rule.dataset.session.dataset(target.dataset)
        names = [other.column(target.column_or(column)).name] if column else []
        by = [other.column(name).name for name in rule.spec.by]
        rows = relation if rule.spec.sql else other.select([*names, *by], where=target.where)
        theirs = cls(rule, other, rows, next(iter(names), None), by, target.where)
        if column:
            ours.opposite, theirs.opposite = rows.types[names[0]].kind, relation.types[column].kind
        for our, their in zip(ours.by, by, strict=True):
            kinds = {rule.dataset.column(our).type.kind, other.column(their).type.kind}
            if kind := next((kind for kind in (Kind.BOOLEAN, *NUMBERS, *MOMENTS) if kind in kinds), None):
                ours.by_kinds[our] = theirs.by_kinds[their] = kind
        return ours, theirs

    @property
    def is_masked(self) -> bool:
        sql = self.rule.spec.sql
        read = self.dataset.mentioned(sql) if sql else [self.column]
        return self.rule.spec.metric != "distinct" and not self.dataset.masked.isdisjoint(read)

    @cached_property
    def measure(self) -> Measure:
        spec = self.rule.spec
        if spec.sql:
            return self._users_sql(spec.sql)
        if self.column is None:
            return measures.row_count(self.relation, self.seen)
        assert spec.metric
        kind = self._kind(self.column)
        return measures.of_column(spec.metric, self.dataset, self.relation, self.column, kind, self.seen, self.by)

    @cached_property
    def sql(self) -> str:
        relation, aggregates = self.measure.relation, self.measure.aggregates
        labels = [self._label(relation, name) for name in self.by]
        if self.rule.spec.sql:
            return f"{statement(relation, [*labels, *aggregates])} LIMIT {MAX_SEGMENTS + 1}"
        if not self.by:
            return statement(relation, aggregates)
        keys = segment_keys(relation, self.by)
        seen = self.seen if relation is self.relation else TRUE
        items = ", ".join([*(f"MIN({label})" for label in labels), *aggregates])
        return f"SELECT {items} FROM {relation.sql} t WHERE {seen} GROUP BY {', '.join(keys)} LIMIT {MAX_SEGMENTS + 1}"

    def ask(self, scan: Scan) -> None:
        if not (self.by or self.rule.spec.sql):
            scan.ask(self.measure.relation, self.measure.aggregates)

    def values(self, scan: Scan) -> dict[Labels, Measured]:
        measure, width = self.measure, len(self.by)
        if not (self.by or self.rule.spec.sql):
            return {(): measure.finish([scan.answer(measure.relation, sql) for sql in measure.aggregates])}
        rows = measure.relation.engine.rows(self.sql)
        if len(rows) > MAX_SEGMENTS and self.by:
            raise SuiteError(f"`by` makes more than {MAX_SEGMENTS:,} segments, which is the limit for a metric")
        if len(rows) > 1 and not self.by:
            raise SuiteError("`metric: sql` must give one value: use an aggregate, such as sum(...)")
        return {row[:width]: measure.finish(row[width:]) for row in rows}

    def _label(self, relation: Relation, name: str) -> str:
        if name in self.by_kinds and relation.types[name].is_text:
            return f"COALESCE({self.dataset.portable(relation, name, self.by_kinds[name])}, {relation.ref(name)})"
        return relation.printed(name)

    def _users_sql(self, sql: UserSql) -> Measure:
        relation = self.dataset.aggregate(sql, [self.dataset.column(name) for name in self.by], self.where)
        spec, column = self.rule.spec, relation.columns[-1]
        type = column.type
        if type.kind is Kind.TEXT:
            type = Type(kind_wanted(spec, type), as_text=True)
        elif type.kind is Kind.INTEGER and asks_for_boolean(spec):
            type = Type(Kind.BOOLEAN, as_text=True)
        elif type.kind not in (*NUMBERS, *MOMENTS, Kind.TIME, Kind.BOOLEAN) and values_of(spec):
            hint = "a number, such as its seconds" if type.kind is Kind.INTERVAL else "a number, a time or text"
            raise SuiteError(f"this SQL's type is {type.kind}, which no value is compared with; give {hint}", sql.at)

        def finish(row: Sequence[Any]) -> Measured:
            return measures.from_printed(row[0], type, self.dataset)

        return Measure(relation, type.kind, [relation.printed(column.name)], finish)

    def _kind(self, name: str) -> Kind:
        spec, stored = self.rule.spec, self.relation.types[name]
        if spec.type:
            return spec.type
        if spec.metric not in ("min", "max"):
            return stored.kind if spec.metric == "distinct" else Kind.DECIMAL
        if stored.kind is not Kind.TEXT:
            return Kind.DECIMAL if stored.kind in NUMBERS else stored.kind
        if self.opposite in (*NUMBERS, *MOMENTS):
            return Kind.DECIMAL if self.opposite in NUMBERS else Kind.TIMESTAMP
        return (
            kind_spelt(values) if (values := values_of(spec)) else measures.kind_held(self.dataset, self.relation, name)
        )
