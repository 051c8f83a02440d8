"""The time axis of the freshness template."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from tieout.core.results.freshness import FreshnessResult
from tieout.core.times import to_zone

MOST_TICKS = 6
_DAY = timedelta(days=1)
_STEPS = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 480, 720, 1440)]


@dataclass(frozen=True)
class Axis:
    """Moments are placed by their seconds from `as_of`, which no date at the calendar's end can overflow."""

    as_of: datetime
    first: float
    last: float

    def seconds(self, moment: datetime | None) -> float:
        """Seconds from `as_of`. None, the end of a run in progress, counts as `as_of`."""
        return (moment - self.as_of).total_seconds() if moment else 0

    def at(self, seconds: float) -> float:
        """In percent of the width."""
        return round(100 * (max(seconds, self.first) - self.first) / (self.last - self.first), 2)

    def span(self, start: float, end: float) -> str:
        return f"left:{self.at(start)}%;width:{round(self.at(end) - self.at(start), 2)}%"

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Round times, away from the edges, where a label would be cut."""
        least = timedelta(seconds=self.last - self.first) / MOST_TICKS
        step = next((step for step in _STEPS if step >= least), (least.days + 1) * _DAY)
        tomorrow = self.as_of.replace(hour=0, minute=0, second=0, microsecond=0) + _DAY
        for index in count():
            seconds = self.seconds(tomorrow) - index * step.total_seconds()
            if self.at(seconds) < 4:
                return
            if self.at(seconds) <= 96:
                tick = tomorrow - index * step
                day = f"{tick:%b %Y}" if step.days > 30 else f"{tick.day} {tick:%b}"
                yield self.at(seconds), f"{tick:%H:%M}" if tick.hour or tick.minute else day

    def clock(self, moment: datetime, since: datetime | None = None) -> str:
        """A time in the axis's zone, with the day unless that is obvious."""
        local, known = (to_zone(time, self.as_of.tzinfo or UTC) for time in (moment, since or self.as_of))
        return f"{local:%H:%M}" if local.date() == known.date() else f"{local.day} {local:%b %H:%M}"


def axis(result: FreshnessResult) -> Axis:
    """An axis that spans the age and every run, and the limit too unless that would squeeze them."""
    times = [(stage.started_at, stage.ended_at) for stage in result.stages]
    times += [(run.started_at, run.ended_at) for stage in result.stages for run in stage.other_runs]
    seconds = [(moment - result.as_of).total_seconds() for pair in times for moment in pair if moment]
    first = min([-60, -(result.age_s or 0), *seconds])
    if not result.stages or result.max_age_s <= -3 * first:
        first = min(first, -result.max_age_s)
    last = max([0, *seconds])
    margin = (last - first) / 50
    return Axis(result.as_of, first - margin, last + margin)
