"""The output flags that `run`, `diff` and `profile` share, and what becomes of a result."""

import os
import re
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

from tieout.core.privacy import conceal, driver_message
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
            result = unjudged(
                "",
                f"a fault in tieout, please report it: {type(error).__name__}: {conceal(driver_message(str(error)))}",
            )
        if fail_on == "warn" and result.status is Status.WARN:
            result = replace(result, message=result.message.replace("Passed with", "Failed on", 1))
        return publish(result, targets).exit_status(fail_on_warn=fail_on == "warn")

    for flag in reversed(_FLAGS):
        flag(wrapper)
    return wrapper


def publish(result: RunResult, targets: dict[str, str]) -> RunResult:
    """Write each document, then the terminal report. A document that cannot be written is an error."""
    from tieout.report.terminal import print_report

    for problem in _write(result, targets):
        message = f"Could not finish: {problem}. {result.message}"
        result = replace(result, status=Status.ERROR, errors=[*result.errors, problem], message=message)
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


def write_document(target: str, document: str) -> None:
    content = document.encode(errors="backslashreplace")
    if target == "-":
        with even_if_the_reader_leaves():
            click.echo(content, nl=False)
    else:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(target).write_bytes(content)


def replace_older_reports(arguments: list[str], error: click.ClickException) -> None:
    """Say what is wrong with the command line, in the documents that it asks for too."""
    message = re.sub(r"(://[^:/\s]*:)\S*@", r"\1***@", error.format_message())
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
