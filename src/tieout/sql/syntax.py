"""The little that tieout must know of any database to select from it, and logic that folds constants."""

from collections.abc import Iterable
from datetime import datetime

from tieout.core.types import Kind, Type

TRUE, FALSE = "TRUE", "FALSE"


class Syntax:
    """Standard SQL. A subclass states only how its database differs."""

    tokenizer = ""  # sqlglot's name for the dialect
    writers: frozenset[str] = frozenset()  # functions that write even in a read-only SELECT

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def binary_collate(self, text: str) -> str:
        """`text` such that it equals, groups and sorts by code point, whatever its collation."""
        return text

    def normal(self, value: str, type: Type) -> str:
        """A stored value in the form that all later SQL expects, such as CHAR(n) without its padding."""
        return value

    def clock_text(self, moment: datetime) -> str:
        """A moment in the session's zone, for users' SQL. Not every database reads an offset."""
        return moment.replace(tzinfo=None).isoformat(" ")

    def is_bits(self, type: Type) -> bool:
        return False

    def bits_as(self, value: str, type: Type, kind: Kind) -> str:
        """The `normal` form of a bit string as a number, as bytes, or as text of 0s and 1s."""
        raise NotImplementedError


def _joined(word: str, conditions: Iterable[str], neutral: str, decisive: str) -> str:
    kept = list(dict.fromkeys(condition for condition in conditions if condition != neutral))
    if decisive in kept:
        return decisive
    return f"({f' {word} '.join(kept)})" if len(kept) > 1 else kept[0] if kept else neutral


def all_of(*conditions: str) -> str:
    return _joined("AND", conditions, TRUE, FALSE)


def any_of(*conditions: str) -> str:
    return _joined("OR", conditions, FALSE, TRUE)


def negated(condition: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(condition, f"NOT ({condition})")


def only_if(guard: str, value: str) -> str:
    """`value` where `guard` holds, else NULL. Unlike AND, this fixes the order, so a cast in `value` is safe."""
    return value if guard == TRUE else f"CASE WHEN {guard} THEN {value} END"
