"""How a column differs from its partner in another dataset. Values are compared, not their text."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from tieout.checks.profile.bins import position
from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.messages import quoted, share, with_separators
from tieout.core.privacy import private
from tieout.core.results.profile import Finding, PairedValue, ValueCount
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.core.units import FALSE_WORDS, TRUE_WORDS, format_count

SLIGHT = Fraction(1, 100)  # a smaller change, of a share or relative to a figure, is minor

_GREAT = Fraction(1, 10)  # of a code's own rows
_NAMED = 4  # codes whose share has changed
_TRUTH = {word: word in TRUE_WORDS for word in TRUE_WORDS + FALSE_WORDS}


@dataclass(frozen=True)
class Drift:
    here: ColumnStats
    there: ColumnStats
    other: str  # the dataset of `there`
    blank_is_null: bool  # on either side
    keys: Mapping[str, str]  # the equality key of each listed value, where its text is not enough

    def findings(self) -> list[Finding]:
        findings = [*self._type(), *self._blanks(), *self._distinct()]
        if self.here.profile.values and self.there.profile.values:
            findings += [*self._values(), *self._figures(), *self._text(), *self._distribution()]
        return sorted(findings, key=lambda finding: finding.minor)

    def _both(self, here: object, there: object) -> str:
        return f"{here} here, {there} in {self.other}"

    def _type(self) -> Iterator[Finding]:
        here, there = self.here, self.there
        # Text is not read as anything if it is masked, and never as a boolean, a time of day or the like.
        kinds = {here.kind, there.kind}
        is_unread = Kind.TEXT in kinds and (here.profile.masked or not kinds & (NUMBERS | MOMENTS))
        if here.profile.filled and there.profile.filled and not self._alike and not is_unread:
            yield Finding(kind="type", text=f"holds {self._both(here.kind, there.kind)}")

    @property
    def _alike(self) -> bool:
        kinds = {self.here.kind, self.there.kind}
        return len(kinds) == 1 or kinds <= NUMBERS or kinds <= MOMENTS

    def _blanks(self) -> Iterator[Finding]:
        here, there = self.here.profile, self.there.profile
        counts = [("null", "NULL", here.null, there.null), ("empty", "empty", here.empty, there.empty)]
        if self.blank_is_null:
            counts = [("null", "blank", here.null + here.empty, there.null + there.empty)]
        for kind, word, ours, theirs in counts:
            if ours != theirs and (change := _change(ours, self.here.rows, theirs, self.there.rows)):
                text = f"is {word} in {self._both(share(ours, self.here.rows), share(theirs, self.there.rows))}"
                yield Finding(kind=kind, text=text, minor=bool(change < SLIGHT and ours and theirs))

    def _distinct(self) -> Iterator[Finding]:
        here, there = self.here.profile, self.there.profile
        if here.distinct != there.distinct:
            text = f"differs in distinct values: {self._both(f'{here.distinct:,}', f'{there.distinct:,}')}"
            change = Fraction(abs(here.distinct - there.distinct), max(here.distinct, there.distinct))
            minor = here.unique == there.unique and (here.unique or change < SLIGHT)
            yield Finding(kind="distinct", text=text, minor=minor)
        elif here.unique != there.unique:  # as when a load ran twice
            yield Finding(kind="distinct", text=f"is unique only {'here' if here.unique else f'in {self.other}'}")

    @cached_property
    def paired_values(self) -> list[PairedValue]:
        """Each value whose rows are known on both sides: those that moved most, and then the commonest."""
        if not (self.here.profile.values and self.there.profile.values):  # masked, or empty
            return []
        if not (self._has_codes or (self.here.lists_all and self.there.lists_all)):
            return []
        here, there = self.here.profile.filled, self.there.profile.filled
        labels: dict[Hashable, str] = {}
        theirs, ours = (self._counted(stats, labels, codes=self._has_codes) for stats in (self.there, self.here))
        all_ours, all_theirs = ours.total() == here, theirs.total() == there
        paired = [
            PairedValue(
                value=label, here=ours[key], there=theirs[key], moved=_moved(ours[key], here, theirs[key], there)
            )
            for key, label in labels.items()
            if (key in ours or all_ours) and (key in theirs or all_theirs)
        ]
        return sorted(paired, key=lambda v: (-v.moved * abs(v.here * there - v.there * here), -v.here - v.there))

    @property
    def _has_codes(self) -> bool:
        """Whether there are longer lists to compare, whose values are written in one way on both sides."""
        sides = (self.here, self.there)
        alike = all(side.text for side in sides) or all(
            side.kind is Kind.INTEGER and all(re.fullmatch(r" *[+-]?\d+ *", item.value) for item in side.codes)
            for side in sides
        )
        return alike and any(side.codes for side in sides) and all(side.codes or side.lists_all for side in sides)

    def _values(self) -> Iterator[Finding]:
        lists_all = self.here.lists_all and self.there.lists_all
        paired = self.paired_values
        for where, only in (
            ("here", [item for item in paired if not item.there]),
            (f"in {self.other}", [item for item in paired if not item.here]),
        ):
            if only:
                values = private(quoted([item.value for item in only]), "some values")
                rows = sum(item.here + item.there for item in only)
                minor = not (lists_all or any(item.moved for item in only))
                yield Finding(kind="values", text=f"has {values} only {where}", rows=rows, minor=minor)
        shared = [item for item in paired if item.here and item.there]
        if lists_all:
            yield from self._shift("values", [(f"`{item.value}`", item.here, item.there) for item in shared])
            return
        moved = [item for item in shared if item.moved]
        for item in moved[:_NAMED]:
            # One code among hundreds has a small share, so its change is weighed against its own rows.
            is_great = abs(item.here - item.there) >= _GREAT * max(item.here, item.there)
            for finding in self._shift("values", [(f"`{item.value}`", item.here, item.there)]):
                yield replace(finding, minor=finding.minor and not is_great)
        if moved[_NAMED:]:
            text = f"has {format_count(len(moved) - _NAMED, 'more value')} whose share has changed"
            yield Finding(kind="values", text=text, minor=True)
        if sum(item.here + item.there for item in paired) < self.here.profile.filled + self.there.profile.filled:
            yield from self._most_common()

    def _most_common(self) -> Iterator[Finding]:
        """Of lists that are cut short. A value that is off a list has at most the rows of the last one on it."""
        if bool(self.here.text) != bool(self.there.text):
            return  # the same value may be written two ways
        labels: dict[Hashable, str] = {}
        theirs, ours = (self._counted(stats, labels) for stats in (self.there, self.here))
        shared = [(f"`{labels[key]}`", ours[key], theirs[key]) for key in ours & theirs]
        if not self.paired_values:
            yield from (finding for finding in self._shift("values", shared) if not finding.minor)
        sides = ((self.here, ours), (self.there, theirs))
        for (stats, counts), (other, others), where in ((*sides, "here"), (*sides[::-1], f"in {self.other}")):
            most = Fraction(0 if other.lists_all else other.profile.values[-1].count, other.profile.filled)
            common = [key for key in counts if Fraction(counts[key], stats.profile.filled) - most >= SLIGHT]
            if only := [labels[key] for key in common if key not in others]:
                values = private(quoted(only), "some values")
                yield Finding(kind="values", text=f"has {values} among its commonest only {where}")

    def _counted(self, stats: ColumnStats, labels: dict[Hashable, str], *, codes: bool = False) -> Counter[Hashable]:
        """Rows by value. Text is parsed only if the other side is not text."""
        is_exact = bool(self.here.text and self.there.text)
        counts: Counter[Hashable] = Counter()
        listed = stats.profile.values if is_exact else stats.parsed_values or stats.profile.values
        for item in (stats.codes or listed) if codes else listed:
            key: Hashable = self.keys.get(item.value, item.value)
            if Kind.BOOLEAN in (self.here.kind, self.there.kind):
                key = _TRUTH.get(item.value.strip().lower(), key)
            elif not is_exact and stats.kind in NUMBERS | MOMENTS:
                with suppress(ValueError, ArithmeticError):  # such as NaN or a zero date
                    key = position(item.value, stats.kind)
            counts[key] += item.count
            labels[key] = item.value
        return counts

    def _shift(self, kind: str, counts: Sequence[tuple[str, int, int]]) -> Iterator[Finding]:
        """The one of these labels whose share of the filled rows has changed most."""
        here, there = self.here.profile.filled, self.there.profile.filled
        changes = [(_change(ours, here, theirs, there), label, ours, theirs) for label, ours, theirs in counts]
        change, label, ours, theirs = max((c for c in changes if c[2] != c[3]), default=(0, "", 0, 0))
        if change:
            text = f"has {private(label, 'some values')} in {self._both(share(ours, here), share(theirs, there))}"
            yield Finding(kind=kind, text=text, minor=change < SLIGHT)

    def _figures(self) -> Iterator[Finding]:
        if not self._alike or self.here.kind not in NUMBERS | MOMENTS:
            return
        for kind, word in (("min", "minimum"), ("max", "maximum"), ("avg", "average")):
            ours, theirs = getattr(self.here.profile, kind), getattr(self.there.profile, kind)
            if ours is not None and theirs is not None and ours != theirs:
                change = self._distance(ours, theirs)
                # An average of floats is kept to fewer digits than one of decimals.
                if change > (Fraction(1, 10**10) if kind == "avg" else 0):
                    values = private(f": {self._both(with_separators(ours), with_separators(theirs))}", "")
                    yield Finding(kind=kind, text=f"differs in its {word}{values}", minor=change < SLIGHT)

    def _distance(self, ours: str, theirs: str) -> Fraction:
        """Relative to the larger number. Times have no such size, so any difference is a whole one."""
        try:
            a, b = position(ours, self.here.kind), position(theirs, self.there.kind)
        except (ValueError, OverflowError):  # an infinity, or a date that is not on the calendar
            return Fraction(1)
        return Fraction(a != b) if self.here.kind in MOMENTS or a == b else abs(a - b) / max(abs(a), abs(b))

    def _text(self) -> Iterator[Finding]:
        here, there = self.here.text, self.there.text
        if not here or not there:
            return
        ours, theirs = (f"{text.lengths.min:,} to {text.lengths.max:,}" for text in (here, there))
        if ours != theirs:
            yield Finding(kind="lengths", text=f"has lengths of {self._both(ours, theirs)}")
        if (self.here.lists_all and self.there.lists_all) or self.here.kind is not Kind.TEXT:
            return  # the values or the histograms say it better
        for kind, word, ours, theirs in (("min", "first", here.min, there.min), ("max", "last", here.max, there.max)):
            if ours != theirs and self.there.kind is Kind.TEXT:
                values = private(f": {self._both(quoted([ours]), quoted([theirs]))}", "")
                yield Finding(kind=kind, text=f"differs in the value that sorts {word}{values}", minor=True)
        ours_by_shape, theirs_by_shape = _by_value(here.shapes), _by_value(there.shapes)
        # A shape that is off the end of the other's list has no known count there.
        known = [
            shape
            for shape in ours_by_shape | theirs_by_shape
            if all(
                shape in counts or counts.total() == stats.profile.filled
                for counts, stats in ((ours_by_shape, self.here), (theirs_by_shape, self.there))
            )
        ]
        yield from self._shift("shapes", [(f"the shape `{s}`", ours_by_shape[s], theirs_by_shape[s]) for s in known])

    def _distribution(self) -> Iterator[Finding]:
        if self._alike and not (self.here.lists_all and self.there.lists_all):
            ours, theirs = ([bin for bin in s.profile.histogram if not bin.apart] for s in (self.here, self.there))
            bins = zip(ours, theirs, strict=False)
            counts = [(f"{with_separators(a.low)} to {with_separators(a.high)}", a.count, b.count) for a, b in bins]
            yield from self._shift("distribution", counts)


def _by_value(counts: Sequence[ValueCount]) -> Counter[str]:
    return Counter({item.value: item.count for item in counts})


def _change(ours: int, our_total: int, theirs: int, their_total: int) -> Fraction:
    return abs(Fraction(ours, our_total or 1) - Fraction(theirs, their_total or 1))


def _moved(ours: int, our_total: int, theirs: int, their_total: int) -> bool:
    """Whether a value's share differs by more than a random loss of rows on one side would explain."""
    gap = abs(ours * their_total - theirs * our_total)
    if not gap:
        return False
    # Missing rows only take away: the shorter side may have less of a value, by at most what it lacks in all.
    lacking = our_total - their_total
    is_explained = min(lacking, 0) <= ours - theirs <= max(lacking, 0)
    is_chance = gap**2 <= 16 * (ours + theirs) * our_total * their_total  # within 4 standard errors
    return not (is_explained and is_chance)
