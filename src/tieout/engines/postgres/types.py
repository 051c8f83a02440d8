"""PostgreSQL's column types."""

from tieout.core.types import Kind, Type

_INTEGER_DIGITS = {"int2": 5, "int4": 10, "int8": 19}
_KINDS = {
    "bool": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
    "timestamptz": Kind.INSTANT,
    "time": Kind.TIME,
    "interval": Kind.INTERVAL,
    "bytea": Kind.BINARY,
    "uuid": Kind.UUID,
    "money": Kind.DECIMAL,
    **dict.fromkeys(("json", "jsonb"), Kind.JSON),
    **dict.fromkeys(("char", "xml", "inet", "cidr", "macaddr", "macaddr8", "bit", "varbit"), Kind.TEXT),
}


def column_type(name: str, category: str, modifier: int) -> Type:
    """The server has already put a domain's base type in its place."""
    if name in _INTEGER_DIGITS:
        return Type(Kind.INTEGER, name, _INTEGER_DIGITS[name], 0)
    if name in ("float4", "float8"):
        return Type(Kind.FLOAT, name, 32 if name == "float4" else 64)
    if name == "numeric":
        precision, scale = divmod(modifier - 4, 1 << 16)
        # No modifier, or one such as numeric(2, -3), which says nothing that others could use.
        return Type(Kind.DECIMAL, name, precision, scale) if 0 <= scale <= precision else Type(Kind.DECIMAL, name)
    if category == "E":
        return Type(Kind.TEXT, "enum")
    if category == "A":
        return Type(Kind.ARRAY, f"{name.removeprefix('_')}[]")
    return Type(Kind.TEXT if category == "S" else _KINDS.get(name, Kind.OTHER), name)
