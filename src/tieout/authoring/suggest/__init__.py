"""`tieout suggest`: a suite of rules, written from a profile."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from tieout.authoring.arguments import SuiteBuilder
from tieout.authoring.suggest.origin import Origin
from tieout.authoring.suggest.rules import rules_for
from tieout.authoring.suggest.survey import Survey, survey
from tieout.authoring.suggest.yaml_text import block, comment, flow, item, typed
from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.messages import with_separators
from tieout.core.privacy import reveal
from tieout.core.types import MOMENTS, NUMBERS
from tieout.core.units import format_count
from tieout.datasets.workspace import Workspace

_DATA = "data"


def suggested_suite(builder: SuiteBuilder, data: object, options: Mapping[str, Any]) -> str:
    options = {key: value for key, value in options.items() if value is not None}
    label = builder.dataset(_DATA, data, options)
    with Workspace(builder.suite) as workspace:  # one for both surveys, as standard input is read once
        found, comments = survey(workspace, _DATA), {}
        if found.markers:
            known = builder.suite.datasets[_DATA].null_values
            options = {**options, "null_values": [*known, *found.markers]}
            comments["null_values"] = "found among numbers or dates; this holds for every column"
            builder.dataset(_DATA, data, options)
            found = survey(workspace, _DATA)

    suite, origin = builder.suite, Origin(builder.suite.secrets)
    spec = suite.datasets[_DATA]
    head = [f"timezone: {flow(suite.timezone.key)}"] if suite.timezone else []
    keys: dict[str, Any]
    if spec.file:
        name, keys = _name(PurePath(label.partition("?")[0]).name.partition(".")[0]), {"file": origin.url(label)}
        if spec.file == "-":
            name, keys = _DATA, {"file": typed("-")}
    elif spec.connection:
        name = _name(label.rpartition(".")[2])
        keys = {"connection": typed("db"), **({"table": typed(label)} if spec.table else {})}
        connection = origin.connection(suite.connections[spec.connection])
        head += ["connections:", f"  db: {flow(connection if len(connection) > 1 else connection['url'])}"]
    else:
        name, keys = _DATA, {}
    keys |= {key: origin.hidden(value) if key == "storage" else typed(value) for key, value in options.items()}
    keys |= found.file_keys

    about = [
        f"Suggested by tieout from {format_count(found.rows)}, which pass it. Keep the rules that you know are true."
    ]
    if origin.unset:
        about.append(f"Set {' and '.join(origin.unset)} in the environment before you run it.")
    if _DATA in suite.frames:
        about.append(f'Run it with tieout.run(path, data={{"{name}": frame}}).')
    lines = [
        *map(comment, about),
        *head,
        "datasets:",
        f"  {name}:{'' if keys else ' {}'}",
        *block(keys, 4, comments),
        "checks:",
        f"  {name}_rules:",
        *block({"kind": "rules", "dataset": name}, 4, {}),
        "    rules:",
        *_rules(found),
    ]
    return "\n".join(lines) + "\n"


def _name(label: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", label)).lower() or _DATA


def _rules(found: Survey) -> Iterator[str]:
    digits = len(str(found.rows // 2)) - 1
    yield from item({"has_columns": [stats.column.name for stats in found.all_stats]}, 6)
    yield from item({"metric": "row_count", "gte": max(found.rows // 2 // 10**digits * 10**digits, 1)}, 6)
    if len(found.primary_key) > 1:
        yield from item({"columns": found.primary_key, "unique": True}, 6)
    for stats in found.all_stats:
        yield ""
        yield f"      {comment(_summary(stats))}"
        for finding in stats.profile.remarks:
            yield f"      {comment(f'Look: it {reveal(finding.text)}')}"
        is_key = found.primary_key == [stats.column.name]
        for rule in rules_for(stats, is_key=is_key, is_first=stats is found.all_stats[0]):
            yield from item(rule, 6)


def _summary(stats: ColumnStats) -> str:
    profile = stats.profile
    facts = ["unique" if profile.unique else format_count(profile.distinct, "value")]
    if stats.kind in NUMBERS | MOMENTS and profile.min and profile.max and profile.distinct > 1:
        facts.append(f"from {with_separators(profile.min)} to {with_separators(profile.max)}")
    if blank := stats.rows - profile.filled:
        facts.append(f"blank in {format_count(blank)}")
    return f"{stats.column.name}: {', '.join(facts)}"
