"""One side of an equality test: SQL for a value in DuckDB, and what is needed to read it."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from tieout.core.types import MOMENTS, NUMBERS, Kind, Type
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB

WHITESPACE = " \t\n\r\v\f\u0085\u00a0\u2007\u202f\u3000"
ZERO_DATE = "0000-00-00(?:[ Tt]00:00(?::00(?:[.]0+)?)?)?(?:[+]00:00)?"  # MySQL's; it reaches DuckDB as text


class Family(Enum):
    """Types whose values can equal each other, such as integers, decimals and floats."""

    TEXT = auto()
    NUMBER = auto()
    MOMENT = auto()
    DURATION = auto()
    BYTES = auto()
    JSON = auto()


_FAMILIES = {
    **dict.fromkeys((*NUMBERS, Kind.BOOLEAN), Family.NUMBER),
    **dict.fromkeys(MOMENTS, Family.MOMENT),
    **dict.fromkeys((Kind.TIME, Kind.INTERVAL), Family.DURATION),
    **dict.fromkeys((Kind.BINARY, Kind.UUID), Family.BYTES),
    **dict.fromkeys((Kind.JSON, Kind.ARRAY), Family.JSON),
}


def family_of(first: Type, second: Type) -> Family:
    """Text is read as its partner's type. Types that have nothing in common are compared as they print."""
    families = {_FAMILIES.get(type.kind, Family.TEXT) for type in (first, second) if type.kind is not Kind.TEXT}
    if families == {Family.JSON, Family.NUMBER}:
        return Family.JSON
    return families.pop() if len(families) == 1 else Family.TEXT


@dataclass(frozen=True)
class Operand:
    sql: str
    type: Type
    zone: str = "UTC"  # of times that have none
    portable: Callable[[Kind], str] | None = None  # SQL that undoes a file's `date_format`, `decimal` and the like
    is_padded: bool = False  # text such as 007 is the number 7, and not a code
    declared: str = ""  # the type's name in the database that the value came from

    @classmethod
    def of(cls, dataset: Dataset, relation: Relation, name: str, sql: str | None = None) -> Self:
        """A column of a relation in DuckDB that came from `dataset`. Give `sql` if it goes by another name."""
        type = relation.types[name]
        value = sql or (DUCKDB.binary_collate(relation.ref(name)) if type.is_text else relation.ref(name))
        return cls(
            value,
            type,
            str(dataset.zone),
            lambda wanted: dataset.to_canonical(relation, name, wanted, value=value),
            is_padded=bool(dataset.spec.layout),
            declared=dataset.types.get(name, type).native,
        )

    @property
    def is_boolean(self) -> bool:
        # MySQL stores booleans as integers.
        return self.type.kind is Kind.BOOLEAN or self.declared == "tinyint(1)"

    @property
    def printed(self) -> str:
        return DUCKDB.to_text(self.sql, self.type)

    def text(self, wanted: Kind) -> str:
        """The value as text in the standard format for `wanted`."""
        return self.portable(wanted) if self.portable and self.type.is_text else self.printed

    def normalized(self, steps: Set[str]) -> Self:
        """After the steps of `normalize`: trim, case, empty_is_null, zero_date_is_null."""
        if self.type.is_text:
            return replace(
                self,
                sql=_normalized(self.sql, steps),
                # When text is read as another type, that type decides whether case counts. In JSON it does.
                portable=lambda wanted: _normalized(self.text(wanted), steps - {"case"}),
            )
        if self.type.kind is Kind.BINARY and "empty_is_null" in steps:
            return replace(self, sql=f"nullif({self.sql}, ''::BLOB)")
        return self


def _normalized(text: str, steps: Set[str]) -> str:
    if "trim" in steps:
        text = f"trim({text}, {DUCKDB.text(WHITESPACE)})"
    if "case" in steps:
        text = DUCKDB.casefold(text)
    if "zero_date_is_null" in steps:
        text = f"CASE WHEN NOT regexp_full_match({text}, '{ZERO_DATE}') THEN {text} END"
    return f"nullif({text}, '')" if "empty_is_null" in steps else text
