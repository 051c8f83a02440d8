"""Finds the zoneless times in a SELECT, for databases whose sessions have no time zone to read them in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot import Token

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = re.compile(rf"{_DATE}(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?")
_BOUNDARIES = {"AND", "OR", "WHERE", "ON", "HAVING", "WHEN", "THEN", "ELSE", "END", "SELECT", "FROM", "UNION"}
_BOUNDARIES |= {"JOIN", "GROUP_BY", "ORDER_BY"}
_OPERATORS = {"EQ", "NEQ", "GT", "GTE", "LT", "LTE", "BETWEEN"}
_NAME = re.compile(r"\w+|[`\"\[].*", re.DOTALL)


@dataclass(frozen=True)
class TimeLiteral:
    sql: str
    text: str
    moment: datetime
    words: frozenset[str]  # of the comparison that it stands in, without letter case
    column: str | None  # as SQL, if the comparison is no more than `column >= literal`


def has_times(select: str) -> bool:
    """A quick test, which spares most statements the tokenizer."""
    return bool(re.search(f"'{_DATE}", select))


def with_times(select: str, tokenizer: str, rewrite: Callable[[TimeLiteral], str]) -> str:
    """`select` with other SQL in place of each string that is a date or a time."""
    if not has_times(select):
        return select
    from sqlglot import tokenize

    tokens = tokenize(select, read=tokenizer or None)
    pieces, position = [], 0
    for span in _comparisons(tokens):
        words = frozenset(tokens[n].text.casefold() for n in span if not _kind(tokens[n]).endswith("STRING"))
        for n in span:
            token = tokens[n]
            # A string after AS is a name, and one after DATE is a date whatever it is compared with.
            is_string = _kind(token) in ("STRING", "NATIONAL_STRING") and _kind(tokens[n - 1]) not in ("ALIAS", "DATE")
            if is_string and (moment := parse_time(token.text)):
                start = select.rindex("'", 0, token.end) - (_kind(token) == "NATIONAL_STRING")
                column = _column(select, tokens[span.start : n])
                literal = TimeLiteral(select[start : token.end + 1], token.text, moment, words, column)
                pieces += [select[position:start], rewrite(literal)]
                position = token.end + 1
    return "".join(pieces) + select[position:]


def clock_with_fold(moment: datetime) -> str:
    """The wall clock, with its offset where that is needed: on the second pass through a repeated hour."""
    return (moment if moment.fold else moment.replace(tzinfo=None)).isoformat(" ")


def parse_time(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _TIME.fullmatch(text) else None
    return None


def tables_in(select: str, tokenizer: str) -> list[str]:
    """The names that a SELECT reads from, as typed. Some may be no tables, such as those after EXTRACT's FROM."""
    from sqlglot import tokenize

    tokens = tokenize(select, read=tokenizer or None)
    names = []
    in_from = [False]  # for each open parenthesis
    for n, token in enumerate(tokens):
        kind = _kind(token)
        if kind == "L_PAREN":
            in_from.append(False)
        elif kind == "R_PAREN":
            in_from.pop()
        elif kind in ("FROM", "WHERE", "SELECT", "GROUP_BY", "ORDER_BY"):
            in_from[-1] = kind == "FROM"
        if kind in ("FROM", "JOIN") or (kind == "COMMA" and in_from[-1]):
            last = n + 1
            while last + 2 < len(tokens) and _kind(tokens[last + 1]) == "DOT":
                last += 2
            if last < len(tokens) and _NAME.fullmatch(name := select[tokens[n + 1].start : tokens[n + 1].end + 1]):
                names.append(name + select[tokens[n + 1].end + 1 : tokens[last].end + 1])
    return list(dict.fromkeys(names))


def _kind(token: Token) -> str:
    return token.token_type.name


def _comparisons(tokens: Sequence[Token]) -> Iterator[range]:
    start, in_between = 0, False
    for n, kind in enumerate(map(_kind, tokens)):
        if kind == "BETWEEN" or (kind == "AND" and in_between):
            in_between = kind == "BETWEEN"
        elif kind in _BOUNDARIES:
            yield range(start, n)
            start = n + 1
    yield range(start, len(tokens))


def _column(select: str, before: Sequence[Token]) -> str | None:
    """The name, if `before` is only a name and an operator."""
    while before and _kind(before[0]) in ("L_PAREN", "NOT"):
        before = before[1:]
    if len(before) < 2 or _kind(before[-1]) not in _OPERATORS or any(_kind(dot) != "DOT" for dot in before[1:-1:2]):
        return None
    name = select[before[0].start : before[-2].end + 1]
    return name if re.match(r"[^\W\d]|[`\"\[]", name) else None
