"""YAML that people can read, and in which every name and value stays what it is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from tieout.report.visible import visible

_PLAIN = re.compile(r"-?[A-Za-z0-9_][A-Za-z0-9_.%/-]*")
_WIDTH = 110


class Typed(str):
    """Text in which `${NAME}` is meant as a variable."""


def typed(value: Any) -> Any:
    """A value as the user gave it, whose variables are to stay variables."""
    if isinstance(value, Mapping):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [typed(item) for item in value]
    return value if isinstance(value, bool) else Typed(value)


def flow(value: Any) -> str:
    """Any value on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_scalar(str(key))}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return _scalar(value if isinstance(value, Typed) else str(value).replace("${", "$${"))


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and text.lower() != "null":
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return yaml.dump(str(text), default_style='"', width=2**30).strip()


def comment(words: str) -> str:
    return f"# {visible(words)}"


def block(keys: Mapping[str, Any], indent: int, comments: Mapping[str, str]) -> Iterator[str]:
    for key, value in keys.items():
        yield f"{' ' * indent}{key}: {flow(value)}" + (f"  {comment(comments[key])}" if key in comments else "")


def item(rule: Mapping[str, Any], indent: int) -> Iterator[str]:
    """A list's item, whose long lists go on over further lines."""
    line = f"{' ' * indent}- {flow(rule)}"
    if len(line) <= _WIDTH:
        yield line
        return
    for index, (key, value) in enumerate(rule.items()):
        lead = f"{' ' * indent}{'  ' if index else '- '}{key}: "
        if not isinstance(value, list):
            yield lead + flow(value)
            continue
        line = lead + "["
        for text in map(flow, value):
            if len(line) + len(text) > _WIDTH and line.endswith(", "):
                yield line.rstrip()
                line = " " * (len(lead) + 1)
            line += f"{text}, "
        yield line.removesuffix(", ") + "]"
