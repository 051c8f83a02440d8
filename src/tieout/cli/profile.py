"""`tieout profile`."""

from typing import TYPE_CHECKING, Any

import click

from tieout.cli.data_flags import data_flags, given
from tieout.cli.reporting import reported

if TYPE_CHECKING:
    from tieout.api import Result


@click.command("profile")
@click.argument("data")
@click.option("--column", "columns", multiple=True, metavar="COLUMN", help="Profile only this column; repeatable.")
@click.option("--top", metavar="N", help="How many values to list when a column has more than 50 (default 10).")
@click.option("--against", metavar="DATA", help="Profile this data too, side by side, and mark the differences.")
@click.option("--allow-empty", is_flag=True, help="Pass even if there are no rows.")
@data_flags("against")
@reported
def command(data: str, **flags: Any) -> "Result":
    """Show what each column holds, and what deserves a look.

    DATA is a file, a glob, a folder, an archive, `-` for standard input, URL#table or CONNECTION#table.
    A flag such as --encoding holds for both sides of --against,
    and --against-encoding for that side alone.
    """
    from tieout.api import profile

    return profile(data, **given(flags))
