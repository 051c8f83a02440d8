"""The keys of `kind: compare`."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from tieout.core.units import parse_rate
from tieout.suite.document import Scalar
from tieout.suite.fields import CheckSpec, Several, Spec, Sql, Text, Tolerance, Value, invalid, parsed

Normalize = Literal["trim", "case", "empty_is_null"]


@dataclass(frozen=True, slots=True)
class Allowance:
    """How many rows may differ: a count, or a percentage of the source's rows."""

    amount: Decimal = Decimal(0)
    is_share: bool = False

    @classmethod
    def parse(cls, text: str) -> "Allowance":
        typed = text.strip()
        if typed.endswith("%"):
            return cls(parse_rate(typed), is_share=True)
        if not (typed.isascii() and typed.isdecimal()):
            raise ValueError(f"`{text}` is not a number of rows such as 10, or a share such as 0.01%")
        return cls(Decimal(typed))

    def rows(self, source_rows: int) -> int:
        return int(Fraction(self.amount) * source_rows / 100 if self.is_share else self.amount)


class PairSpec(Spec):
    """How one source column finds its partner, and when the two count as equal."""

    shorthand = "target"

    source: Text | None = None  # a column, or SQL
    target: Text | None = None
    map: Annotated[dict[Value, Value], Field(min_length=1)] | None = None
    tolerance: Tolerance | None = None
    normalize: Several[Normalize] | None = None  # in place of the check's
    read_as: Literal["number", "date"] | None = Field(default=None, alias="as")  # what its text is read as


class CompareSpec(CheckSpec):
    kind: Literal["compare"]
    source: Text
    target: Text
    key: Several[Text] = Field(default_factory=list)
    use_primary_key: bool = False  # with no `key`: that of the source's table, or else of the target's
    columns: dict[Text, PairSpec] = Field(default_factory=dict)
    ignore: Several[Text] = Field(default_factory=list)
    where: Sql | None = None
    # One for amounts and one for times, each for every column outside the key that it suits.
    tolerance: Several[Tolerance] = Field(default_factory=list)
    normalize: Several[Normalize] = Field(default_factory=list)
    max_differences: Annotated[Allowance, parsed(Allowance.parse)] = Field(default_factory=Allowance)
    _is_for_many: bool = PrivateAttr(default=False)

    @field_validator("tolerance")
    @classmethod
    def _one_of_each(cls, given: list[Tolerance]) -> list[Tolerance]:
        for sort, for_times in (("amounts", False), ("times", True)):
            if len(alike := [each for each in given if (each.unit == "s") == for_times]) > 1:
                raise ValueError(
                    f"`{alike[0]}` and `{alike[1]}` are both for {sort}; give a column its own under `columns`"
                )
        return given

    @model_validator(mode="after")
    def _one_way_to_a_key(self) -> Self:
        if self.key and self.use_primary_key:
            raise invalid("give `key` or `use_primary_key`, not both", "use_primary_key")
        return self

    @property
    def is_for_many(self) -> bool:
        return self._is_for_many

    def for_many_tables(self) -> Self:
        """A copy whose `tolerance` and `normalize` need not suit this table, as they are for others too."""
        copy = self.model_copy()
        copy._is_for_many = True
        return copy

    def datasets(self) -> list[Scalar]:
        return [self.source, self.target]
