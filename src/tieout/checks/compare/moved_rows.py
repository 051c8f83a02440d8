"""Finds rows that seem missing or extra only because a changed value puts them outside the `where` on one side."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.checks.compare.columns import compared_columns
from tieout.checks.compare.match import Differences, with_equality_keys
from tieout.checks.compare.recheck.reading import copied, filtered, key_filter
from tieout.checks.compare.recheck.states import in_round, united
from tieout.checks.compare.sides import Side, fetch
from tieout.datasets.session import Session
from tieout.engines.log import Purpose
from tieout.suite.compare import CompareSpec


def count_moved(spec: CompareSpec, session: Session, sides: Sequence[Side], found: Differences) -> int:
    """The missing and extra keys that have one row on each side, but for a `where` that both sides share."""
    datasets = [side.dataset for side in sides]
    source_where, target_where = (str(each.spec.where or "") for each in datasets)
    is_shared = bool(source_where) and source_where == target_where
    if not ((spec.where or is_shared) and found.keys and (found.missing or found.extra)):
        return 0
    if is_shared:
        datasets = [replace(each, spec=each.spec.model_copy(update={"where": None})) for each in datasets]
    engine, pairs = session.local, [column.pair for column in found.columns]
    unpaired = [found.side(side, "kind IN ('missing', 'extra') AND NOT repeated") for side in (0, 1)]
    with session.log.purpose(Purpose.DETAIL):  # the SQL holds keys
        source, target = (
            filtered(dataset, key_filter(session, sides, side, found.keys, [each.sql for each in unpaired]))
            for side, dataset in enumerate(datasets)
        )
        unfiltered = [copied(session, side) for side in fetch(session, source, target, pairs, None)]
    both = [united(engine, [in_round(a, 0), in_round(b, 1)]) for a, b in zip(unpaired, unfiltered, strict=True)]
    columns = compared_columns(engine, pairs, sides, both)
    keys = [column for column in columns if column.pair.is_key]
    rows = " UNION ALL ".join(
        f"SELECT {', '.join(f'{key.ref(side)} AS k{key.index}' for key in keys)}, round, {side} AS side"
        f" FROM {with_equality_keys(each.sql, columns, side)}"
        for side, each in enumerate(both)
    )
    moved = (
        f"SELECT 1 FROM ({rows}) GROUP BY {', '.join(f'k{key.index}' for key in keys)} HAVING min(round) = 0"
        " AND count(*) FILTER (round = 1 AND side = 0) = 1 AND count(*) FILTER (round = 1 AND side = 1) = 1"
    )
    return int(engine.execute(f"SELECT count(*) FROM ({moved})")[0][0])
