"""A database whose server prints what a driver would not keep whole."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from tieout.core.errors import QueryError
from tieout.core.types import Column, Type
from tieout.engines.base import BatchFormat, TableColumns, sql_names
from tieout.engines.rows import batch_of
from tieout.engines.sqlalchemy.connection import Alchemy
from tieout.engines.time_literals import tables_in

BATCH_ROWS = 8192


class Printing(Alchemy):
    batch_format = BatchFormat.PRINTED
    _read: frozenset[str] = frozenset()  # the statements that read rows

    @staticmethod
    @abstractmethod
    def output_sql(value: str, type: Type) -> str:
        """SQL for a value as `BatchFormat.PRINTED` has it."""

    @abstractmethod
    def _column_names(self, table: Sequence[str]) -> list[str]:
        """From the catalog, which also has those that `SELECT *` leaves out."""

    @abstractmethod
    def _policies_sql(self, names: Sequence[str]) -> str:
        """A SELECT of the tables, among these as users typed them, whose rows a security policy filters."""

    def restricted_tables(self) -> list[str]:
        names = sorted({name for select in self._read for name in tables_in(select, self.dialect.tokenizer)})
        if names:
            with suppress(QueryError):  # an old server has no such catalog
                return self._names(self._policies_sql(names))
        return []

    def table_columns(self, table: Sequence[str]) -> TableColumns:
        shown = super().table_columns(table).known
        names = {column.name for column in shown}
        hidden = [name for name in self._call(lambda: self._column_names(table)) if name not in names]
        if not hidden:
            return TableColumns(shown)
        select = f"SELECT {', '.join(map(self.dialect.quote, hidden))} FROM {self.table_sql(table)}"
        return TableColumns([*shown, *self.describe(select)])

    def _fetch_batches(self, select: str) -> Iterator[pa.RecordBatch]:
        """For a driver that gives no Arrow batches."""
        result = self._execute(select)
        while rows := result.fetchmany(BATCH_ROWS):
            yield batch_of([pa.array(values) for values in zip(*rows, strict=True)])

    def _batches(self, select: str, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        self._read |= {select}
        names = map(self.dialect.quote, sql_names(column.name for column in columns).values())
        values = [
            f"{self.output_sql(name, c.type)} AS c{n}" for n, (name, c) in enumerate(zip(names, columns, strict=True))
        ]
        return self._fetch_batches(f"SELECT {', '.join(values)} FROM ({select}) t")
