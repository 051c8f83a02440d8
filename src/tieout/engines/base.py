"""What tieout needs of a database. Only an `Engine` computes; any other is read into DuckDB."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tieout.core.errors import Place, QueryError, unknown
from tieout.core.types import Column, Type, find_name
from tieout.sql.basic_dialect import BasicDialect
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE

if TYPE_CHECKING:
    from tieout.engines.duckdb.connection import DuckDB
    from tieout.suite.fields import UserSql

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^.]+)')


@dataclass(frozen=True)
class TableColumns:
    known: Sequence[Column]
    denied: frozenset[str] = frozenset()  # those of `known` that this login may not read
    complete: bool = True  # false if there are more, which this login may not even see


class Database(ABC):
    """One read-only connection in one snapshot, used by one thread at a time. Only `cancel` comes from another.

    A refused query is a `QueryError` and leaves the connection working; a lost connection or a time-out
    is a `DataError`. Drivers' words go through `privacy.driver_message`.
    """

    syntax: BasicDialect
    log: list[str]  # every statement that reads rows, for the result's `sql`
    probe = "*"  # what is selected to see whether a table exists
    holds_tables = False  # whether it needs `hold`

    @abstractmethod
    def describe(self, select: str) -> list[Column]:
        """The columns of a SELECT, without reading its rows."""

    @abstractmethod
    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        """Stream a SELECT, whose columns are `columns` in order, into a table of `into`. No digit is lost."""

    @abstractmethod
    def tables(self, schema: str | None = None) -> list[str]:
        """The tables and views of a schema; by default, those that need no schema in their name."""

    def schemas(self) -> list[str]:
        return []

    def other_schemas(self) -> list[str]:
        """The schemas that hold tables which `tables()` leaves out."""
        return []

    def table_columns(self, table: Sequence[str]) -> TableColumns:
        """All columns of a table, with those that `SELECT *` leaves out."""
        return TableColumns(self.describe(f"SELECT * FROM {self.table_sql(table)}"))

    def set_clock(self, now: datetime) -> None:  # noqa: B027 - most know every zone
        """The moment that the run is about, for a session that can only be given a fixed offset."""

    def in_zone(self, sql: str, typed: UserSql, columns: Sequence[Column]) -> str:
        """Users' SQL over `columns`, such that it sees times in the connection's zone though the session cannot."""
        return sql

    def hold(self, selects: Sequence[str]) -> None:  # noqa: B027 - see `holds_tables`
        """Before any row is read: keep the tables of these SELECTs from being replaced until the check ends."""

    def verify(self) -> None:  # noqa: B027 - most snapshots cover everything
        """Raise `DataChanged` if a table that was read had been replaced in a way that the snapshot does not cover."""

    def restricted_tables(self) -> list[str]:
        """The tables read so far whose rows are limited by row-level security."""
        return []

    def primary_key(self, table: Sequence[str]) -> list[str]:
        """The key columns of a table, as `find_table` names it, if the catalog has any."""
        return []

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running query, on the server too."""

    @abstractmethod
    def close(self) -> None: ...

    def end_run(self) -> None:  # noqa: B027 - most have nothing
        """Give up what was kept open for the run's later checks."""

    def table_sql(self, table: Sequence[str]) -> str:
        return ".".join(map(self.syntax.quote, table))

    def find_table(self, name: str, at: Place | None = None) -> list[str]:
        """The parts of a table's name, in the catalog's letter case."""
        parts = ["".join(groups).replace('""', '"') for groups in _NAME_PART.findall(name)]
        try:
            self.describe(f"SELECT {self.probe} FROM {self.table_sql(parts)}")
        except QueryError as error:
            if not 1 <= len(parts) <= 2:
                raise QueryError(error.message, at) from None
            schema = [find_name(part, self.schemas(), "schema", at) for part in parts[:-1]]
            tables = self.tables(*schema)
            if not tables:
                raise unknown("table", name, [], at) from None
            return [*schema, find_name(parts[-1], tables, "table", at)]
        return parts


class Engine(Database):
    dialect: Dialect

    @abstractmethod
    def rows(self, select: str) -> list[tuple[Any, ...]]:
        """All rows of a small answer. Select counts, and anything else through `Dialect.to_text`."""


def sql_names(names: Iterable[str]) -> dict[str, str]:
    """What each column is called in a relation. Some engines cannot tell `id` from `ID`."""
    seen: dict[str, int] = {}
    called = {}
    for name in names:
        count = seen[name.casefold()] = seen.get(name.casefold(), 0) + 1
        called[name] = name if count == 1 else f"{name}~{count}"
    return called


@dataclass(frozen=True)
class Relation:
    """Rows in an engine. Its values have been through `BasicDialect.normal`."""

    engine: Engine
    sql: str  # a table, a table function or a SELECT in parentheses: write `FROM {sql} t`
    columns: tuple[Column, ...]

    def __hash__(self) -> int:
        return hash(self.sql)  # which is cached, where the columns would be hashed anew for each look-up

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    @cached_property
    def types(self) -> dict[str, Type]:
        return {column.name: column.type for column in self.columns}

    @cached_property
    def _names(self) -> dict[str, str]:
        return sql_names(self.types)

    def ref(self, name: str) -> str:
        """The column of exactly this name, as SQL."""
        return self.dialect.quote(self._names[name])

    def to_text(self, name: str) -> str:
        return self.dialect.to_text(self.ref(name), self.types[name])

    def select(self, values: Mapping[Column, str], where: str = TRUE) -> Relation:
        """A relation of SQL over this one's columns. Nothing runs."""
        items = select_list(self.dialect, {column.name: sql for column, sql in values.items()})
        condition = "" if where == TRUE else f" WHERE {where}"
        return Relation(self.engine, f"(SELECT {items} FROM {self.sql} t{condition})", tuple(values))


def select_list(syntax: BasicDialect, values: Mapping[str, str]) -> str:
    names = {name: syntax.quote(called) for name, called in sql_names(values).items()}
    return ", ".join(sql if sql == names[name] else f"{sql} AS {names[name]}" for name, sql in values.items())
