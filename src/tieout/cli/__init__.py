"""The `tieout` command: flags and exit status. Each subcommand is the `command` of its own module."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from tieout.core.errors import TieoutError, fault, unknown
from tieout.core.privacy import conceal, reveal, without_passwords
from tieout.core.version import VERSION

COMMANDS = ("run", "diff", "profile", "suggest", "history", "demo", "schema")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"tieout.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise click.UsageError(str(unknown("command", args[0], COMMANDS)), ctx)
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, prog_name="tieout")
def tieout() -> None:
    """Tell whether delivered data can be trusted: right values, every row unchanged, fresh where it is read.

    Exit status: 0 passed, 1 a check failed, 2 something could not be judged.
    """


def main() -> NoReturn:
    # Searching the imported modules for garbage, as they load and again on exit, is a sixth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(tieout.main(prog_name="tieout", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        from tieout.cli.reporting import replace_older_reports

        replace_older_reports(sys.argv[1:], error)
    except Exception as error:  # exit status 1 is for bad data alone
        from tieout.report.visible import visible

        expected = isinstance(error, TieoutError | click.Abort | OSError)
        message = reveal(str(error) or "interrupted") if expected else conceal(fault(error))
        for line in without_passwords(message).splitlines():
            click.echo(f"tieout: {visible(line)}", err=True)
    sys.exit(2)
