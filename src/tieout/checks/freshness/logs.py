"""Runs from a dataset with the columns started_at, ended_at and status."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from tieout.checks.freshness.columns import TimeColumn, TimeTable
from tieout.core.errors import DataError, SuiteError
from tieout.core.privacy import MASK, private
from tieout.core.times import to_zone
from tieout.core.units import format_count
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.services.runs import ListedRun, Pages, normalize_status, status_map, unknown_status, zoneless_end
from tieout.sql.display import display_text
from tieout.sql.expressions import TRUE, Select, all_of, any_of, only_if
from tieout.suite.freshness import Outcome

MAX_RUNS = 200_000  # in one stretch of time
_MAX_STATUSES = 1000
_FEW = 2000  # runs that are fetched at once

STATUSES = status_map(
    success="success succeeded completed ok successful",
    failed="failed failure fail error errored cancelled canceled aborted killed crashed stopped timeout timedout"
    " upstreamfailed",
    running="running inprogress started queued pending",
    skipped="skipped",
)


def pages(dataset: Dataset, known: Mapping[str, Outcome], now: datetime, notes: list[str]) -> Pages:
    """The whole log is checked where it is, and only its recent rows are fetched."""
    names = {name: _column(dataset, name) for name in ("started_at", "ended_at")}
    if masked := [name for name in names.values() if name in dataset.masked]:
        raise SuiteError(f"`{masked[0]}` cannot be masked, as a stage's times are reported", dataset.spec.place("mask"))
    table = TimeTable(dataset, names, {"status": _column(dataset, "status")}, notes)
    left = table.run(lambda: _check(table, known))
    relation, (start, end) = table.relation, table.times
    values = [relation.to_text("status"), *start.to_text(), *end.to_text()]
    for window in [TRUE] if left <= _FEW else _windows(start, now):
        rows = table.rows(Select(values, table.source, window, limit=MAX_RUNS + 1))
        if len(rows) > MAX_RUNS:
            raise DataError(f"`{dataset.name}` has more than {MAX_RUNS:,} runs to read; narrow it with `where`")
        yield [_listed(row, relation, start, end, known) for row in rows]
        if not (left := left - len(rows)):
            return


def _column(dataset: Dataset, name: str) -> str:
    """An export may call it `Started At`."""
    alike = [column.name for column in dataset.known_columns if normalize_status(column.name) == normalize_status(name)]
    return alike[0] if len(alike) == 1 else dataset.column(name).name


def _windows(start: TimeColumn, now: datetime) -> Iterator[str]:
    edges = [now - timedelta(days=4**power) for power in range(1, 7)]
    yield any_of(start.compared(">=", edges[0]), f"{start.cast.guarded} IS NULL")
    for later, earlier in zip(edges, [*edges[1:], None], strict=True):
        yield all_of(start.compared("<", later), start.compared(">=", earlier) if earlier else TRUE)


def _check_times(table: TimeTable, times: TimeColumn) -> None:
    """Only text is refused. A zero date is a common way to write "not yet"."""
    if not times.is_text:
        return
    counts = map(table.relation.dialect.count_where, (times.unreadable, times.zoneless))
    first = f"MIN({only_if(times.unreadable, times.stored)})"
    [(unreadable, zoneless, example)] = table.rows(Select([*counts, first], table.source))
    if unreadable:
        example = private(f", such as `{example[:60]}`", "")
        raise DataError(
            f"`{times.name}` of `{times.dataset.name}` is not a time in {format_count(unreadable)}{example}"
        )
    if zoneless:
        times.require_zone()


def _check(table: TimeTable, known: Mapping[str, Outcome]) -> int:
    """Check all times, and the statuses of the runs that have ended. Returns the number of all runs."""
    for times in table.times:
        _check_times(table, times)
    dataset, relation, end = table.dataset, table.relation, table.times[1]
    dialect, status = relation.dialect, relation.to_text("status")
    items = [status, dialect.count_where(f"{end.cast.guarded} IS NOT NULL"), "COUNT(*)"]
    groups = [status, dialect.binary_collate(status)]
    rows = table.rows(Select(items, table.source, group_by=groups, limit=_MAX_STATUSES + 1))
    if len(rows) > _MAX_STATUSES:
        raise DataError(f"`status` of `{dataset.name}` has more than {_MAX_STATUSES:,} different values")
    masked = _column(dataset, "status") in dataset.masked
    for word in sorted(display_text(word, relation.types["status"]) or "" for word, ended, _ in rows if ended):
        if normalize_status(word) in known:
            continue
        if not word.strip():
            raise DataError(f"a run in `{dataset.name}` has ended but has no status")
        raise unknown_status(MASK if masked else word)
    return sum(count for *_, count in rows)


def _listed(
    row: tuple[Any, ...], relation: Relation, start: TimeColumn, end: TimeColumn, known: Mapping[str, Outcome]
) -> ListedRun:
    status = display_text(row[0], relation.types["status"]) or ""
    started, ended = start.newest(*row[1:3]), end.newest(*row[3:5])
    if ended is None and known.get(normalize_status(status)) != "skipped":
        return ListedRun(status, started, None, "running" if started or status.strip() else "skipped")
    if started and ended and row[3]:
        ended = zoneless_end(ended, started, end.dataset.zone)
    if ended and (started is None or ended < started) and known.get(normalize_status(status)) == "success":
        fault = "has no `started_at`" if started is None else "ends before it starts"
        when = private(f" that ended at {to_zone(ended, end.dataset.zone):%Y-%m-%d %H:%M:%S}", "")
        raise DataError(f"in `{end.dataset.name}`, a run{when} {fault}")
    return ListedRun(status, started, ended)
