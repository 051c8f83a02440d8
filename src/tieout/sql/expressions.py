"""SQL as text: values, conditions, logic that folds constants, and the parts of a SELECT."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Value = str


class Condition(str):
    """SQL for WHERE or WHEN, safe inside AND and OR. Not every engine can use one as a value: see `as_value`."""

    __slots__ = ()


# Not every engine has the keywords.
TRUE: str = Condition("(1 = 1)")
FALSE: str = Condition("(1 = 0)")


@dataclass(frozen=True, slots=True)
class Select:
    """One SELECT, which `BasicDialect.select` prints."""

    items: Sequence[Value] | Mapping[str, Value]  # a mapping is by alias
    source: str  # what follows FROM, with its alias
    where: str = TRUE
    group_by: Sequence[Value] = ()  # expressions, never positions or aliases
    having: str = TRUE
    order_by: Sequence[Value] = ()
    limit: int | None = None


def enclose(text: str, mark: str) -> str:
    """`text` between two quote marks, with any inside it doubled."""
    return mark + text.replace(mark, mark * 2) + mark


def _joined(word: str, conditions: Iterable[str], neutral: str, decisive: str) -> Condition:
    kept = list(dict.fromkeys(condition for condition in conditions if condition != neutral))
    if decisive in kept:
        return Condition(decisive)
    return Condition(f"({f' {word} '.join(kept)})" if len(kept) > 1 else kept[0] if kept else neutral)


def all_of(*conditions: str) -> Condition:
    return _joined("AND", conditions, TRUE, FALSE)


def any_of(*conditions: str) -> Condition:
    return _joined("OR", conditions, FALSE, TRUE)


def negated(condition: str) -> Condition:
    return Condition({TRUE: FALSE, FALSE: TRUE}.get(condition, f"NOT ({condition})"))


def only_if(guard: str, value: Value) -> Value:
    """`value` where `guard` holds, else NULL. Unlike AND, this fixes the order, so a cast in `value` is safe."""
    return value if guard == TRUE else f"CASE WHEN {guard} THEN {value} END"


def flag(condition: str) -> Value:
    """1 where the condition holds, else 0. `flag(c) = 0` is the portable `c IS NOT TRUE`."""
    return "1" if condition == TRUE else "0" if condition == FALSE else f"CASE WHEN {condition} THEN 1 ELSE 0 END"
