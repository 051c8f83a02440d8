"""Finds the rows that differ: chooses a plan, sets the equal rows aside, and matches the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.checks.compare.checksum import checksum_candidates
from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.columns import compared_columns
from tieout.checks.compare.match import Differences, match
from tieout.checks.compare.plan import Plan, Strategy, choose_plan, fallback_plan
from tieout.checks.compare.settings import unused_settings
from tieout.checks.compare.sides import Side, fetch, local_engine
from tieout.checks.compare.stated_formats import with_stated_formats
from tieout.core.errors import QueryError
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.suite.compare import CompareSpec


@dataclass(frozen=True)
class Search:
    found: Differences
    sides: Sequence[Side]  # with every row, in the snapshot that was compared
    strategy: str  # as the result names it
    bytes_read: int | None
    notes: list[str]
    unused_settings: list[str]


def find_differences(
    session: Session, spec: CompareSpec, source: Dataset, target: Dataset, pairs: Sequence[ColumnPair]
) -> Search:
    sides = fetch(session, source, target, pairs, spec.where)
    pairs = with_stated_formats(pairs, sides)
    plan = choose_plan(sides, pairs)
    if plan.strategy is Strategy.SERVER:
        try:
            found, unused = _differences(session, sides, pairs, spec, plan)
        except QueryError as error:
            plan = fallback_plan(error)
    if plan.strategy is Strategy.STREAM:
        sides = [side.in_duckdb(session) for side in sides]
        found, unused = _differences(session, sides, pairs, spec, plan)
    strategy = "stream" if plan.strategy is Strategy.STREAM else "checksum"
    return Search(found, sides, strategy, None, plan.notes, unused)


def _differences(
    session: Session, sides: Sequence[Side], pairs: Sequence[ColumnPair], spec: CompareSpec, plan: Plan
) -> tuple[Differences, list[str]]:
    """The differences, and the settings that suit no column."""
    engine = local_engine(session, sides[0])
    rows = [side.numbered() for side in sides]
    columns = compared_columns(engine, pairs, sides, rows)
    unused = unused_settings(spec, columns, sides[0])
    if plan.strategy is Strategy.STREAM:
        candidates = checksum_candidates(engine, sides, rows, columns)
    else:
        from tieout.checks.compare.server import server_candidates

        candidates = server_candidates(session, sides, pairs, plan.fingerprints)
        columns = compared_columns(engine, pairs, sides, candidates.rows)  # in the types that they arrived in
    return match(engine, candidates, columns, spec.tolerance), unused
