"""The five buckets' counts, and the verdict on them."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from tieout.core.units import format_count, format_share

_LABELS = {"not_match": "not matching", "type_mismatch": "of another type", "null": "NULL", "empty": "empty"}


@dataclass(frozen=True, slots=True)
class Level:
    """What a rule requires: a match rate in percent, or else a greatest number of failures."""

    percent: Decimal | None = None
    max_failures: int = 0

    @property
    def allows_failures(self) -> bool:
        return self.max_failures > 0 if self.percent is None else self.percent < 100

    def is_reached(self, match: int, judged: int) -> bool:
        if self.percent is None:
            return judged - match <= self.max_failures
        return 100 * match >= Fraction(self.percent) * judged

    def __str__(self) -> str:
        if self.percent is None:
            return f"at most {self.max_failures:,} may fail"
        return f"needs {self.percent.normalize():f}%"


@dataclass(frozen=True, slots=True)
class Tally:
    match: int
    not_match: int
    type_mismatch: int
    null: int
    empty: int
    optional: bool = False

    @property
    def total(self) -> int:
        return self.match + self.not_match + self.type_mismatch + self.null + self.empty

    @property
    def judged(self) -> int:
        return self.total - (self.null + self.empty if self.optional else 0)

    @property
    def failures(self) -> int:
        return self.judged - self.match

    @property
    def rate(self) -> float | None:
        return 100 * self.match / self.judged if self.judged else None

    def summary(self, level: Level) -> str:
        if not self.judged:
            return f"nothing to judge: {format_count(self.total)}, all NULL or empty"
        if not self.failures:
            return f"all {self.judged:,} match" if self.judged > 1 else "the one row matches"
        counts = {label: getattr(self, bucket) for bucket, label in _LABELS.items()}
        failing = list(counts.items())[: 2 if self.optional else 4]
        reasons = ", ".join(f"{count:,} {label}" for label, count in failing if count)
        return f"{format_share(self.match, self.judged)} of {format_count(self.judged)} match, {level}: {reasons}"
