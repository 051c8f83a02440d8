"""The output flags that `run`, `diff` and `profile` share, and the writing of a result to them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from tieout.cli.outputs import Outputs, check_distinct, ignoring_broken_pipe
from tieout.core.errors import internal_error
from tieout.core.privacy import conceal
from tieout.core.results.base import RunResult, Status, error_result

if TYPE_CHECKING:
    from tieout.api import Result

# `--junit` is written by `report.junit.junit_report`, and so on.
FORMATS = {
    "json": "the result as JSON",
    "html": "an HTML report in one file",
    "junit": "JUnit XML, with a case for each rule",
    "markdown": "a Markdown summary for a pull request or a CI page",
}
_FLAGS = [
    *(
        click.option(f"--{name}", type=click.Path(allow_dash=True), metavar="FILE", help=f"Write {what}.")
        for name, what in FORMATS.items()
    ),
    click.option(
        "--rows", type=click.Path(), metavar="DIR", help="Write every failing or differing row to this folder."
    ),
    click.option("--no-samples", is_flag=True, help="Keep data values out of all output."),
    click.option(
        "--fail-on",
        type=click.Choice(["fail", "warn"]),
        default="fail",
        help="With warn, a warning also gives exit status 1.",
    ),
]


_SIGN_OFF_FLAGS = [
    click.option(
        "--rows-format",
        type=click.Choice(["csv", "parquet"]),
        help="With parquet, --rows keeps each column's type and every value unchanged (default csv).",
    ),
    click.option(
        "--repair", type=click.Path(), metavar="DIR", help="Write SQL that would make each target match; it is not run."
    ),
    click.option(
        "--write-accept",
        type=click.Path(),
        metavar="FILE",
        help="List today's differences in a CSV file, for `accept` once they are agreed.",
    ),
    click.option(
        "--failed-in", type=click.Path(), metavar="FILE", help="Run only what did not pass in this --json result."
    ),
]


def sign_off_flags(command: Callable[..., int]) -> Callable[..., int]:
    """The flags that `run` and `diff` have and `profile` has not."""
    for flag in reversed(_SIGN_OFF_FLAGS):
        flag(command)
    return command


def reported(command: "Callable[..., Result]") -> Callable[..., int]:
    """Add the output flags to a command, which gets `rows`, `samples` and `progress` and returns a result."""

    @wraps(command)
    def wrapper(*, no_samples: bool, fail_on: str, **arguments: Any) -> int:
        targets = {name: target for name in FORMATS if (target := arguments.pop(name))}
        check_distinct({**targets, "accept": arguments["write_accept"]} if arguments.get("write_accept") else targets)
        if no_samples and arguments["rows"]:
            raise click.UsageError("--rows writes data values, which --no-samples forbids")
        outputs = Outputs(targets, arguments)
        if outputs.refusals:
            return write_reports(error_result("", "\n".join(outputs.refusals)), outputs).exit_status()
        try:
            with _progress() as progress:
                result = command(**arguments, samples=not no_samples, progress=progress).run
            return write_reports(result.failing_on(fail_on), outputs).exit_status()
        except KeyboardInterrupt:
            result = error_result("", "interrupted")
        except click.ClickException:
            raise
        except Exception as error:  # exit status 1 is for bad data alone
            result = error_result("", conceal(internal_error(error)))
        return write_reports(result, outputs).exit_status()

    for flag in reversed(_FLAGS):
        flag(wrapper)
    return wrapper


def write_reports(result: RunResult, outputs: Outputs) -> RunResult:
    """Write each document, then the terminal report. A document that cannot be written is an error."""
    from tieout.report.terminal import print_report

    files = [name for name, target in outputs.targets.items() if target != "-"]
    printed = [name for name in outputs.targets if name not in files]
    for group in (files, printed):
        if problems := _write(result, outputs, group):
            message = f"Could not finish: {problems[0]}. {result.message}"
            result = replace(result, status=Status.ERROR, errors=[*result.errors, *problems], message=message)
            _write(result, outputs, files)  # again, as none may say `pass` now
    with ignoring_broken_pipe():
        print_report(result, sys.stderr if printed else sys.stdout)
    return result


def _write(result: RunResult, outputs: Outputs, formats: list[str]) -> list[str]:
    problems = []
    for name in formats:
        document: str = getattr(import_module(f"tieout.report.{name}"), f"{name}_report")(result)
        try:
            outputs.write(outputs.targets[name], document)
        except OSError as error:
            problems.append(f"cannot write {outputs.targets[name]}: {error.strerror}")
    return problems


def report_usage_error(command: click.Command, words: list[str], message: str) -> None:
    """Write a usage error to the documents that the command line asks for, in place of the older ones."""
    lenient = {"resilient_parsing": True, "ignore_unknown_options": True, "allow_extra_args": True}
    context = command.make_context(command.name, list(words), **lenient)  # type: ignore[arg-type]
    arguments = {**context.params, "unparsed": context.args}
    targets = {name: target for name in FORMATS if (target := arguments.get(name)) and not target.startswith("--")}
    if list(targets.values()).count("-") > 1:
        targets = {name: target for name, target in targets.items() if target != "-"}
    if "rows" in arguments:
        outputs = Outputs(targets, arguments)
        _write(error_result("", message), outputs, list(outputs.targets))
        for name, target in _overridden(words, targets):  # `a`, in `--json a --json b`
            outputs = Outputs({name: target}, arguments)
            _write(error_result("", message), outputs, list(outputs.targets))


def _overridden(words: list[str], targets: dict[str, str]) -> Iterator[tuple[str, str]]:
    for word, following in pairwise([*words, ""]):
        flag, equals, attached = word.partition("=")
        name, target = flag.removeprefix("--"), attached if equals else following
        if flag.startswith("--") and name in FORMATS and target[:1] not in ("", "-") and target != targets.get(name):
            yield name, target


@contextmanager
def _progress() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tieout.report.terminal.progress import progress_line

    with progress_line() as show:
        yield show
