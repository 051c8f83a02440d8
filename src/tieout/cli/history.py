"""`tieout history`."""

import sys
from pathlib import Path

import click

from tieout.cli.outputs import Outputs, check_distinct, ignoring_broken_pipe
from tieout.cli.run import history_flag, variables

_FILE = click.Path(allow_dash=True)


@click.command("history")
@click.argument("suite", default="tieout.yml", type=click.Path())
@history_flag
@click.option("--only", multiple=True, metavar="NAME", help="Show only this check; repeatable.")
@click.option(
    "--var",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    help="Show only the runs where the variable had this value.",
)
@click.option(
    "--runs", type=click.IntRange(1, 10_000), default=10, metavar="N", help="How many runs to list (default 10)."
)
@click.option(
    "--days", type=click.IntRange(1, 3660), default=90, metavar="N", help="How many days to cover (default 90)."
)
@click.option("--json", type=_FILE, metavar="FILE", help="Write the history as JSON.")
@click.option("--html", type=_FILE, metavar="FILE", help="Write a page of charts, in one file.")
def command(
    suite: str,
    history: str | None,
    only: tuple[str, ...],
    assignments: tuple[str, ...],
    runs: int,
    days: int,
    json: str | None,
    html: str | None,
) -> int:
    """Show a suite's past runs and trends (default: tieout.yml)."""
    from tieout.core.errors import TieoutError
    from tieout.history.reading import Selection, read_history
    from tieout.report.terminal.history import print_history
    from tieout.suite.load import load_suite

    given = variables(assignments)
    targets = {name: target for name, target in (("json", json), ("html", html)) if target}
    check_distinct(targets)
    outputs = Outputs(targets, click.get_current_context().params)
    if outputs.refusals:
        raise TieoutError("\n".join(outputs.refusals))
    settings = load_suite(Path(suite), given=given, only_connections=set())  # so no password need be set
    try:
        found = read_history(settings, history, Selection(variables=given, only=only, runs=runs, days=days))
    except TieoutError as error:
        raise TieoutError(settings.secrets.scrub(str(error))) from None
    if json:
        from tieout.report.json import json_report

        outputs.write(json, json_report(found))
    if html:
        from tieout.report.html.history import history_page

        outputs.write(html, history_page(found))
    with ignoring_broken_pipe():
        print_history(found, sys.stderr if "-" in (json, html) else sys.stdout)
    return 0
