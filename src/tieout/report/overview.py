"""A compare of two schemas, which the reports show with a line for each table."""

from dataclasses import dataclass

from tieout.core.results.base import CheckResult, RunResult, Status
from tieout.core.results.compare import CompareResult
from tieout.core.results.scope import DataScope
from tieout.core.units import format_count
from tieout.report.messages import format_totals, worst_first
from tieout.report.scope import database_of

COUNTS = {
    "source_rows": "Source rows",
    "target_rows": "Target rows",
    "changed": "Changed",
    "missing": "Missing",
    "extra": "Extra",
    "within_tolerance": "Within tolerance",
    "accepted": "Accepted",
    "settled": "Settled",
}
_ONLY_IF_ANY = ("within_tolerance", "settled")


@dataclass(frozen=True)
class Overview:
    name: str
    source: str
    target: str
    names: str  # how tables and columns were paired
    checks: list[CheckResult]  # the worst first

    @property
    def compared(self) -> list[CompareResult]:
        return [check for check in self.checks if isinstance(check, CompareResult)]

    @property
    def sums(self) -> dict[str, int]:
        """Each of `COUNTS` that is worth a column, over all the tables that were compared."""
        sums = {name: sum(getattr(check, name) for check in self.compared) for name in COUNTS}
        return {name: count for name, count in sums.items() if count or name not in _ONLY_IF_ANY}

    @property
    def summary(self) -> str:
        words = {Status.ERROR: "not judged", Status.FAIL: "failed", Status.WARN: "with a warning"}
        counts = {word: sum(c.status is status for c in self.checks) for status, word in words.items()}
        counts["passed"] = len(self.checks) - sum(counts.values())
        return f"{format_count(len(self.checks), 'table')}: " + ", ".join(f"{n:,} {w}" for w, n in counts.items() if n)


def overviews(run: RunResult) -> list[Overview]:
    found = []
    for schemas in [] if run.dry_run else run.schemas:
        if checks := worst_first(check for check in run.checks if check.group == schemas.name and check.table):
            source, target = (_schema(end) for end in (schemas.source, schemas.target))
            found.append(Overview(schemas.name, source, target, schemas.names, checks))
    return found


def _schema(end: DataScope) -> str:
    return database_of(end) + ("" if end.table in (None, "*") else f" ({end.table})")


def format_structure(check: CompareResult) -> str:
    """The number of findings, or that none were sought."""
    if check.structure:
        return format_count(len(check.structure), "finding")
    return "no findings" if check.scope.structure in ("warn", "fail") else "not checked"


def total_lines(check: CompareResult) -> list[tuple[str, str]]:
    """Each totalled column, with its sum on both sides."""
    lines = []
    for name, totals in check.totals.items():
        source, *_, target = format_totals(totals).values()
        lines.append((name, f"{source} on both sides" if source == target else f"{source} to {target}"))
    return lines
