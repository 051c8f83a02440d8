"""Tries a suite until it passes or time is up. Only the last try is recorded and told."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tieout.core.errors import SuiteError
from tieout.core.results.base import CheckResult, RunResult, Status, error_result
from tieout.core.units import say_duration
from tieout.runner.checks import Options, run_checks, run_result, selected
from tieout.runner.publish import Keeper
from tieout.suite.load import BrokenSuite
from tieout.suite.model import Suite

LONGEST_PAUSE_S = 60


def run_and_keep(load: Callable[[], Suite], options: Options, wait: timedelta) -> RunResult:
    """The suite is loaded for each try, since the clock and its date variables move on."""
    deadline = time.monotonic() + (0 if options.dry_run else wait.total_seconds())
    settled: dict[str, CheckResult] = {}
    pauses = _pauses()
    good_enough = [Status.PASS] if options.fail_on_warn else [Status.PASS, Status.WARN]
    while True:
        started = datetime.now(UTC)
        suite, names = _loaded(load, options)
        with closing(Keeper(suite, options)) as keeper:
            tried = run_checks(suite, [name for name in names if name not in settled], options, keeper.baselines)
            settled |= {check.name: check for check in tried if _is_settled(check, suite)}
            checks = settled | {check.name: check for check in tried}
            result = run_result(suite, [checks[name] for name in names], started, dry_run=options.dry_run)
            awaited = [check.name for check in tried if check.name not in settled and check.status not in good_enough]
            left = deadline - time.monotonic()
            if not awaited or left <= 0:
                for doubt in suite.warnings:
                    keeper.say(doubt)
                return keeper.keep(result.failing_on("warn") if options.fail_on_warn else result)
        pause = min(next(pauses), left)
        reason = checks[awaited[0]].message.partition("\n")[0]
        keeper.say(f"trying again in {say_duration(pause)}, for {awaited[0]}: {reason}")
        options.progress(f"waiting for {', '.join(awaited)}")
        time.sleep(pause)


def _loaded(load: Callable[[], Suite], options: Options) -> tuple[Suite, list[str]]:
    """A mistake, such as an unset password or a renamed check, is not recorded, but the sound alerts tell of it."""
    suite = None
    try:
        suite = load()
        return suite, selected(suite, options)
    except SuiteError as error:
        if sound := error.suite if isinstance(error, BrokenSuite) else suite:
            with closing(Keeper(sound, options)) as keeper:
                keeper.tell(error_result(sound.name, str(error)), keeper.ledger)
        raise


def _is_settled(check: CheckResult, suite: Suite) -> bool:
    """A daily promise is about a moment that has passed, so waiting cannot change its verdict."""
    return getattr(suite.checks[check.name], "at", None) is not None and check.status is not Status.ERROR


def _pauses() -> Iterator[float]:
    pause = 1
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE_S)
