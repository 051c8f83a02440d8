"""`by`: how rows are grouped into segments, and how a segment is named."""

from collections.abc import Collection, Sequence

from tieout.core.privacy import MASK, private
from tieout.core.results.rules import Segment
from tieout.core.types import TEXT, Kind, Type
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.equality.keys import equality_key
from tieout.equality.operand import Operand
from tieout.sql.capabilities import Unsupported
from tieout.sql.casts import Cast
from tieout.sql.display import display_text

MAX_LISTED = 10

Labels = tuple[str | None, ...]  # a segment's values, as its engine printed them


def segment_keys(relation: Relation, names: Sequence[str]) -> list[str]:
    """What to group by."""
    return [_key(relation, relation.ref(name), relation.types[name]) for name in names]


def _key(relation: Relation, value: str, type: Type) -> str:
    if type.kind is not Kind.JSON:
        return Cast(relation.dialect, TEXT if type.is_text else type, value).key
    if not isinstance(relation.engine, DuckDB):
        raise Unsupported("the server may not compare json values as tieout does")
    return equality_key(relation.engine, Operand(value, type))


def display_labels(relation: Relation, names: Sequence[str], labels: Sequence[str | None]) -> Labels:
    return tuple(display_text(label, relation.types[name]) for name, label in zip(names, labels, strict=True))


def segment_of(names: Sequence[str], labels: Labels, masked: Collection[str], finding: str) -> Segment:
    values = {name: MASK if name in masked else label for name, label in zip(names, labels, strict=True)}
    shown = {name: "NULL" if value is None else value or "''" for name, value in values.items()}
    named = ", ".join(f"{name} {private(value)}" for name, value in shown.items())
    return Segment(values=values, message=f"{named}: {finding}")
