"""Pairs a profile's columns with those of `against`, with the main findings about each."""

from dataclasses import dataclass

from tieout.core.results.profile import ColumnProfile, ProfileResult


@dataclass(frozen=True)
class SideBySide:
    """A column and its partner in `against`. Either may be absent."""

    name: str
    own: ColumnProfile | None
    other: ColumnProfile | None
    findings: list[str]

    @property
    def sides(self) -> list[ColumnProfile]:
        return [side for side in (self.own, self.other) if side]

    @property
    def moved(self) -> list[str]:
        """The figures that differ by more than a little."""
        return [remark.kind for remark in self.own.moved if not remark.minor] if self.own else []


def side_by_side(result: ProfileResult) -> list[SideBySide]:
    """Every column with its partner: those with findings first, and otherwise in the data's order."""
    others = result.against.columns if result.against else {}
    taken = {column.partner for column in result.columns.values()}
    found = [
        _pair(result, name, column, None if column.partner is None else others[column.partner])
        for name, column in result.columns.items()
    ]
    found += [_pair(result, name, None, column) for name, column in others.items() if name not in taken]
    return sorted(found, key=lambda pair: not pair.findings)


def _pair(result: ProfileResult, name: str, own: ColumnProfile | None, other: ColumnProfile | None) -> SideBySide:
    here, there = _grave_remarks(own), _grave_remarks(other)
    if not result.against:
        return SideBySide(name, own, None, here)
    if not (own and other):
        return SideBySide(
            name, own, other, [f"is only in {result.dataset if own else result.against.dataset}", *here, *there]
        )
    findings = [remark.text for remark in own.moved if not remark.minor]
    findings += [f"in {'both' if text in there else result.dataset}: {text}" for text in here]
    findings += [f"in {result.against.dataset}: {text}" for text in there if text not in here]
    return SideBySide(name, own, other, findings)


def _grave_remarks(column: ColumnProfile | None) -> list[str]:
    return [remark.text for remark in column.remarks if not remark.minor] if column else []
