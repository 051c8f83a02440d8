"""Chooses where a compare sets equal rows aside, and says why when that is not the best place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.fingerprint import Fingerprint, ServerValue, fingerprint
from tieout.checks.compare.sides import Side
from tieout.core.errors import QueryError
from tieout.engines.duckdb.connection import DuckDB
from tieout.sql.capabilities import Unsupported


class Strategy(Enum):
    STREAM = auto()  # every row comes to DuckDB, unless it is there already
    SERVER = auto()  # the server that has both sides cancels out identical rows, and sends the others


@dataclass(frozen=True)
class Plan:
    strategy: Strategy
    fingerprints: list[Fingerprint] = field(default_factory=list)  # for each pair, if a server needs them
    notes: list[str] = field(default_factory=list)  # for the result


def choose_plan(sides: Sequence[Side], pairs: Sequence[ColumnPair]) -> Plan:
    if isinstance(sides[0].whole.engine, DuckDB):
        return Plan(Strategy.STREAM)
    try:
        return Plan(Strategy.SERVER, [_fingerprint(sides, index, pair) for index, pair in enumerate(pairs)])
    except Unsupported as error:
        return fallback_plan(error)


def fallback_plan(error: QueryError) -> Plan:
    """For when the server cannot do the work. If the error is in users' SQL, streaming meets it again."""
    if not isinstance(error, Unsupported):
        error = Unsupported(f"the server refused the work: {error.message}")
    return Plan(Strategy.STREAM, notes=[error.note("the compare")])


def _fingerprint(sides: Sequence[Side], index: int, pair: ColumnPair) -> Fingerprint:
    source, target = (ServerValue(side.value(index), side.type(index)) for side in sides)
    is_utc = str(sides[0].dataset.zone) == "UTC"
    if found := fingerprint(sides[0].whole.dialect, pair, source, target, is_utc=is_utc):
        return found
    types = " and ".join(value.type.native or value.type.kind for value in (source, target))
    raise Unsupported(f"the server cannot tell which values of `{pair.name}` are equal ({types})")
