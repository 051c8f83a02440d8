"""`tieout demo`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from tieout.cli.outputs import Outputs
from tieout.cli.reporting import write_reports
from tieout.core.results.base import Status
from tieout.report.visible import visible


@click.command("demo")
@click.argument("folder", default="tieout-demo", type=click.Path(file_okay=False, path_type=Path), metavar="[DIR]")
def command(folder: Path) -> int:
    """Write sample data with planted faults and two suites, and run them: a migration, and a night's checks."""
    from tieout.api import run
    from tieout.demo import MIGRATION, write_demo

    nightly = write_demo(folder, datetime.now(UTC))
    click.echo("The data has faults planted in it, so checks are meant to fail.")
    statuses = []
    for title, suite, report in (
        ("A migration", folder / MIGRATION, folder / "migration.html"),
        ("A night's checks", nightly, folder / "report.html"),
    ):
        click.echo(f"\n{title}: the suite is {visible(str(suite))}, and the report will be {visible(str(report))}.\n")
        statuses.append(write_reports(run(suite).run, Outputs({"html": str(report)}, {})).status)
    return 2 if Status.ERROR in statuses else 0
