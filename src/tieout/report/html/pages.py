"""Fills a template. All that it prints is escaped, and invisible characters are spelt out."""

import re
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tieout.core.results.base import CheckResult
from tieout.core.units import format_count, format_duration, format_percent, format_share
from tieout.core.version import VERSION
from tieout.report import messages
from tieout.report.html.advice import without_advice
from tieout.report.html.sparkline import sparkline
from tieout.report.visible import cell, visible


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_Unindented(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        amount=messages.format_amount,
        cell=cell,
        counted=format_count,
        duration=format_duration,
        moment=messages.format_moment,
        number=messages.format_number,
        percent=format_percent,
        without_advice=without_advice,
        worst_first=messages.worst_first,
    )
    environment.tests["judged"] = lambda check: type(check) is not CheckResult
    environment.globals.update(
        anchor_of=_anchor, version=VERSION, messages=messages, format_share=format_share, sparkline_of=sparkline
    )
    return environment


class _Unindented(PackageLoader):
    """The templates' indentation would be a third of a large report."""

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        source, path, _ = super().get_source(environment, template)
        return re.sub(r"(?m)^ +", "", source), path, None


def _anchor(*names: str) -> str:
    """The id of a check, or of a part of one. It is made of names, so a link means the same in the next report."""
    return "check-" + "/".join(quote(name, safe="", errors="backslashreplace") for name in names)


def _printed(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return re.sub(r"[^\n\t]+", lambda line: visible(line[0]), value.replace("\r\n", "\n"))
