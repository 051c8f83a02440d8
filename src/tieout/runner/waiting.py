"""Tries a suite until it passes or time is up. Only the last try is recorded and told."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tieout.core.results.base import CheckResult, RunResult, Status, unjudged
from tieout.core.units import say_duration
from tieout.runner.checks import Options, run_checks, run_result, selected
from tieout.runner.keeping import Keeper
from tieout.suite.load import BrokenSuite
from tieout.suite.model import Suite

LONGEST_PAUSE_S = 60


@dataclass(frozen=True)
class Wait:
    duration: timedelta = timedelta()
    through_warnings: bool = False  # as with --fail-on warn

    def is_over_for(self, check: CheckResult) -> bool:
        return check.status is Status.PASS or (check.status is Status.WARN and not self.through_warnings)


def run_and_keep(load: Callable[[], Suite], options: Options, wait: Wait) -> RunResult:
    """The suite is loaded for each try, since the clock and its date variables move on."""
    deadline = time.monotonic() + (0 if options.dry_run else wait.duration.total_seconds())
    settled: dict[str, CheckResult] = {}
    pauses = _pauses()
    while True:
        started, suite = datetime.now(UTC), _loaded(load, options)
        names = selected(suite, options)
        with closing(Keeper(suite, options)) as keeper:
            tried = run_checks(suite, [name for name in names if name not in settled], options, keeper.baselines)
            settled |= {check.name: check for check in tried if _is_settled(check, suite)}
            checks = settled | {check.name: check for check in tried}
            result = run_result(suite, [checks[name] for name in names], started, dry_run=options.dry_run)
            awaited = [check.name for check in tried if check.name not in settled and not wait.is_over_for(check)]
            left = deadline - time.monotonic()
            if not awaited or left <= 0:
                return keeper.keep(result)
        pause = min(next(pauses), left)
        reason = checks[awaited[0]].message.partition("\n")[0]
        keeper.say(f"trying again in {say_duration(pause)}, for {awaited[0]}: {reason}")
        options.progress(f"waiting for {', '.join(awaited)}")
        time.sleep(pause)


def _loaded(load: Callable[[], Suite], options: Options) -> Suite:
    """A suite with a mistake in it, such as an unset password, is not recorded, but its sound alerts tell of it."""
    try:
        return load()
    except BrokenSuite as error:
        if error.suite:
            with closing(Keeper(error.suite, options)) as keeper:
                keeper.tell(unjudged(error.suite.name, str(error)), keeper.ledger)
        raise


def _is_settled(check: CheckResult, suite: Suite) -> bool:
    """A daily promise is about a moment that has passed, so waiting cannot change its verdict."""
    return getattr(suite.checks[check.name], "at", None) is not None and check.status is not Status.ERROR


def _pauses() -> Iterator[float]:
    pause = 1
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE_S)
