"""`tieout schema`."""

import json

import click


@click.command("schema")
def command() -> None:
    """Print the suite's JSON Schema, for editors."""
    from tieout.suite.schema import suite_schema

    click.echo(json.dumps(suite_schema(), indent=2))
