"""What a profile finds. A masked column has its counts, and nothing else that its values would give away."""

from dataclasses import dataclass, field

from tieout.core.results.base import CELLS, CheckResult

ALL_VALUES = 50  # a column with at most this many distinct values has every one listed


@dataclass(kw_only=True)
class ValueCount:
    value: str
    count: int


@dataclass(kw_only=True)
class PairedValue:
    """A value's rows in a column, and in its partner in `against`."""

    value: str
    here: int
    there: int
    moved: bool


@dataclass(kw_only=True)
class Bin:
    """The rows from `low` up to, but not including, `high`. Bins are in order, and equal in width or in months.

    The exception is a bin that is `apart`, first or last: it holds the values that lie far from the rest,
    from the least of them to the greatest, both included.
    """

    low: str
    high: str
    count: int
    apart: bool = False


@dataclass(kw_only=True)
class Lengths:
    """Of filled text, in characters."""

    min: int
    max: int
    avg: float


@dataclass(kw_only=True)
class Finding:
    """Something that deserves a look, or that differs between two profiles."""

    kind: str  # such as `outlier`; docs/reference/profile.md lists them
    text: str  # a phrase that reads well after the column's name
    rows: int | None = None  # how many rows it is about
    minor: bool = False  # often as intended, such as a constant


@dataclass(kw_only=True)
class ColumnProfile:
    type: str  # as stored
    reads_as: str | None = None  # for text that holds only integers, decimals, dates or timestamps
    masked: bool = False
    null: int
    empty: int
    filled: int
    distinct: int  # filled values
    unique: bool  # some value is filled, and none occurs twice
    min: str | None = field(default=None, metadata=CELLS)
    max: str | None = field(default=None, metadata=CELLS)
    avg: str | None = field(default=None, metadata=CELLS)
    values: list[ValueCount] = field(default_factory=list, metadata=CELLS)  # most frequent first
    histogram: list[Bin] = field(default_factory=list, metadata=CELLS)  # of numbers and dates
    lengths: Lengths | None = None
    # The commonest forms of text, with A for a capital, a for a small letter and 9 for a digit: `AA-9999`.
    shapes: list[ValueCount] = field(default_factory=list, metadata=CELLS)
    remarks: list[Finding] = field(default_factory=list)  # the gravest first
    moved: list[Finding] = field(default_factory=list)  # how it differs from its partner in `against`
    paired_values: list[PairedValue] = field(default_factory=list, metadata=CELLS)  # those that moved most come first
    paired_distinct: int = 0  # values on either side, of which `paired_values` may be only some
    partner: str | None = None  # its name in `against`


@dataclass(kw_only=True)
class Profile:
    dataset: str
    rows: int
    columns: dict[str, ColumnProfile]


@dataclass(kw_only=True)
class ProfileResult(CheckResult):
    dataset: str
    rows: int
    columns: dict[str, ColumnProfile]
    against: Profile | None = None  # a column and its partner there have the same bins, so charts line up
