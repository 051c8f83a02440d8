"""Users' text with its invisible characters spelt out, so that it can neither hide nor act."""

import re

from tieout.core.units import shortened

_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def visible(text: str) -> str:
    """Control characters, odd spaces and direction marks become escapes such as `\\t` and `\\u00a0`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _NAMED.get(c) or f"\\u{ord(c):04x}" for c in text)


def cell(value: str | None, longest: int = 200) -> str:
    """A value from the data. Quotes set off what would otherwise be mistaken: '', padding, the word NULL."""
    if value is None:
        return "NULL"
    text = visible(shortened(value, longest))
    return f"'{text}'" if re.search(r"^$|^ | $|^NULL$|^'.*'$", text) else text
