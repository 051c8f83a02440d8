"""What `tieout history` finds. Times are the moments that were judged, on the suite's clock."""

from dataclasses import dataclass, field
from datetime import date, datetime

from tieout.core.results.base import Status
from tieout.core.units import format_duration, format_percent
from tieout.core.version import VERSION


@dataclass(kw_only=True)
class PastRun:
    run_id: str
    now: datetime
    started_at: datetime
    duration_s: float
    status: Status
    message: str


@dataclass(kw_only=True)
class Trend:
    """The values of one figure, oldest first."""

    unit: str  # `number`, `percent` or `seconds`
    times: list[datetime] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def format(self, value: float) -> str:
        if self.unit == "number":
            return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
        return format_percent(value) if self.unit == "percent" else format_duration(value)


@dataclass(kw_only=True)
class PastDay:
    day: date
    status: Status  # of its last run
    kept: bool | None  # whether a freshness check's promise held; None if there is none, or it was not judged


@dataclass(kw_only=True)
class SlaDays:
    """On how many days a freshness check was within its `max_age`."""

    kept_days: int
    judged_days: int
    rate: float  # percent


@dataclass(kw_only=True)
class CheckHistory:
    name: str
    kind: str
    owner: str | None = None  # as the suite has it now
    status: Status  # this, the message and `missed` are of its latest run
    message: str
    missed: dict[str, str]  # each rule that did not pass, and why
    last_at: datetime
    since: datetime  # it has had this status from then on; a run that could not be judged does not end that
    runs: int  # with this status, since then
    promise: SlaDays | None
    days: list[PastDay]  # oldest first
    trends: dict[str, Trend]

    def notable_first(self) -> list[str]:
        """The figures' names: those of rules that did not pass, then those that changed, then the rest."""
        return sorted(self.trends, key=lambda name: (name not in self.missed, len({*self.trends[name].values}) == 1))


@dataclass(kw_only=True)
class SeriesHistory:
    variables: dict[str, str]
    total_runs: int
    first_day: date  # of the days that were looked at
    last_day: date
    runs: list[PastRun]  # newest first
    checks: list[CheckHistory]

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.variables.items())


@dataclass(kw_only=True)
class History:
    format: int = 1
    version: str = VERSION
    suite: str
    store: str
    series: list[SeriesHistory] = field(default_factory=list)  # the one that ran last comes first
    notes: list[str] = field(default_factory=list)


def figure_label(figure: str) -> str:
    return "age" if figure == "age_s" else figure.replace("slack_s:", "slack before ", 1)
