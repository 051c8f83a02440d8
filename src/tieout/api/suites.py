"""`tieout.run`."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from tieout.api.result import Result, result_of
from tieout.core.errors import SuiteError
from tieout.core.results.base import RunResult
from tieout.core.times import parse_moment
from tieout.core.units import parse_duration
from tieout.runner import Options
from tieout.runner.waiting import Wait, run_and_keep
from tieout.suite.load import load_suite


def run(
    path: str | os.PathLike[str] = "tieout.yml",
    *,
    vars: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    only: str | Sequence[str] = (),
    tags: str | Sequence[str] = (),
    data: Mapping[str, object] | None = None,
    history: str | os.PathLike[str] | bool | None = None,
    wait: timedelta | str | None = None,
    wait_through_warnings: bool = False,
    alerts: bool = True,
    dry_run: bool = False,
    samples: bool = True,
    rows: str | os.PathLike[str] | None = None,
    jobs: int = 4,
    days: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Result:
    """Run a suite's checks. `data` gives dataframes by dataset name; a zoneless `now` is in the suite's zone.

    `history` is a path, a PostgreSQL URL, or False for none. `wait`, such as "30m", tries again until the suite passes.
    """
    options = Options(
        only=[only] if isinstance(only, str) else only or (),
        tags=[tags] if isinstance(tags, str) else tags or (),
        dry_run=dry_run,
        samples=samples,
        rows=Path(rows) if rows else None,
        jobs=jobs,
        days=days,
        history=None if history is None else str(history),
        alerts=alerts,
        progress=progress,
    )

    def work() -> RunResult:
        given = {name: str(value) for name, value in (vars or {}).items()}
        load = partial(load_suite, Path(path), given=given, now=_moment(now), frames=data)
        return run_and_keep(load, options, Wait(_duration(wait), wait_through_warnings))

    return result_of(Path(path).name, work, samples=samples)


def _moment(now: datetime | str | None) -> datetime | None:
    try:
        return parse_moment(now) if isinstance(now, str) else now
    except ValueError as error:
        raise SuiteError(f"--now: {error}") from None


def _duration(wait: timedelta | str | None) -> timedelta:
    try:
        return wait if isinstance(wait, timedelta) else parse_duration(str(wait or "0s"))
    except ValueError as error:
        raise SuiteError(f"--wait: {error}") from None
