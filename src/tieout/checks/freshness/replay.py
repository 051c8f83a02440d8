"""A daily SLA replayed over earlier days, from the same run histories."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median, median_low

from tieout.checks.freshness.chain import Chain, View
from tieout.checks.freshness.history import cut_short
from tieout.checks.freshness.sla import due_in
from tieout.checks.freshness.timeline import stage_result, upstream_failures
from tieout.checks.freshness.trace import Step, step
from tieout.core.errors import SuiteError
from tieout.core.results.freshness import Buffer, Day, Replay
from tieout.core.units import format_count

MAX_DAYS = 366
_DAY, _MINUTE = timedelta(days=1), timedelta(minutes=1)


def replay(chain: Chain, today: View, days: int) -> Replay:
    spec = chain.spec
    if spec.at is None:
        raise SuiteError("it replays a daily SLA, and this check has no `at`")
    if not 1 <= days <= MAX_DAYS:
        raise SuiteError(f"it replays from 1 to {MAX_DAYS} days")
    moments = due_in(days, spec, today.as_of, chain.zone)
    reached = [moment for moment in moments[:-1] if not any(cut_short(chain.histories, moment, spec.max_age))]
    views = {view.as_of: view for view in [*chain.views(reached)[0], today]}
    replayed = [_day(chain, moment, views.get(moment)) for moment in moments]
    held = sum(bool(day.held) for day in replayed)
    message = f"The SLA was met on {held} of {format_count(len(views), 'day')}"
    if any(chain.is_best_case(view) for view in views.values()):
        message += ", at best: without `loaded_at`, rows that came late look punctual"
    message += "."
    if unknown := len(moments) - len(views):
        message += f" The run history does not cover {format_count(unknown, 'earlier day')}."
    buffers = (_buffer(chain, index, list(views)) for index in range(1, len(spec.stages)))
    return Replay(message=message, held=held, judged=len(views), days=replayed, buffers=[*filter(None, buffers)])


def _day(chain: Chain, moment: datetime, view: View | None) -> Day:
    if view is None:
        return Day(as_of=chain.local(moment), held=None)
    cause = chain.cause(view)
    day = Day(as_of=chain.local(moment), held=not cause, age_s=chain.age_s(view), cause=cause)
    if cause and cause.stage:
        stages = [stage_result(chain, view, index) for index in range(len(chain.names))]
        if upstream_failures(stages, cause):
            day.failed_upstream = chain.names[chain.names.index(cause.stage) - 1]
    return day


def _buffer(chain: Chain, index: int, moments: Sequence[datetime]) -> Buffer | None:
    steps = _usual_steps(chain, index, moments)
    slacks = [slack.total_seconds() for as_of, found in steps.items() if (slack := found.slack(as_of)) is not None]
    if not slacks:
        return None
    return Buffer(
        stage=chain.names[index],
        after=chain.names[index - 1],
        median_slack_s=median(slacks),
        thinnest_slack_s=min(slacks),
        races=sum(found.raced is not None for found in steps.values()),
        earliest_start=_earliest_start(chain, index, steps),
    )


def _clock_offset(chain: Chain, moment: datetime, as_of: datetime) -> timedelta:
    """How long after `as_of` by the clock, which is what a schedule follows."""
    return chain.local(moment).replace(tzinfo=None) - chain.local(as_of).replace(tzinfo=None)


def _usual_steps(chain: Chain, index: int, moments: Sequence[datetime]) -> dict[datetime, Step]:
    """Each day's run at the usual time, so that a race still counts when someone reran the stage by hand."""
    starts = {
        as_of: {
            _clock_offset(chain, run.start, as_of): run
            for run in chain.stages[index]
            if as_of - _DAY < run.start <= as_of
        }
        for as_of in moments
    }
    if not any(starts.values()):
        return {}
    usual = median_low(max(runs) for runs in starts.values() if runs)
    return {
        as_of: step(runs[min(runs, key=lambda start: abs(start - usual))], chain.stages[index - 1])
        for as_of, runs in starts.items()
        if runs
    }


def _earliest_start(chain: Chain, index: int, steps: dict[datetime, Step]) -> str | None:
    """After every run that the stage read or raced, and when no other was under way on any of the days."""
    awaited = [(upstream.end, as_of) for as_of, found in steps.items() if (upstream := found.raced or found.read)]
    ends = [_clock_offset(chain, end, as_of) for end, as_of in awaited if end]
    if len(ends) < len(awaited):  # one has not ended yet
        return None
    busy = sorted(
        (_clock_offset(chain, run.start, as_of), _clock_offset(chain, run.end, as_of))
        for as_of in steps
        for run in chain.stages[index - 1]
        if run.end and abs(run.start - as_of) < 2 * _DAY
    )
    earliest = _whole_minutes(max(ends))
    for start, end in busy:
        if start <= earliest < end:
            earliest = _whole_minutes(end)
    assert chain.spec.at is not None
    return f"{datetime.combine(max(steps).date(), chain.spec.at) + earliest:%H:%M}"


def _whole_minutes(span: timedelta) -> timedelta:
    return -(-span // _MINUTE) * _MINUTE
