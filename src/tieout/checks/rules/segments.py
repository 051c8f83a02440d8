"""`by`: how rows are grouped into segments, and how a segment is named."""

from collections.abc import Sequence

from tieout.checks.rules.rule import Rule
from tieout.core.privacy import private
from tieout.core.results.rules import Segment
from tieout.core.types import TEXT, Column
from tieout.data.database import Relation
from tieout.sql.reading import Reading

LISTED = 10


def segment_columns(relation: Relation, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """What to group by, and aggregates that print each segment's values."""
    types = [TEXT if relation.types[name].is_text else relation.types[name] for name in names]
    keys = [Reading(relation.dialect, type, relation.ref(name)).key for name, type in zip(names, types, strict=True)]
    return keys, [f"MIN({relation.printed(name)})" for name in names]


def segment_of(rule: Rule, relation: Relation, labels: Sequence[str | None], finding: str) -> Segment:
    pairs = zip(rule.by, labels, strict=True)
    values = {name: rule.dataset.shown(Column(name, relation.types[name]), label) for name, label in pairs}
    said = {name: "NULL" if value is None else value or "''" for name, value in values.items()}
    named = ", ".join(f"{name} {private(value)}" for name, value in said.items())
    return Segment(values=values, message=f"{named}: {finding}")
