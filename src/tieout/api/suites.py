"""`tieout.run`."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Literal

from tieout.api.result import Result, result_of
from tieout.core.errors import SuiteError, unknown
from tieout.core.privacy import without_passwords
from tieout.core.results.base import RunResult
from tieout.core.times import parse_moment
from tieout.core.units import parse_duration
from tieout.runner.older_files import no_older_scripts
from tieout.runner.options import Options, as_path
from tieout.runner.retry import run_and_publish
from tieout.suite.load import load_suite


def run(
    path: str | os.PathLike[str] = "tieout.yml",
    *,
    vars: Mapping[str, object] | None = None,
    now: date | str | None = None,
    only: str | Sequence[str] = (),
    tags: str | Sequence[str] = (),
    data: Mapping[str, object] | None = None,
    history: str | os.PathLike[str] | bool | None = None,
    wait: timedelta | str | None = None,
    fail_on: Literal["fail", "warn"] = "fail",
    alerts: bool = True,
    dry_run: bool = False,
    samples: bool = True,
    rows: str | os.PathLike[str] | None = None,
    rows_format: Literal["csv", "parquet"] | None = None,
    repair: str | os.PathLike[str] | None = None,
    write_accept: str | os.PathLike[str] | None = None,
    failed_in: str | os.PathLike[str] | None = None,
    jobs: int = 4,
    days: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Run a suite's checks. `data` gives dataframes by dataset name; a zoneless `now` is in the suite's zone.

    `history` is a path, a PostgreSQL URL, or False for none. `wait`, such as "30m", tries again until the suite passes.
    """
    options = Options(
        only=[only] if isinstance(only, str) else only or (),
        tags=[tags] if isinstance(tags, str) else tags or (),
        dry_run=dry_run,
        samples=samples,
        rows=as_path(rows),
        rows_format=rows_format,
        repair=as_path(repair),
        write_accept=as_path(write_accept),
        failed_in=as_path(failed_in),
        jobs=jobs,
        days=days,
        history=None if history is None else str(history),
        alerts=alerts,
        fail_on_warn=fail_on == "warn",
        progress=progress,
    )

    @no_older_scripts(options)
    def work() -> RunResult:
        if fail_on not in ("fail", "warn"):
            raise unknown("`fail_on` level", fail_on, ("fail", "warn"))
        given = {name: str(value) for name, value in (vars or {}).items() if value is not None}
        load = partial(load_suite, Path(path), given=given, now=_moment(now), frames=data)
        return run_and_publish(load, options, _duration(wait))

    return result_of(Path(without_passwords(os.fspath(path))).name, work, samples=samples)


def _moment(now: date | str | None) -> datetime | None:
    try:
        moment = now if now is None or isinstance(now, datetime) else parse_moment(str(now))
    except ValueError as error:
        raise SuiteError(f"--now: {error}") from None
    if moment and not 1900 <= moment.year < 9000:
        raise SuiteError(f"--now: `{now}` is not between the years 1900 and 9000")
    return moment


def _duration(wait: timedelta | str | None) -> timedelta:
    try:
        return wait if isinstance(wait, timedelta) else parse_duration(str(wait or "0s"))
    except ValueError as error:
        raise SuiteError(f"--wait: {error}") from None
