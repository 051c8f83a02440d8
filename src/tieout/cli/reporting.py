"""The output flags that `run`, `diff` and `profile` share, and what becomes of a result."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import wraps
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tieout.core.errors import fault
from tieout.core.privacy import conceal, without_passwords
from tieout.core.results.base import RunResult, Status, unjudged

if TYPE_CHECKING:
    from tieout.api import Result

# `--junit` is written by `report.junit.junit_report`, and so on.
FORMATS = {
    "json": "the result as JSON",
    "html": "a report to send on, in one file",
    "junit": "JUnit XML, with a case for each rule",
    "markdown": "a summary for a pull request or a CI page",
}
_INPUTS = {".yml", ".yaml", ".csv", ".tsv", ".tab", ".psv", ".dat", ".gz", ".zip", ".parquet", ".pq", ".jsonl"}
_INPUTS |= {".ndjson", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".db", ".sqlite", ".duckdb"}
_FLAGS = [
    *(
        click.option(f"--{name}", type=click.Path(allow_dash=True), metavar="FILE", help=f"Write {what}.")
        for name, what in FORMATS.items()
    ),
    click.option("--rows", type=click.Path(), metavar="DIR", help="Write every failing or differing row there."),
    click.option("--no-samples", is_flag=True, help="Keep data values out of all output."),
    click.option("--fail-on", type=click.Choice(["fail", "warn"]), default="fail", help="What gives exit status 1."),
]


def reported(command: "Callable[..., Result]") -> Callable[..., int]:
    """Add the output flags to a command, which gets `rows`, `samples` and `progress` and returns a result."""

    @wraps(command)
    def wrapper(*, no_samples: bool, fail_on: str, **arguments: Any) -> int:
        targets = {name: target for name in FORMATS if (target := arguments.pop(name))}
        if list(targets.values()).count("-") > 1:
            raise click.UsageError("only one document can go to standard output")
        if len({os.path.realpath(target) for target in targets.values()}) < len(targets):
            raise click.UsageError("each document needs a file of its own")
        for name, target in targets.items():
            if _is_input(target):
                raise click.UsageError(f"--{name} takes a file to write, and would replace {target}; `-` prints it")
        if no_samples and arguments["rows"]:
            raise click.UsageError("--rows writes data values, which --no-samples forbids")
        try:
            with _progress() as progress:
                result = command(**arguments, samples=not no_samples, progress=progress).run
        except KeyboardInterrupt:
            result = unjudged("", "interrupted")
        except click.ClickException:
            raise
        except Exception as error:  # exit status 1 is for bad data alone
            result = unjudged("", conceal(fault(error)))
        return publish(result.failing_on(fail_on), targets).exit_status()

    for flag in reversed(_FLAGS):
        flag(wrapper)
    return wrapper


def publish(result: RunResult, targets: dict[str, str]) -> RunResult:
    """Write each document, then the terminal report. A document that cannot be written is an error."""
    from tieout.report.terminal import print_report

    files = {name: target for name, target in targets.items() if target != "-"}
    for group in (files, dict.fromkeys(targets.keys() - files, "-")):
        if problems := _write(result, group):
            message = f"Could not finish: {problems[0]}. {result.message}"
            result = replace(result, status=Status.ERROR, errors=[*result.errors, *problems], message=message)
            _write(result, files)  # again, as none may say `pass` now
    with even_if_the_reader_leaves():
        print_report(result, sys.stderr if "-" in targets.values() else sys.stdout)
    return result


def _write(result: RunResult, targets: dict[str, str]) -> list[str]:
    problems = []
    for name, target in targets.items():
        document: str = getattr(import_module(f"tieout.report.{name}"), f"{name}_report")(result)
        try:
            write_document(target, document)
        except OSError as error:
            problems.append(f"cannot write {target}: {error.strerror}")
    return problems


def _is_input(target: str) -> bool:
    """In `tieout run --json tieout.yml`, the flag has taken the suite for its file."""
    path = Path(target)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return False
    if path.suffix.lower() == ".json":
        with suppress(OSError), path.open("rb") as file:
            return file.readline(2**20).startswith(b'{"') and file.read(2) == b'{"'  # JSON Lines
    return path.suffix.lower() in _INPUTS


def write_document(target: str, document: str) -> None:
    content = document.encode(errors="backslashreplace")
    if _is_input(target):
        raise FileExistsError(errno.EEXIST, "it is a suite or a data file", target)
    if target == "-":
        with even_if_the_reader_leaves():
            click.echo(content, nl=False)
    else:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(target).write_bytes(content)


def replace_older_reports(arguments: list[str], error: click.ClickException) -> None:
    """Say what is wrong with the command line, in the documents that it asks for too."""
    message = without_passwords(error.format_message())
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    targets = {
        flag[2:]: target
        for flag, target in pairwise(words)
        if flag[:2] == "--" and flag[2:] in FORMATS and not target.startswith("--")
    }
    if arguments[:1] in (["run"], ["diff"], ["profile"]) and list(targets.values()).count("-") < 2:
        _write(unjudged("", message), targets)
    click.UsageError(message, getattr(error, "ctx", None)).show()


@contextmanager
def even_if_the_reader_leaves() -> Iterator[None]:
    """`tieout run | head -1` keeps its exit status."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tieout.report.terminal.progress import progress_line

    with progress_line() as show:
        yield show
