"""`tieout.run`."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from tieout.api.result import Result, result_of
from tieout.core.errors import SuiteError
from tieout.core.results.base import RunResult
from tieout.core.times import parse_moment
from tieout.runner import Options, run_suite
from tieout.suite.load import load_suite


def run(
    path: str | os.PathLike[str] = "tieout.yml",
    *,
    vars: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    only: str | Sequence[str] = (),
    tags: str | Sequence[str] = (),
    data: Mapping[str, object] | None = None,
    dry_run: bool = False,
    samples: bool = True,
    rows: str | os.PathLike[str] | None = None,
    jobs: int = 4,
    days: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Result:
    """Run a suite's checks. `data` gives dataframes by dataset name; a zoneless `now` is in the suite's zone."""
    options = Options(
        only=[only] if isinstance(only, str) else only or (),
        tags=[tags] if isinstance(tags, str) else tags or (),
        dry_run=dry_run,
        samples=samples,
        rows=Path(rows) if rows else None,
        jobs=jobs,
        days=days,
        progress=progress,
    )

    def work() -> RunResult:
        given = {name: str(value) for name, value in (vars or {}).items()}
        return run_suite(load_suite(Path(path), given=given, now=_moment(now), frames=data), options)

    return result_of(Path(path).name, work, samples=samples)


def _moment(now: datetime | str | None) -> datetime | None:
    try:
        return parse_moment(now) if isinstance(now, str) else now
    except ValueError as error:
        raise SuiteError(f"--now: {error}") from None
