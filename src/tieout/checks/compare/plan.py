"""Chooses where a compare sets equal rows aside, and says why when that is not the best place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.fingerprint import Fingerprint, ServerValue, fingerprint
from tieout.checks.compare.link import is_slow_to_stream
from tieout.checks.compare.sides import Side
from tieout.core.errors import QueryError
from tieout.engines.duckdb.connection import DuckDB
from tieout.sql.capabilities import Unsupported


class Strategy(Enum):
    STREAM = auto()  # every row comes to DuckDB, unless it is there already
    SERVER = auto()  # the server that has both sides cancels out identical rows, and sends the others
    SKETCH = auto()  # each side sends checksums, and then the rows that the other side lacks


@dataclass(frozen=True)
class Plan:
    strategy: Strategy
    fingerprints: list[Fingerprint] = field(default_factory=list)  # for each pair, if a server needs them
    notes: list[str] = field(default_factory=list)  # for the result


def choose_plan(sides: Sequence[Side], pairs: Sequence[ColumnPair], stated: str) -> Plan:
    """`stated` is the check's `strategy`."""
    if stated == "stream" or all(isinstance(side.whole.engine, DuckDB) for side in sides):
        return Plan(Strategy.STREAM)
    try:
        if sides[0].whole.engine is sides[1].whole.engine:
            fingerprints = [each for n, pair in enumerate(pairs) if (each := _fingerprint(sides, n, pair))]
            if len(fingerprints) == len(pairs):
                return Plan(Strategy.SERVER, fingerprints)
            if not _have_checksums(sides):
                index = next(n for n, pair in enumerate(pairs) if not _fingerprint(sides, n, pair))
                raise Unsupported(_in_doubt(sides, index, pairs[index]))
        elif stated == "auto" and not (_have_checksums(sides) and any(map(is_slow_to_stream, sides))):
            return Plan(Strategy.STREAM)
        return _sketch_plan(sides, pairs, is_stated=stated == "checksum")
    except QueryError as error:
        return fallback_plan(error)


def fallback_plan(error: QueryError) -> Plan:
    """For when the server cannot do the work. If the error is in users' SQL, streaming meets it again."""
    if not isinstance(error, Unsupported):
        error = Unsupported(f"the server refused the work: {error.message}")
    return Plan(Strategy.STREAM, notes=[error.note("the compare")])


def _fingerprint(sides: Sequence[Side], index: int, pair: ColumnPair) -> Fingerprint | None:
    source, target = (ServerValue(side.value(index), side.type(index)) for side in sides)
    is_utc = str(sides[0].dataset.zone) == "UTC"
    return fingerprint(sides[0].whole.dialect, pair, source, target, is_utc=is_utc)


def _have_checksums(sides: Sequence[Side]) -> bool:
    try:
        return all(side.whole.dialect.hash("''") for side in sides)
    except Unsupported:
        return False


def _sketch_plan(sides: Sequence[Side], pairs: Sequence[ColumnPair], *, is_stated: bool) -> Plan:
    from tieout.checks.compare.row_text import without_fingerprint

    if any(side.states_formats for side in sides):
        raise Unsupported("a server cannot read values by a file's `date_format`, `decimal` or `thousands`")
    causes = [_in_doubt(sides, index, pairs[index]) for index in without_fingerprint(pairs, sides)]
    if causes and not is_stated:
        raise Unsupported(causes[0])
    return Plan(Strategy.SKETCH, notes=[f"{cause}, so each row that has one was read" for cause in causes])


def _in_doubt(sides: Sequence[Side], index: int, pair: ColumnPair) -> str:
    types = " and ".join(side.type(index).native or side.type(index).kind for side in sides)
    return f"the server cannot tell which values of `{pair.name}` are equal ({types})"
