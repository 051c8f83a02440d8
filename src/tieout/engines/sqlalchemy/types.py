"""Column types, as far as SQLAlchemy or a DB-API driver tells them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from tieout.core.types import TEXT, Kind, Type
from tieout.engines.rows import kind_of


def column_type(declared: sa.types.TypeEngine[Any] | None, code: object, size: int | None) -> Type:
    """From the catalog if it knows the column, else from the driver if its codes are Python's types."""
    found = TEXT
    if declared is not None:
        with suppress(NotImplementedError):
            found = Type(kind_of(declared.python_type), declared.__visit_name__.lower())
        if isinstance(declared, sa.Float):
            found = replace(found, kind=Kind.FLOAT)
        elif isinstance(declared, sa.Numeric):
            found = replace(found, kind=Kind.DECIMAL, scale=declared.scale)
        elif isinstance(declared, sa.JSON):
            found = replace(found, kind=Kind.JSON)
        elif isinstance(declared, sa.DateTime) and declared.timezone:
            found = replace(found, kind=Kind.INSTANT)
    elif isinstance(code, type):
        found = Type(kind_of(code), code.__name__.lower())
    # Drivers widen a 4-byte float. This counts only if the values are floats.
    return replace(found, precision=32) if size == 4 and (found.kind is Kind.FLOAT or not found.native) else found
