"""What the timelines say of a stage's runs."""

from itertools import groupby

from tieout.core.results.freshness import FreshnessResult, OtherRun, StageResult
from tieout.core.units import format_duration


def streaks(stage: StageResult) -> list[list[OtherRun]]:
    """The other runs, with those in a row that ended alike taken together."""
    return [list(runs) for _, runs in groupby(stage.other_runs, lambda run: (run.status, run.raced))]


def format_race(stage: StageResult, before: StageResult) -> str:
    """How early a stage started: `15 min before load ended`."""
    raced = next((run for run in before.other_runs if run.raced), None)
    if raced and not raced.ended_at:
        return f"while {before.name} was running"
    ended = "failed" if raced and raced.status == "failed" else "ended"
    return f"{format_duration(abs(stage.slack_s or 0))} before {before.name} {ended}"


def had_time_to_spare(result: FreshnessResult, stage: StageResult, before: StageResult) -> bool:
    """Slack is time to spare only if the stage read the latest attempt at its input, and the data came in time."""
    passed_over = any(stage.started_at and run.started_at <= stage.started_at for run in before.other_runs)
    return not result.cause and not passed_over
