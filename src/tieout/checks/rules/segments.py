"""`by`: how rows are grouped into segments, and how a segment is named."""

from collections.abc import Collection, Sequence

from tieout.core.privacy import MASK, private
from tieout.core.results.rules import Segment
from tieout.core.types import TEXT
from tieout.engines.base import Relation
from tieout.sql.casts import Cast
from tieout.sql.display import display_text

MAX_LISTED = 10

Labels = tuple[str | None, ...]  # a segment's values, as its engine printed them


def segment_keys(relation: Relation, names: Sequence[str]) -> list[str]:
    """What to group by."""
    types = [TEXT if relation.types[name].is_text else relation.types[name] for name in names]
    return [Cast(relation.dialect, type, relation.ref(name)).key for name, type in zip(names, types, strict=True)]


def display_labels(relation: Relation, names: Sequence[str], labels: Sequence[str | None]) -> Labels:
    return tuple(display_text(label, relation.types[name]) for name, label in zip(names, labels, strict=True))


def segment_of(names: Sequence[str], labels: Labels, masked: Collection[str], finding: str) -> Segment:
    values = {name: MASK if name in masked else label for name, label in zip(names, labels, strict=True)}
    shown = {name: "NULL" if value is None else value or "''" for name, value in values.items()}
    named = ", ".join(f"{name} {private(value)}" for name, value in shown.items())
    return Segment(values=values, message=f"{named}: {finding}")
