"""The types that SQLite columns declare."""

import re

from tieout.core.types import Kind, Type

# SQLite takes any words for a type. The first pattern that they hold decides.
_KINDS = {
    "bool": Kind.BOOLEAN,
    "timestamptz|with time zone": Kind.INSTANT,
    "timestamp|datetime": Kind.TIMESTAMP,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "json": Kind.JSON,
    "uuid": Kind.UUID,
    r"int(eger|\d|\b)": Kind.INTEGER,
    "char|clob|text|string": Kind.TEXT,
    "blob|binary": Kind.BINARY,
    "real|floa|doub": Kind.FLOAT,
    "dec|num|money": Kind.DECIMAL,
}


def declared_type(words: str) -> Type:
    native = words.lower()
    kind = next((kind for pattern, kind in _KINDS.items() if re.search(pattern, native)), None)
    if kind is Kind.DECIMAL and (scale := re.search(r", *(\d+) *\)", native)):
        return Type(kind, native, scale=int(scale[1]))
    return Type(kind, native, 64 if kind is Kind.FLOAT else None) if kind else Type(Kind.TEXT)
