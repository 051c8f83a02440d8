"""A database whose server prints what a driver would not keep whole."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from tieout.core.errors import QueryError
from tieout.core.types import Column, Type
from tieout.engines.base import Relation, TableColumns, sql_names
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.sqlalchemy.connection import Alchemy
from tieout.engines.time_literals import tables_in
from tieout.local.load import Batch, land

BATCH_ROWS = 8192


class Printing(Alchemy):
    _read: frozenset[str] = frozenset()  # the statements that read rows

    @staticmethod
    @abstractmethod
    def sent(value: str, type: Type) -> str:
        """SQL for a value as `land` expects it."""

    @abstractmethod
    def _column_names_now(self, table: Sequence[str]) -> list[str]:
        """From the catalog, which also has those that `SELECT *` leaves out."""

    @abstractmethod
    def _policies_sql(self, names: Sequence[str]) -> str:
        """A SELECT of the tables, among these as users typed them, whose rows a security policy filters."""

    def restricted_tables(self) -> list[str]:
        names = sorted({name for select in self._read for name in tables_in(select, self.syntax.tokenizer)})
        if names:
            with suppress(QueryError):  # an old server has no such catalog
                sql = self._policies_sql(names)
                return self._ask(lambda: list(self._connection.exec_driver_sql(sql).scalars()))
        return []

    def table_columns(self, table: Sequence[str]) -> TableColumns:
        shown = super().table_columns(table).known
        names = {column.name for column in shown}
        hidden = [name for name in self._ask(lambda: self._column_names_now(table)) if name not in names]
        if not hidden:
            return TableColumns(shown)
        select = f"SELECT {', '.join(map(self.syntax.quote, hidden))} FROM {self.table_sql(table)}"
        return TableColumns([*shown, *self.describe(select)])

    def _batches_now(self, select: str) -> Iterator[Batch]:
        """For a driver that gives no Arrow batches."""
        result = self._connection.exec_driver_sql(select)
        while rows := result.fetchmany(BATCH_ROWS):
            yield [pa.array(values) for values in zip(*rows, strict=True)]

    def _stream(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self._read |= {select}
        names = map(self.syntax.quote, sql_names(column.name for column in columns).values())
        values = [f"{self.sent(name, c.type)} AS c{n}" for n, (name, c) in enumerate(zip(names, columns, strict=True))]
        batches = self._batches_now(f"SELECT {', '.join(values)} FROM ({select}) t")
        return land(iter(lambda: self._worker.call(lambda: next(batches, None)), None), columns, into)
