"""`tieout history --html`: calculations for its template."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from tieout.core.results.base import Status, worst
from tieout.core.results.history import CheckHistory, History, SeriesHistory, Trend, figure_label
from tieout.report.html.pages import render
from tieout.report.messages import STATUSES, owners

OPEN_CHARTS = 6  # of one check; the rest are folded away


@dataclass(frozen=True)
class Chart:
    """Positions are percentages, from the left and from the top."""

    points: list[tuple[float, float]]
    low: float
    high: float
    zero: float | None  # where it lies between them


def history_page(history: History) -> str:
    checks = [check for series in history.series for check in series.checks]
    status = worst(check.status for check in checks)
    return render(
        "history.html",
        history=history,
        tone=status if checks else "info",
        headline=_headline(checks, status),
        owners=owners(checks),
        chart=chart,
        calendar=calendar,
        figure_label=figure_label,
        open_charts=OPEN_CHARTS,
    )


def _headline(checks: list[CheckHistory], status: Status) -> str:
    if not checks:
        return "No run is recorded"
    if status is Status.PASS:
        return "Every check passed when it last ran"
    count = sum(check.status is status for check in checks)
    some = "The check" if len(checks) == 1 else f"{count:,} of {len(checks):,} checks"
    outcome = {Status.WARN: "gave a warning", Status.FAIL: "failed", Status.ERROR: "could not be judged"}[status]
    return f"{some} {outcome} when last run"


def chart(trend: Trend) -> Chart:
    low, high = min(trend.values), max(trend.values)
    seconds = [moment.timestamp() for moment in trend.times]
    across = seconds if seconds[-1] > seconds[0] else list(range(len(seconds)))  # replays of one moment

    def height(value: float) -> float:
        return round(100 * (high - value) / (high - low), 1) if high > low else 50

    lefts = (100 * (x - across[0]) / (across[-1] - across[0]) if len(across) > 1 else 100 for x in across)
    points = [(round(left, 1), height(value)) for left, value in zip(lefts, trend.values, strict=True)]
    return Chart(points, low, high, height(0) if low < 0 < high else None)


def calendar(check: CheckHistory, series: SeriesHistory) -> Iterator[tuple[date, str, str]]:
    """Each day from the series' first to its last, with a tone and the words for it."""
    known = {past.day: past for past in check.days}
    first = min((other.days[0].day for other in series.checks if other.days), default=series.last_day)
    for number in range((series.last_day - first).days + 1):
        past = known.get(day := first + timedelta(number))
        if past is None:
            yield day, "none", "No run"
        elif past.kept is None:
            yield day, past.status, STATUSES[past.status]
        else:
            yield (day, "pass", "Kept") if past.kept else (day, "fail", "Missed")
