"""Whether two columns' defaults mean the same, in whatever dialects they are written."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation

from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.engines.structure import DeclaredColumn

_TYPE = r"""(?:"[^"]*"|[\w .]|\([\d, ]+\)|\[\])+"""
_WRAPPERS = (rf"(.+?)::{_TYPE}", rf"CAST\((.+) AS {_TYPE}\)", r"\((.+)\)", r"(?:N|_\w+|DATE |TIME(?:STAMP)? )('.*')")
_TRUTH = {"true": "1", "t": "1", "false": "0", "f": "0"}
_CLOCK_WORDS = ("now", "today", "tomorrow", "yesterday")


def has_default(column: DeclaredColumn) -> bool:
    """NULL is no default, and neither is MySQL's zero date, which stands for none."""
    sql = _unwrapped(column.default or "NULL")
    return sql.upper() != "NULL" and not (_kind(column) in MOMENTS and sql.startswith("'0000-00-00"))


def defaults_differ(source: DeclaredColumn, target: DeclaredColumn) -> bool:
    """Two expressions are taken to agree: only a database could tell what they do."""
    kinds = {_kind(source), _kind(target)}
    first, second = _literal(source), _literal(target)
    if first is None or second is None:
        return _is_clock(source) != _is_clock(target) and (first, second) != (None, None)
    if not kinds <= {Kind.TEXT, Kind.BOOLEAN, *NUMBERS, *MOMENTS} or (source.type and source.type.item):
        return False  # each database has its own way to write bytes, lists and spans of time
    return _value(first, kinds) != _value(second, kinds)


def shown(column: DeclaredColumn) -> str:
    return _unwrapped(column.default or "")


def _kind(column: DeclaredColumn) -> Kind:
    return column.type.kind if column.type else Kind.TEXT


def _is_clock(column: DeclaredColumn) -> bool:
    words = r"(?i)\bnow\b|\btoday\b|current_|curdate|curtime|localtime|_timestamp|sysdate|systime|get(utc)?date"
    return _literal(column) is None and bool(re.search(words, column.default or ""))


def _unwrapped(sql: str) -> str:
    """Without casts and parentheses around it."""
    for pattern in _WRAPPERS:
        found = re.fullmatch(pattern, sql.strip(), re.IGNORECASE | re.DOTALL)
        if found and _is_balanced(found[1]):
            return _unwrapped(found[1])
    return sql.strip()


def _is_balanced(sql: str) -> bool:
    bare = re.sub(r"'[^']*'", "", sql)
    return "'" not in bare and bare.count("(") == bare.count(")") and bare.find("(") <= bare.find(")")


def _literal(column: DeclaredColumn) -> str | None:
    """The text of a default that is a plain value."""
    sql = shown(column)
    is_bits = column.type is not None and column.type.is_bit_string
    if bits := re.fullmatch(r"(?i)b'([01]+)'", f"b{sql}" if is_bits and sql.startswith("'") else sql):
        return str(int(bits[1], 2))
    if quoted := re.fullmatch(r"'((?:[^']|'')*)'", sql):
        return None if _kind(column) in MOMENTS and quoted[1].lower() in _CLOCK_WORDS else quoted[1].replace("''", "'")
    return sql if re.fullmatch(r"(?i)[+-]?[\d.]+(?:e[+-]?\d+)?|true|false", sql) else None


def _value(text: str, kinds: set[Kind]) -> object:
    if kinds & {Kind.BOOLEAN, *NUMBERS}:
        with suppress(InvalidOperation):
            return str(Decimal(_TRUTH.get(text.lower(), text)).normalize() + 0)
    if kinds & MOMENTS:
        with suppress(ValueError):  # a catalog prints an instant in the session's zone
            return datetime.fromisoformat(text).replace(tzinfo=None)
    return text.rstrip(" ")
