"""How a column differs from its partner in another dataset. Values are compared, not their text."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from tieout.checks.profile.bins import position
from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.messages import quoted, share, with_separators
from tieout.core.privacy import private
from tieout.core.results.profile import Finding, ValueCount
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.core.units import FALSE_WORDS, TRUE_WORDS

SLIGHT = Fraction(1, 100)  # a smaller change, of a share or relative to a figure, is minor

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

    def _values(self) -> Iterator[Finding]:
        if not (self.here.lists_all and self.there.lists_all):
            yield from self._most_common()
            return
        labels: dict[Hashable, str] = {}
        theirs, ours = (self._counted(stats, labels) for stats in (self.there, self.here))
        for counts, others, where in ((ours, theirs, "here"), (theirs, ours, f"in {self.other}")):
            if only := [key for key in counts if key not in others]:
                values = private(quoted([labels[key] for key in only]), "some values")
                yield Finding(kind="values", text=f"has {values} only {where}", rows=sum(counts[key] for key in only))
        yield from self._shift("values", [(f"`{labels[key]}`", ours[key], theirs[key]) for key in ours & theirs])

    def _most_common(self) -> Iterator[Finding]:
        """Of lists that are cut short. A value that is off a list has at most the rows of the last one on it."""
        if bool(self.here.text) != bool(self.there.text):
            return  # the same value may be written two ways
        labels: dict[Hashable, str] = {}
        theirs, ours = (self._counted(stats, labels) for stats in (self.there, self.here))
        shared = [(f"`{labels[key]}`", ours[key], theirs[key]) for key in ours & theirs]
        yield from (finding for finding in self._shift("values", shared) if not finding.minor)
        sides = ((self.here, ours), (self.there, theirs))
        for (stats, counts), (other, others), where in ((*sides, "here"), (*sides[::-1], f"in {self.other}")):
            most = Fraction(0 if other.lists_all else other.profile.values[-1].count, other.profile.filled)
            common = [key for key in counts if Fraction(counts[key], stats.profile.filled) - most >= SLIGHT]
            if only := [labels[key] for key in common if key not in others]:
                values = private(quoted(only), "some values")
                yield Finding(kind="values", text=f"has {values} among its commonest only {where}")

    def _counted(self, stats: ColumnStats, labels: dict[Hashable, str]) -> Counter[Hashable]:
        """Rows by value. Text is parsed only if the other side is not text."""
        is_exact = bool(self.here.text and self.there.text)
        counts: Counter[Hashable] = Counter()
        for item in stats.profile.values if is_exact else stats.parsed_values or stats.profile.values:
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
