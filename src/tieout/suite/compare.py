"""The keys of `kind: compare`."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from tieout.core.units import parse_rate
from tieout.suite.document import Scalar
from tieout.suite.fields import (
    CheckSpec,
    Duration,
    Location,
    Several,
    Spec,
    Sql,
    Text,
    Tolerance,
    Value,
    invalid,
    parsed,
)

Normalize = Literal["trim", "case", "empty_is_null", "zero_date_is_null"]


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
    """Which target column a source column is compared with, and when the two count as equal."""

    shorthand = "target"

    source: Text | None = Field(None, description="SQL on the source to compare; the entry's name is then a new one.")
    target: Text | None = Field(
        None, description="The target's column, or SQL on the target; by default, the column of the same name."
    )
    map: Annotated[dict[Value, Value], Field(min_length=1)] | None = Field(
        None, description="The target's code for each of the source's; a code that is not listed is a difference."
    )
    tolerance: Tolerance | None = Field(
        None, description="How far the values may differ, such as `0.001`, `0.1%` of the source's value, or `2s`."
    )
    normalize: Several[Normalize] | None = Field(
        None, description="What to overlook in this column, in place of the check's `normalize`."
    )
    read_as: Literal["number", "date"] | None = Field(
        None, alias="as", description="Read the column's text as a `number` or a `date`, on both sides."
    )


class CompareSpec(CheckSpec):
    kind: Literal["compare"] = Field(description="Checks that every row of a source arrived unchanged in a target.")
    source: Text = Field(description="The dataset that the rows came from.")
    target: Text = Field(description="The dataset that they should have arrived in.")
    key: Several[Text] = Field(
        default_factory=list, description="The columns that pair rows; with none, rows are compared whole."
    )
    use_primary_key: bool = Field(
        False, description="In place of `key`, use the primary key of the source's table, or else the target's."
    )
    names: Literal["exact", "loose"] = Field(
        "exact", description="With `loose`, names pair up whatever their underscores and spaces: OrderID with order_id."
    )
    columns: dict[Text, PairSpec] = Field(
        default_factory=dict,
        description="Settings for each source column; columns with the same name are paired automatically.",
    )
    ignore: Several[Text] = Field(default_factory=list, description="Columns to leave out of the compare.")
    where: Sql | None = Field(None, description="A SQL condition that selects the rows to compare, on both sides.")
    tolerance: Several[Tolerance] = Field(
        default_factory=list,
        description="How far values outside the key may differ, for numbers and for times, such as `[0.01, 2s]`.",
    )
    normalize: Several[Normalize] = Field(
        default_factory=list,
        description="What to overlook: `trim` (white space at the ends), `case`, `empty_is_null`, `zero_date_is_null`.",
    )
    max_differences: Annotated[Allowance, parsed(Allowance.parse)] = Field(
        default_factory=Allowance,
        description="How many rows may be changed, missing or extra: a number (by default 0), or a share such as `1%`.",
    )
    structure: Literal["fail", "warn", "off"] | None = Field(
        None,
        description="What a lost type, key, default or sequence does: `fail`, `warn` (two schemas' default) or `off`.",
    )
    accept: Location | None = Field(
        None, description="A CSV file of agreed differences, from `--write-accept`, that do not fail the check."
    )
    recheck: Duration | None = Field(
        None, description="For a live source: how long to keep reading the differing keys again, such as `1m`."
    )
    totals: Several[Text] = Field(
        default_factory=list, description="Columns of numbers to add up on both sides, with what explains the gap."
    )
    strategy: Literal["auto", "stream", "checksum"] = Field(
        "auto", description="With `checksum` only the rows that may differ leave their servers; with `stream` all do."
    )
    identical: bool = Field(False, description="Two files must also be the same byte for byte.")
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

    @field_validator("recheck")
    @classmethod
    def _takes_time(cls, given: timedelta | None) -> timedelta | None:
        if given is not None and not given:
            raise ValueError("would have no effect; give it longer than the target lags, such as 1m")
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
