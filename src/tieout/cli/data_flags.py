"""The keys of a dataset as flags, for the commands that take data without a suite."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args, get_origin

import click

from tieout.suite.files import FileOptions

F = TypeVar("F", bound=Callable[..., Any])


def data_flags(*sides: str) -> Callable[[F], F]:
    """`--encoding` and the like, and `--source-encoding` for each of `sides`. See `given`."""
    keys = {name: (field.description, _is_list(field.annotation)) for name, field in FileOptions.model_fields.items()}
    keys["query"] = ("Read this SELECT in place of a table; over a file, select from `file`.", False)
    keys["where"] = ("Read only the rows for which this SQL is true.", False)
    keys["mask"] = ("Hide this column's values; repeatable.", True)

    def add(command: F) -> F:
        for name, (help, repeatable) in reversed(keys.items()):
            for side in ("", *sides):
                flag = f"--{side}_{name}".replace("--_", "--").replace("_", "-")
                click.option(flag, multiple=repeatable, metavar="VALUE", help=help, hidden=bool(side))(command)
        click.option("--timezone", metavar="ZONE", help="The zone of times that carry none (default UTC).")(command)
        click.option(
            "--suite", type=click.Path(), metavar="FILE", help="The suite that defines CONNECTION (default tieout.yml)."
        )(command)
        return command

    return add


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed. A value in braces or brackets is YAML, as in `--layout '{id: 1-6}'`."""
    return {name: _structured(name, value) for name, value in flags.items() if value is not None and value != ()}


def _structured(name: str, value: Any) -> Any:
    if not (isinstance(value, str) and value[:1] + value[-1:] in ("{}", "[]")) or name.endswith(("where", "query")):
        return value
    import yaml

    try:
        return yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError:
        raise click.UsageError(f"--{name.replace('_', '-')} is not valid YAML") from None


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))
