"""A table's structure, as far as SQLAlchemy's inspector tells it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from tieout.core.types import Kind
from tieout.engines import structure
from tieout.engines.sqlalchemy.types import column_type
from tieout.engines.structure import (
    UNLIMITED,
    Constraints,
    Counter,
    DeclaredColumn,
    DeclaredType,
    ForeignKey,
    TableStructure,
)

_TIMES = (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME)


def read_structure(
    catalog: sa.Inspector, table: Sequence[str], stored: Callable[[str], str], *, types_only: bool
) -> TableStructure:
    """`table` is the name and then the schema. `stored` gives a name as the database has it."""
    columns = {stored(column["name"]): _column(column, catalog.dialect) for column in catalog.get_columns(*table)}
    if types_only or table[0].lower() not in map(str.lower, catalog.get_table_names(*table[1:])):
        return TableStructure(columns)

    def listed(method: Callable[..., Any]) -> Any:
        with suppress(NotImplementedError):
            return method(*table)
        return []

    def names(found: Sequence[str | None]) -> list[str]:
        return [stored(name) for name in found if name]

    unique = [structure.UniqueKey(names(key["column_names"])) for key in listed(catalog.get_unique_constraints)]
    for index in filter(lambda index: index["unique"], listed(catalog.get_indexes)):
        expressions = " ".join(index.get("expressions", [])) if not all(index["column_names"] or [None]) else ""
        options = index.get("dialect_options", {})
        conditions = [str(sql) for name, sql in options.items() if name.endswith("_where") and sql is not None]
        own = structure.columns_in(expressions, columns) or names(index["column_names"])
        unique.append(structure.unique_key(own, *conditions))
    foreign_keys = [
        ForeignKey(names(key["constrained_columns"]), stored(key["referred_table"]), _on_delete(key))
        for key in listed(catalog.get_foreign_keys)
    ]
    primary_key = names((listed(catalog.get_pk_constraint) or {}).get("constrained_columns", []))
    return TableStructure(columns, Constraints(primary_key, [key for key in unique if key.columns], foreign_keys))


def _on_delete(key: Any) -> str | None:
    return str(key["options"].get("ondelete") or "").upper() if "options" in key else None


def _column(column: Any, dialect: sa.Dialect) -> DeclaredColumn:
    counts = column.get("identity") or column.get("sequence") or column.get("autoincrement") is True
    type = _type(column["type"], dialect)
    return DeclaredColumn(
        type, column["nullable"], column.get("default"), Counter() if counts else None, "computed" in column
    )


def _type(reflected: Any, dialect: sa.Dialect) -> DeclaredType | None:
    type = column_type(reflected, None, None)
    if not type.native or isinstance(reflected, sa.types.NullType):
        return None
    written = type.native
    with suppress(sa.exc.SQLAlchemyError):
        written = reflected.compile(dialect).lower().partition(" collate ")[0].partition(" character set ")[0]
    if written.startswith("blob sub_type text"):  # Firebird's dialect takes it for bytes
        return DeclaredType("blob sub_type text", Kind.TEXT, length=UNLIMITED)
    if isinstance(reflected, sa.Enum):
        return structure.enum("enum", reflected.enums)
    if type.kind in (Kind.TEXT, Kind.BINARY):
        length = getattr(reflected, "length", None) or (UNLIMITED if "lob" in written or "max" in written else None)
        return DeclaredType(written, type.kind, length=length)
    if type.kind is Kind.FLOAT:
        is_single = written == "real" or (written, dialect.name[:8]) == ("float", "firebird")
        return DeclaredType(written, type.kind, bits=32 if is_single else 64 if "double" in written else None)
    if type.kind in _TIMES:
        return DeclaredType(written, type.kind, scale=getattr(reflected, "precision", None))
    if dialect.name == "mssql" and written == "tinyint":
        return structure.integer(written, 8, unsigned=True)
    if dialect.name == "oracle" and type.kind is Kind.INTEGER:  # all are NUMBER, with up to 38 digits
        return structure.from_type(replace(type, kind=Kind.DECIMAL), written)
    return structure.from_type(type, written)
