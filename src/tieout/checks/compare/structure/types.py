"""Whether one declared type holds all that another can."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.core.units import format_count
from tieout.engines.structure import ASCII, BASIC_PLANE, UNICODE, UNLIMITED, DeclaredType

_NUMERIC = NUMBERS | {Kind.BOOLEAN}
_FAMILIES = (_NUMERIC, MOMENTS, {Kind.TIME, Kind.INTERVAL}, {Kind.JSON, Kind.ARRAY})
_UUID_LENGTHS = {Kind.TEXT: (32, 36, 38), Kind.BINARY: (16,)}
_EXACT_BITS = {32: 24, 64: 53}  # of the whole numbers in a float
_MOST_MEMBERS = 5


def type_loss(source: DeclaredType, target: DeclaredType) -> tuple[str, str] | None:
    """The kind of finding and its text, unless nothing is lost."""
    became = f"{source.name} became {target.name}"
    if not _are_related(source, target):
        return "type", became
    if target.is_loose or not (limits := list(_limits(source, target))):
        return None
    which = " and ".join(limits)
    return (
        "narrower",
        f"the target's {target.name} {which}" if source.name == target.name else f"{became}, which {which}",
    )


def _are_related(source: DeclaredType, target: DeclaredType) -> bool:
    kinds = {source.kind, target.kind}
    if source.item and target.item:
        return _are_related(source.item, target.item)
    if len(kinds) == 1 or any(kinds <= family for family in _FAMILIES):
        return True
    if source.is_loose or target.is_loose:  # SQLite keeps times, JSON and the like as text or as numbers
        return not (kinds <= NUMBERS | {Kind.TEXT} and Kind.TEXT in kinds)
    if Kind.OTHER in kinds:
        return target.kind is not Kind.TEXT
    if target.kind is Kind.UUID:  # which many databases lack
        return source.length in _UUID_LENGTHS.get(source.kind, ())
    if source.kind is Kind.UUID:
        return target.kind in _UUID_LENGTHS
    if source.is_bit_string:
        return target.kind is Kind.BINARY
    return bool(source.item) and source.kind is Kind.TEXT and target.kind in (Kind.ARRAY, Kind.JSON)


def _limits(source: DeclaredType, target: DeclaredType) -> Iterator[str]:
    """What keeps the target from holding some value, each as the end of a sentence about it."""
    kinds = source.kind, target.kind
    if source.item and target.item:
        yield from _limits(source.item, target.item)
    elif set(kinds) <= _NUMERIC:
        yield from _of_numbers(source, target)
    elif kinds == (Kind.JSON, Kind.ARRAY):
        yield "holds only lists"
    elif source.kind is Kind.UUID and target.kind in _UUID_LENGTHS:
        yield from _of_text(replace(source, length=_UUID_LENGTHS[target.kind][0]), target)
    elif kinds in ((Kind.TEXT, Kind.TEXT), (Kind.BINARY, Kind.BINARY)):
        yield from _of_text(source, target)
    else:
        yield from _of_times(source, target)


def _is_less(limit: float | None, needed: float | None) -> bool:
    return limit is not None and needed is not None and limit < needed


def _of_text(source: DeclaredType, target: DeclaredType) -> Iterator[str]:
    if (listed := (target.item or target).members) is not None:
        if source.members is None:
            yield f"holds only {format_count(len(listed), 'listed value')}"
        elif lacking := [f"'{member}'" for member in source.members if member not in listed]:
            more = f" and {len(lacking) - _MOST_MEMBERS} more" if len(lacking) > _MOST_MEMBERS else ""
            yield f"lacks {', '.join(lacking[:_MOST_MEMBERS])}{more}"
        return
    if _is_less(target.length, source.length):
        yield f"holds {format_count(int(target.length or 0), 'character' if target.kind is Kind.TEXT else 'byte')}"
    ours, theirs = source.charset, target.charset
    if ours and theirs and ours not in (theirs, ASCII) and theirs != UNICODE:  # noqa: SIM102
        if theirs != BASIC_PLANE or ours == UNICODE:
            yield f"holds only the characters of {theirs}"


def _of_numbers(source: DeclaredType, target: DeclaredType) -> Iterator[str]:
    if source.kind is Kind.BOOLEAN or (source.is_flag and (target.kind is Kind.BOOLEAN or target.range == (0, 1))):
        return
    if target.kind is Kind.BOOLEAN:
        if source.range != (0, 1) and not source.is_loose:
            yield "holds only true and false"
    elif target.kind is Kind.FLOAT:
        if _is_less(target.bits, source.bits):
            yield "keeps about 7 digits"
        elif source.scale:
            yield "does not keep decimals exactly"
        elif source.range and source.range[1] > (high := 2 ** _EXACT_BITS[target.bits or 64]):
            yield f"is exact only up to {high:,}"
    elif source.kind is Kind.FLOAT:
        if _is_less(target.scale, UNLIMITED):
            yield _places(target.scale)
    else:
        yield from _of_exact_numbers(source, target)


def _of_exact_numbers(source: DeclaredType, target: DeclaredType) -> Iterator[str]:
    if source.range and target.range:
        (low, high), (least, most) = source.range, target.range
        if most != UNLIMITED and (high == UNLIMITED or int(most) < int(high)):
            yield f"holds up to {_whole(most)}"
        if least == 0 > low:
            yield "holds no negative number"
        elif most >= high and least > low:
            yield f"holds down to {_whole(least)}"
    if _is_less(target.scale, source.scale):
        yield _places(target.scale)


def _whole(limit: Fraction | float) -> str:
    return f"{int(limit):,}"


def _places(scale: float | None, unit: str = "") -> str:
    return f"keeps {format_count(int(scale), 'decimal') if scale and scale > 0 else 'no decimals'}{unit}"


def _of_times(source: DeclaredType, target: DeclaredType) -> Iterator[str]:
    if target.kind is Kind.DATE and source.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        yield "keeps no time of day"
        return
    if (source.kind, target.kind) == (Kind.INTERVAL, Kind.TIME):
        yield "holds no days or months"
    if (source.kind, target.kind) == (Kind.INSTANT, Kind.TIMESTAMP) or (source.has_zone and not target.has_zone):
        yield "keeps no time zone"
    if _is_less(target.scale, source.scale):
        yield _places(target.scale, " of a second")
    if target.years and source.kind in MOMENTS and not (source.years and source.years[0] >= target.years[0]):
        yield f"holds only the years {target.years[0]} to {target.years[1]}"
