"""RE2 patterns written out so that every engine reads them alike.

`\\w`, `\\d`, `.` and `$` mean something else in each, so none of them is left in the result.
"""

import re
from itertools import pairwise

Ranges = list[tuple[int, int]]

_LAST = 0x10FFFF
_CLASSES: dict[str, Ranges] = {
    "d": [(48, 57)],
    "w": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "s": [(9, 10), (12, 13), (32, 32)],
}
_CONTROLS = {"a": 7, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_ITEM = r"\\x\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\.|."
_TOKEN = re.compile(
    rf"(?P<set>\[\^?+\]?+(?:\\.|[^\]])*\])|(?P<group>\((?:\?:|\?P?<\w+>|(?!\?)))"
    rf"|(?P<repeat>[*+?]|\{{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\}})\??|(?P<item>{_ITEM})",
    re.DOTALL,
)
_MEMBER = re.compile(rf"(\\[dwsDWS])|({_ITEM})(?:-({_ITEM}))?", re.DOTALL)
# Letters with a third case form, which `swapcase` does not lead to.
_THIRD_FORMS = {"k": 0x212A, "s": 0x17F}


class _NotPortable(Exception):
    pass


def portable(pattern: str, *, ignore_case: bool = False) -> str | None:
    """The same whole-text match as a valid RE2 pattern gives, or None if only RE2 itself can give it."""
    ignore_case = ignore_case or pattern.startswith("(?i)")
    tokens = list(_TOKEN.finditer(pattern.removeprefix("(?i)")))
    # The match is of the whole text, so anchors at either end say nothing.
    if tokens and tokens[0][0] in ("^", r"\A") and not (tokens[1:] and tokens[1]["repeat"]):
        del tokens[0]
    if tokens and tokens[-1][0] in ("$", r"\z"):
        del tokens[-1]
    try:
        return "".join(_written_out(token, ignore_case) for token in tokens)
    except _NotPortable:
        return None


def _written_out(token: re.Match[str], ignore_case: bool) -> str:
    text = token[0]
    if token["group"]:
        return "(?:"
    if token["repeat"]:
        if any(int(bound) > 255 for bound in re.findall(r"\d+", text)):  # PostgreSQL's limit
            raise _NotPortable
        return token["repeat"]
    if text in (")", "|"):
        return text
    if text in ("(", "^", "$") or "[:" in text[1:]:  # flags, inner anchors, POSIX classes
        raise _NotPortable
    if text == ".":
        return _set([(10, 10)], negated=True)
    negated = text.startswith("[^")
    members = text[1 + negated : -1] if token["set"] else text
    ranges = [span for member in _MEMBER.finditer(members) for span in _ranges(member, ignore_case)]
    return _set(ranges, negated=negated)


def _ranges(member: re.Match[str], ignore_case: bool) -> Ranges:
    if name := member[1]:
        spans = _CLASSES[name[1].lower()]
        spans = _both_cases(spans) if ignore_case else spans
        return _complement(spans) if name[1].isupper() else spans
    spans = [(_code(member[2]), _code(member[3] or member[2]))]
    return _both_cases(spans) if ignore_case else spans


def _code(item: str) -> int:
    if len(item) == 1 or not item[1].isalnum():
        return ord(item[-1])
    if item[1] == "x":
        return int(item[2:].strip("{}"), 16)
    if item[1] in _CONTROLS:
        return _CONTROLS[item[1]]
    raise _NotPortable  # \b, \p{...}, \Q and octal codes


def _both_cases(spans: Ranges) -> Ranges:
    if any(high > 127 for _, high in spans):
        raise _NotPortable
    letters = {chr(code).lower() for low, high in spans for code in range(low, high + 1) if chr(code).isalpha()}
    codes = [code for c in letters for code in (ord(c), ord(c.upper()), _THIRD_FORMS.get(c, ord(c)))]
    return _merged(spans + [(code, code) for code in codes])


def _merged(spans: Ranges) -> Ranges:
    merged: Ranges = []
    for low, high in sorted(spans):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return merged


def _complement(spans: Ranges) -> Ranges:
    edges = [(-1, -1), *_merged(spans), (_LAST + 1, _LAST + 1)]
    return [(a[1] + 1, b[0] - 1) for a, b in pairwise(edges) if a[1] + 1 < b[0]]


def _set(spans: Ranges, *, negated: bool) -> str:
    spans = _merged(spans)
    if spans[0][0] == 0:  # a NUL cannot be written everywhere, so say it the other way round
        spans, negated = _complement(spans), not negated
    if not spans:
        raise _NotPortable
    if len(spans) == 1 and spans[0][0] == spans[0][1] and not negated:
        return _char(spans[0][0])
    members = "".join(_char(low) + (f"-{_char(high)}" if high > low else "") for low, high in spans)
    return f"[{'^' * negated}{members}]"


def _char(code: int) -> str:
    if 0xD800 <= code <= 0xDFFF:
        raise _NotPortable
    char = chr(code)
    return f"\\{char}" if char in r"\.^$*+?()[]{}|-&:#" else char
