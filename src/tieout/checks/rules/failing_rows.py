"""The rows that broke a rule: a few as samples, and all of them for `--rows`."""

from collections import defaultdict
from dataclasses import dataclass, replace

from tieout.checks.context import Context
from tieout.checks.rules.buckets import Buckets
from tieout.checks.rules.row_rules import in_worst_segments
from tieout.checks.rules.rule import Rule
from tieout.checks.rules.tally import Level
from tieout.core.results.rules import FailingRow, RowRuleResult
from tieout.core.types import TEXT, Column
from tieout.engines.base import Relation
from tieout.local.export import write_rows
from tieout.sql.expressions import any_of, only_if

SAMPLES = 5
_ROWS_AT_ONCE = 200
_RULES_AT_ONCE = 40


@dataclass(frozen=True)
class Broken:
    rule: Rule
    buckets: Buckets
    result: RowRuleResult
    missed: Level | None
    shown: list[str]

    @property
    def has_sound_segments(self) -> bool:
        """Whether some failing rows may lie in segments that pass."""
        return bool(self.rule.by and self.missed and self.missed.allows_failures)

    @property
    def failures(self) -> int:
        result = self.result
        return result.total - result.match - (result.null + result.empty if result.optional else 0)

    @property
    def sampled(self) -> tuple[str, int]:
        """Which rows to sample, and how many there are. A wrong value tells more than a missing one."""
        if wrong := self.result.not_match + self.result.type_mismatch:
            return replace(self.buckets, optional=True).failing, wrong
        return self.buckets.failing, self.failures

    @property
    def wants_samples(self) -> bool:
        return len(self.result.samples) < min(self.sampled[1], SAMPLES)


def add_samples(rules: list[Broken]) -> None:
    """Rules share a query that stops early. Those that fail often are soon served, and leave it to the rest."""
    by_relation: defaultdict[Relation, list[Broken]] = defaultdict(list)
    for broken in rules:
        if broken.has_sound_segments:
            _sample_segments(broken)
        else:
            by_relation[broken.buckets.relation].append(broken)
    for relation, group in by_relation.items():
        while waiting := [broken for broken in group if broken.wants_samples][:_RULES_AT_ONCE]:
            _sample(relation, waiting)
            # Rows that changed meanwhile (a view of the clock, say) must not keep this going.
            if all(broken.wants_samples for broken in waiting):
                group = [broken for broken in group if broken not in waiting]


def _sample(relation: Relation, rules: list[Broken]) -> None:
    names = list(dict.fromkeys(name for broken in rules for name in broken.shown))
    items = [*(only_if(broken.sampled[0], broken.buckets.bucket) for broken in rules), *map(relation.to_text, names)]
    failing = any_of(*(broken.sampled[0] for broken in rules))
    limit = SAMPLES if len(rules) == 1 else _ROWS_AT_ONCE
    limit = min(limit, sum(broken.sampled[1] for broken in rules))
    rows = relation.engine.rows(f"SELECT {', '.join(items)} FROM {relation.sql} t WHERE {failing} LIMIT {limit}")
    for index, broken in enumerate(rules):
        found = [row for row in rows if row[index]]
        broken.result.samples = [
            FailingRow(bucket=row[index], row=_cells(broken, dict(zip(names, row[len(rules) :], strict=True))))
            for row in found[:SAMPLES]
        ]


def _sample_segments(broken: Broken) -> None:
    """From the segments that fall short, the worst first."""
    assert broken.missed
    buckets, relation = broken.buckets, broken.buckets.relation
    items = ", ".join([buckets.bucket, *map(relation.to_text, broken.shown)])
    blanks_last = f"CASE WHEN {any_of(buckets.null, buckets.empty)} THEN 1 ELSE 0 END"
    rows = relation.engine.rows(
        f"SELECT {items} FROM {in_worst_segments(broken.rule, buckets, broken.missed)} WHERE {buckets.failing}"
        f" ORDER BY tieout_share, {blanks_last} LIMIT {SAMPLES}"
    )
    broken.result.samples = [
        FailingRow(bucket=bucket, row=_cells(broken, dict(zip(broken.shown, printed, strict=True))))
        for bucket, *printed in rows
    ]


def _cells(broken: Broken, printed: dict[str, str | None]) -> dict[str, str | None]:
    types = broken.buckets.relation.types
    return {name: broken.rule.dataset.shown(Column(name, types[name]), printed[name]) for name in broken.shown}


def write_failing(rules: list[Broken], context: Context) -> None:
    """A row that broke two rules is there twice."""
    dataset = rules[0].rule.dataset
    names = {column.name for column in dataset.known_columns}
    relations = []
    for broken in rules:
        relation = broken.buckets.relation
        values = {
            Column("tieout_rule", TEXT): relation.dialect.text(broken.rule.name),
            Column("tieout_bucket", TEXT): broken.buckets.bucket,
        }
        values |= {column: relation.ref(column.name) for column in relation.columns if column.name in names}
        relations.append(relation.select(values, broken.buckets.failing))
    write_rows(context.data.local, relations, context.rows_file("failing"), dataset.masked)
