"""A profile's columns beside their partners, and what the reader should not miss about each."""

from collections.abc import Iterator
from dataclasses import dataclass

from tieout.core.results.profile import ColumnProfile, ProfileResult


@dataclass(frozen=True)
class Pair:
    """A column and its partner in `against`. Either may be absent."""

    name: str
    own: ColumnProfile | None
    other: ColumnProfile | None

    @property
    def sides(self) -> list[ColumnProfile]:
        return [side for side in (self.own, self.other) if side]


def pairs(result: ProfileResult) -> Iterator[Pair]:
    others = result.against.columns if result.against else {}
    for name, column in result.columns.items():
        yield Pair(name, column, None if column.partner is None else others[column.partner])
    taken = {column.partner for column in result.columns.values()}
    yield from (Pair(name, None, column) for name, column in others.items() if name not in taken)


def findings(result: ProfileResult, pair: Pair) -> Iterator[str]:
    """What the reader should not miss about a column: first how the sides differ, then what is odd on either."""
    datasets = (result.dataset, result.against.dataset) if result.against else (result.dataset,)
    if result.against and not (pair.own and pair.other):
        yield f"only in {datasets[pair.own is None]}"
    yield from (remark.text for remark in (pair.own.moved if pair.own else ()))
    odd = [[r.text for r in side.remarks if not r.minor] if side else [] for side in (pair.own, pair.other)]
    for dataset, texts, opposite in zip(datasets, odd, reversed(odd), strict=False):
        if not result.against:
            yield from texts
        else:
            yield from (f"in {dataset}: {text}" for text in texts if text not in opposite)
    yield from (f"in both: {text}" for text in odd[0] if text in odd[1])
