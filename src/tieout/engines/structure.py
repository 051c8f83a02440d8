"""What a catalog declares of a table, in the same terms for every database. A limit of None is not known."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from tieout.core.types import Kind, Type

UNLIMITED = math.inf
UNICODE, BASIC_PLANE, ASCII = "Unicode", "Unicode's basic plane", "ASCII"  # any other goes by its own name

_INTEGER_BITS = {
    **{"tinyint": 8, "byte": 8, "smallint": 16, "int2": 16, "short": 16, "mediumint": 24, "integer": 32, "int": 32},
    **{"int4": 32, "bigint": 64, "int8": 64, "long": 64, "hugeint": 128, "int128": 128},
}
_QUOTED = r"'((?:[^']|'')*)'"


@dataclass(frozen=True)
class DeclaredType:
    name: str  # as the database writes it
    kind: Kind
    length: float | None = None  # characters of text, or bytes
    charset: str | None = None
    range: tuple[Fraction | float, Fraction | float] | None = None  # of an integer or decimal
    scale: float | None = None  # decimal places, of a number or of seconds
    bits: int | None = None  # of a float
    years: tuple[int, int] | None = None  # only where they are far fewer than the calendar's
    members: tuple[str, ...] | None = None  # of an enum
    item: "DeclaredType | None" = None  # of an array or a set
    has_zone: bool = False  # of a time of day
    is_bit_string: bool = False
    is_flag: bool = False  # a number that stands for a boolean, where the database has none
    is_loose: bool = False  # the database does not hold values to it


@dataclass(frozen=True)
class Counter:
    """A sequence, identity or auto-increment that fills a column."""

    next: int | None = None
    step: int = 1
    is_implicit: bool = False  # the database numbers such a column unasked
    unreadable: str | None = None  # the name of a sequence that this login may not read


@dataclass(frozen=True)
class DeclaredColumn:
    type: DeclaredType | None
    nullable: bool = True
    default: str | None = None  # SQL
    counter: Counter | None = None
    is_generated: bool = False  # computed from other columns


@dataclass(frozen=True)
class UniqueKey:
    columns: Sequence[str]  # or those that its expressions name
    is_partial: bool = False  # it holds for some rows only


@dataclass(frozen=True)
class ForeignKey:
    columns: Sequence[str]
    parent: str  # without its schema
    on_delete: str | None = ""  # in upper case, such as CASCADE; None if it is not known
    is_valid: bool = True  # false if the rows that were there have not been checked


@dataclass(frozen=True)
class Constraints:
    primary_key: Sequence[str] = ()
    unique: Sequence[UniqueKey] = ()
    foreign_keys: Sequence[ForeignKey] = ()


@dataclass(frozen=True)
class TableStructure:
    columns: Mapping[str, DeclaredColumn] = field(default_factory=dict)
    constraints: Constraints | None = None  # None for a view, or if only the types were asked for


def integer(name: str, bits: int, *, unsigned: bool = False) -> DeclaredType:
    low = 0 if unsigned else -(2 ** (bits - 1))
    return DeclaredType(name, Kind.INTEGER, range=(low, low + 2**bits - 1), scale=0)


def decimal(name: str, precision: int | None, scale: int = 0) -> DeclaredType:
    if precision is None:
        return DeclaredType(name, Kind.DECIMAL, range=(-UNLIMITED, UNLIMITED), scale=UNLIMITED)
    high = (10**precision - 1) / Fraction(10) ** scale
    return DeclaredType(name, Kind.DECIMAL, range=(0 if "unsigned" in name else -high, high), scale=scale)


def bit_string(name: str, bits: int | None) -> DeclaredType:
    high = 2**bits - 1 if bits else UNLIMITED
    return DeclaredType(name, Kind.INTEGER, range=(0, high), scale=0, is_bit_string=True)


def enum(name: str, members: Iterable[str]) -> DeclaredType:
    listed = tuple(members)
    return DeclaredType(name, Kind.TEXT, length=max(map(len, listed), default=0), members=listed)


def quoted_members(name: str) -> list[str]:
    """The members in a type's name, such as enum('a', 'b')."""
    return [member.replace("''", "'") for member in re.findall(_QUOTED, name)]


def arguments(name: str) -> list[int]:
    """The numbers in a type's name: 9 and 2 in decimal(9,2)."""
    found = re.search(r"\( *(\d+) *(?:, *(-?\d+) *)?\)", name)
    return [int(number) for number in found.groups() if number] if found else []


def from_type(type: Type, name: str | None = None) -> DeclaredType:
    """As much as a result's description tells, and the numbers in the type's `name` if that is given."""
    name = name or type.native
    word, numbers = re.split(r"[ (]", name.lower())[0], arguments(name)
    if type.kind is Kind.INTEGER and (bits := _INTEGER_BITS.get(word.removeprefix("u"))):
        declared = integer(name, bits, unsigned=word.startswith("u") or "unsigned" in name.lower())
        return replace(declared, is_flag=name.startswith("tinyint(1)"))
    if type.kind is Kind.INTEGER and word == "bit":
        return bit_string(name, numbers[0] if numbers else 1)
    if type.kind is Kind.DECIMAL and numbers:
        return replace(decimal(name, *numbers), is_flag=numbers in ([1], [1, 0]))
    if type.kind is Kind.DECIMAL and type.precision:
        return decimal(f"{name}({type.precision},{type.scale or 0})", type.precision, type.scale or 0)
    if type.kind is Kind.FLOAT:
        return DeclaredType(name, type.kind, bits=type.precision)
    if type.kind in (Kind.TEXT, Kind.BINARY):
        return DeclaredType(name, type.kind, length=numbers[0] if numbers else None)
    return DeclaredType(name, type.kind, scale=numbers[0] if numbers and type.kind is not Kind.ARRAY else None)


def columns_in(sql: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that an index's expression mentions."""
    bare = re.sub(_QUOTED, "", sql)
    return [name for name in names if re.search(rf"(?i)(?<![\w:]){re.escape(name)}(?![\w(])", bare)]


def unique_key(columns: Sequence[str], condition: str | None = None) -> UniqueKey:
    """From an index's columns and its WHERE. Leaving out their NULLs changes nothing, as those never collide."""
    tests = re.split(r"(?i) AND ", condition.strip()) if condition else []
    only_nulls = all(re.fullmatch(r"(?i)\S+ IS NOT NULL\)*", test) and columns_in(test, columns) for test in tests)
    return UniqueKey(list(dict.fromkeys(columns)), is_partial=not only_nulls)
