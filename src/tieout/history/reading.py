"""Reads what `tieout history` shows. Each query is bounded, however many runs are stored."""

import json
from collections.abc import Container, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

from tieout.core.errors import SuiteError, did_you_mean
from tieout.core.results.base import Status
from tieout.core.results.history import CheckHistory, History, PastDay, PastRun, SeriesHistory, SlaDays, Trend
from tieout.history.location import locate
from tieout.history.series import short_hash, suite_identity, without_dates
from tieout.history.store import Store
from tieout.suite.model import Suite

MAX_SERIES = 20
TREND_RUNS = 60


@dataclass(frozen=True, kw_only=True)
class Selection:
    variables: Mapping[str, str]
    only: tuple[str, ...]
    runs: int
    days: int


def read_history(suite: Suite, given: str | None, selection: Selection) -> History:
    location = locate(suite, given)
    if location is None:
        raise SuiteError("history is off; name a store with --history")
    history = History(suite=suite.name, store=str(location))
    if not isinstance(location, Path) or location.exists():
        names = selection.only or suite.check_names  # a check that has left the suite is no longer failing
        with closing(Store.at(location, suite.inputs)) as store, store.transaction():
            reader = _Reader(store, suite.zone, selection, names)
            _fill(history, reader, suite_identity(suite, location), suite.variables)
    for check in (check for series in history.series for check in series.checks):
        check.owner = suite.owners.get(_check_of(check.name, suite.check_names) or "")
    shown = {check.name for series in history.series for check in series.checks}
    if history.series and (
        absent := [name for name in selection.only if not any(_check_of(each, [name]) for each in shown)]
    ):
        raise SuiteError(f"no check `{absent[0]}` has run in the last {selection.days:,} days of this history")
    if not history.series:
        history.notes.insert(0, f"No run of {suite.name} is recorded in {location}.")
    elif not shown:
        history.notes.append("None of the suite's present checks has run; --only shows one that it used to have.")
    history.series = [series for series in history.series if series.checks]
    return history


def _check_of(name: str, checks: Sequence[str]) -> str | None:
    """The check that a result came from: `shop.orders` is from `shop`, if that has one result for each table."""
    return max((check for check in checks if name == check or name.startswith(f"{check}.")), key=len, default=None)


def _is_superseded(check: CheckHistory, checks: Sequence[CheckHistory]) -> bool:
    """A compare of two schemas has a result of its own only while its tables cannot be listed."""
    tables = (other for other in checks if other.name.startswith(f"{check.name}.") and other.kind == check.kind)
    return check.status is Status.ERROR and any(table.last_at > check.last_at for table in tables)


def _fill(history: History, reader: "_Reader", identity: str, settings: Container[str]) -> None:
    """Add the selected series to `history`. `settings` are the variables that the suite needs to find its history."""
    store, selection = reader.store, reader.selection
    sql = "SELECT series, variables, runs FROM tieout_series WHERE suite = ? ORDER BY recorded_at DESC"
    found = [(key, json.loads(variables), runs) for key, variables, runs in store.rows(sql, identity)]
    if not found:
        others = [name for (name,) in store.rows("SELECT DISTINCT suite FROM tieout_series ORDER BY suite LIMIT 8")]
        history.notes += [f"It holds runs of {', '.join(others)}."] if others else []
    for name, value in selection.variables.items():
        if any(name in variables for _, variables, _ in found):
            texts = (without_dates(value), without_dates(value, ()))
            spellings = (*texts, *map(short_hash, texts))
            found = [series for series in found if series[1].get(name) in spellings]
            history.notes += [] if found else [f"That is, none with this value of `{name}`."]
        elif found and name not in settings:  # a date, for one, is in no series
            known = dict.fromkeys(known for _, variables, _ in found for known in variables)
            raise SuiteError(
                f"--var selects nothing, as no series has the variable `{name}`{did_you_mean(name, known)}"
            )
    history.series = [reader.series(*series) for series in found[:MAX_SERIES]]
    if len(found) > MAX_SERIES:
        history.notes.append(f"These are the latest {MAX_SERIES} of {len(found):,} series; pick one with --var.")


@dataclass
class _Reader:
    store: Store
    zone: tzinfo
    selection: Selection
    names: Sequence[str]  # of the checks to show; all if there are none

    def series(self, key: str, variables: dict[str, str], total: int) -> SeriesHistory:
        runs = self._runs(key)
        last = runs[0].now.date()
        first = last - timedelta(self.selection.days - 1)
        days: dict[str, list[PastDay]] = {}
        sql = "SELECT name, day, status, kept FROM tieout_days WHERE series = ? AND day >= ? ORDER BY day"
        # A check is listed if it ran within a month, however few days are counted.
        for name, day, status, kept in self.store.rows(sql, key, min(first, last - timedelta(31)).isoformat()):
            if not self.names or _check_of(name, self.names):
                held = None if kept is None else bool(kept)
                days.setdefault(name, []).append(PastDay(day=date.fromisoformat(day), status=Status(status), kept=held))
        checks = [self._check(key, name, [day for day in days[name] if day.day >= first]) for name in sorted(days)]
        checks = [check for check in checks if not _is_superseded(check, checks)]
        checks.sort(key=lambda check: -check.status.rank)
        return SeriesHistory(
            variables=variables, total_runs=total, first_day=first, last_day=last, runs=runs, checks=checks
        )

    def _runs(self, key: str) -> list[PastRun]:
        rows = self.store.rows(
            "SELECT run_id, judged_at, started_at, duration_s, status, message FROM tieout_runs WHERE series = ?"
            " ORDER BY judged_at DESC, run DESC LIMIT ?",
            *(key, self.selection.runs),
        )
        return [
            PastRun(
                run_id=run_id,
                now=self._moment(judged_at),
                started_at=self._moment(started_at),
                duration_s=duration_s,
                status=Status(status),
                message=message,
            )
            for run_id, judged_at, started_at, duration_s, status, message in rows
        ]

    def _check(self, key: str, name: str, days: list[PastDay]) -> CheckHistory:
        rows = self.store.rows(
            "SELECT judged_at, figures, kind, status, message, missed FROM tieout_checks WHERE series = ? AND name = ?"
            " ORDER BY judged_at DESC, run DESC LIMIT ?",
            *(key, name, max(self.selection.runs, TREND_RUNS)),
        )
        judged_at, _, kind, status, message, missed = rows[0]
        since, runs = self._streak(key, name, Status(status))
        judged = [day.kept for day in days if day.kept is not None]
        kept = sum(judged)
        return CheckHistory(
            name=name,
            kind=kind,
            status=Status(status),
            message=message,
            missed=json.loads(missed),
            last_at=self._moment(judged_at),
            since=since,
            runs=runs,
            promise=SlaDays(kept_days=kept, judged_days=len(judged), rate=100 * kept / len(judged)) if judged else None,
            days=days,
            trends=self._trends([(row[0], row[1]) for row in rows]),
        )

    def _streak(self, key: str, name: str, status: Status) -> tuple[datetime, int]:
        where = "FROM tieout_checks WHERE series = ? AND name = ? AND status = ?"
        latest = f"SELECT judged_at, run {where} ORDER BY judged_at DESC, run DESC LIMIT 1"
        others = [other.value for other in Status if other not in (status, Status.ERROR)]
        ended = max(
            (tuple(row) for other in others for row in self.store.rows(latest, key, name, other)), default=("", 0)
        )
        streak = f"SELECT min(judged_at), count(*) {where} AND (judged_at, run) > (?, ?)"
        [(since, runs)] = self.store.rows(streak, key, name, status.value, *ended)
        return self._moment(since), runs

    def _trends(self, newest_first: list[tuple[str, str]]) -> dict[str, Trend]:
        """A trend for each figure of the check's latest run, which leaves out rules that were removed."""
        runs = [(self._moment(at), figures) for at, text in newest_first if (figures := json.loads(text))]
        trends = {name: Trend(unit=unit) for _, figures in runs[:1] for unit in figures for name in figures[unit]}
        for at, figures in reversed(runs):
            for name, trend in trends.items():
                if (value := figures.get(trend.unit, {}).get(name)) is not None:
                    trend.times.append(at)
                    trend.values.append(value)
        return trends

    def _moment(self, text: str) -> datetime:
        return datetime.fromisoformat(text).astimezone(self.zone)
