"""Runs a suite's checks side by side, keeps their errors apart, and stops them when interrupted."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from fractions import Fraction
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from tieout.checks.context import Context
from tieout.core.errors import Cancelled, SuiteError, TieoutError, fault, unknown
from tieout.core.privacy import conceal
from tieout.core.results.base import CheckResult, RunResult, Status, rewritten, verdict, worst
from tieout.core.units import say_count
from tieout.data.dataset import NO_ROWS
from tieout.data.export import rows_file
from tieout.data.session import Session
from tieout.data.workspace import Workspace
from tieout.suite.model import Suite

_SENTENCES = frozenset({"message", "sql", "notes", "errors", "description", "owner"})


@dataclass(frozen=True, kw_only=True)
class Options:
    only: Sequence[str] = ()
    tags: Sequence[str] = ()
    dry_run: bool = False
    samples: bool = True
    rows: Path | None = None
    jobs: int = 4
    days: int | None = None
    history: str | None = None  # in place of the suite's
    alerts: bool = True
    fail_on_warn: bool = False  # so warnings are waited out, and alert as failures do
    progress: Callable[[str], None] = lambda _: None


@dataclass
class Baselines:
    """What checks are told of earlier days, and what they leave for later ones."""

    past: Callable[[str, date], Mapping[date, Mapping[str, str]]] | None = None  # of a check, from a day on
    metrics: dict[str, dict[str, Fraction]] = field(default_factory=dict)  # by check


def selected(suite: Suite, options: Options) -> list[str]:
    for name in options.only:
        if name not in suite.checks:
            raise unknown("check", name, suite.checks)
    tags = {tag: None for check in suite.checks.values() for tag in check.tags}
    for tag in options.tags:
        if tag not in tags:
            raise unknown("check has the tag", tag, tags)
    names = [
        name
        for name, check in suite.checks.items()
        if (not options.only or name in options.only) and (not options.tags or {*check.tags} & {*options.tags})
    ]
    if not names:
        raise SuiteError("--only and --tag together select no check")
    return names


def run_suite(suite: Suite, options: Options) -> RunResult:
    """One try, with no history or alerts. Pass the result through `with_values` or `without_values`."""
    started = datetime.now(UTC)
    checks = run_checks(suite, selected(suite, options), options, Baselines())
    return run_result(suite, checks, started, dry_run=options.dry_run)


def run_result(suite: Suite, checks: list[CheckResult], started: datetime, *, dry_run: bool = False) -> RunResult:
    status, message = worst(check.status for check in checks), verdict(checks)
    if dry_run and status is Status.PASS:
        message = f"Dry run: {say_count(len(checks), 'check')} can run; no data was judged."
    return RunResult(
        suite=suite.name,
        status=status,
        message=message,
        started_at=started.astimezone(suite.zone),
        now=suite.now,
        duration_s=round((datetime.now(UTC) - started).total_seconds(), 3),
        dry_run=dry_run,
        checks=checks,
    )


def run_checks(suite: Suite, names: Sequence[str], options: Options, baselines: Baselines) -> list[CheckResult]:
    """Checks run in threads, which leaves this one free to hear Ctrl-C and cancel their queries."""
    running: dict[str, Session] = {}
    with Workspace(suite) as workspace, ThreadPoolExecutor(options.jobs) as pool:

        def run(name: str) -> CheckResult:
            running[name] = session = Session(workspace, dry_run=options.dry_run)
            try:
                return _run_check(name, session, options, baselines)
            finally:
                del running[name]
                session.close()

        futures = []
        try:
            futures += [pool.submit(run, name) for name in names]
            while waiting := wait(futures, timeout=0.25).not_done:
                options.progress(f"{len(names) - len(waiting)} of {len(names)} done; running {', '.join([*running])}")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            while not all(future.done() for future in futures):  # a query may start just after its cancel
                for session in [*running.values()]:
                    session.cancel()
                time.sleep(0.1)
            raise
        return [future.result() for future in futures]


def _run_check(name: str, session: Session, options: Options, baselines: Baselines) -> CheckResult:
    suite, spec, started = session.suite, session.suite.checks[name], time.monotonic()
    context = Context(
        name=name,
        suite=suite,
        data=session,
        real_now=datetime.now(UTC),
        samples=options.samples and not options.dry_run,
        rows_folder=None if options.dry_run else options.rows,
        days=options.days,
        past=cache(partial(baselines.past, name)) if baselines.past else None,
    )
    baselines.metrics[name] = context.figures
    try:
        _remove_older_rows(context)
        result: CheckResult = import_module(f"tieout.checks.{spec.kind}").run(spec, context)
        session.verify()
    except Exception as error:
        result = CheckResult(status=Status.ERROR, message=_explained(error, context))
    if options.dry_run and result.status is not Status.ERROR:
        result = CheckResult(status=Status.PASS, message="can run", sql=result.sql)
    statements = dict.fromkeys(result.sql or session.log)
    result = replace(
        result,
        name=name,
        kind=spec.kind,
        description=spec.description,
        owner=spec.owner,
        tags=spec.tags,
        duration_s=round(time.monotonic() - started, 3),
        notes=[*session.notes, *result.notes],
        sql=[sql.replace(f" WHERE {NO_ROWS}", "").replace(f" AND {NO_ROWS}", "") for sql in statements],
        row_files=[str(path) for path in context.row_files],
    )
    if any(suite.datasets[dataset].mask for dataset in spec.datasets()):
        result = _without_values_in_errors(result)
    return rewritten(result, suite.secrets.scrub, only=_SENTENCES)


def _remove_older_rows(context: Context) -> None:
    """Yesterday's failing rows must not pass for today's."""
    if context.rows_folder:
        for part in ("failing", "missing", "extra", "changed"):
            rows_file(context.rows_folder, context.name, part).unlink(missing_ok=True)


def _explained(error: Exception, context: Context) -> str:
    if isinstance(error, TieoutError):
        if not isinstance(error, Cancelled):
            error.at = error.at or context.suite.checks[context.name].place()
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return fault(error)


def _without_values_in_errors(result: CheckResult) -> CheckResult:
    """An error does not say which column its value is from, so with any mask none is shown."""
    for part in [result, *getattr(result, "rules", [])]:
        if part.status is Status.ERROR:
            part.message = conceal(part.message)
    return result
