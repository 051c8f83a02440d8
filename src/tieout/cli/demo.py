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
    """Write sample data with planted faults and a suite, and run it."""
    from tieout.api import run
    from tieout.demo import write_demo

    suite = write_demo(folder, datetime.now(UTC))
    report = folder / "report.html"
    click.echo(f"The suite is {visible(str(suite))}, and the report will be {visible(str(report))}.")
    click.echo("The data has faults planted in it, so checks are meant to fail.\n")
    result = write_reports(run(suite).run, Outputs({"html": str(report)}, {}))
    return 2 if result.status is Status.ERROR else 0
