"""The run's own DuckDB, which reads files and takes in rows from other databases."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from tieout.core.types import Column
from tieout.engines.base import Relation, Row, select_list
from tieout.engines.duckdb.connection import DuckDB, UnreadableText
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.instance import Instance
from tieout.engines.log import StatementLog

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["LocalEngine", "RepairHooks", "UnreadableText", "opaque"]

# For each view over a text file, by name: called with an engine that cannot read it, to raise why or to repair it.
RepairHooks = dict[str, Callable[["LocalEngine"], None]]

_numbers = itertools.count(1)


def opaque(column: str) -> str:
    """A column of a Parquet file or Arrow table, in a form that DuckDB can only judge by reading its values.

    For a bare column it trusts the footer's minimum, maximum and NULL count, the page index and the bloom filter,
    to skip rows and to answer conditions, and it leaves filters to Arrow, which orders NaN differently. It does not
    look into a lambda, and this one copies nothing. Switching optimizers off would not stop it from skipping rows.
    """
    return f"invoke(lambda v: v, {column})"


class LocalEngine(DuckDB):
    """One check's connection to the run's database. Its tables are dropped when it closes."""

    def __init__(
        self,
        instance: Instance,
        zone: tzinfo,
        log: StatementLog,
        repair_hooks: RepairHooks,
        *,
        is_sibling: bool = False,
    ) -> None:
        super().__init__(instance, zone, log)
        self.repair_hooks = repair_hooks
        self._siblings: list[LocalEngine] = []
        self._checks = 0 if is_sibling else 1
        instance.count_checks(self._checks)
        self.open()

    def sibling(self) -> LocalEngine:
        """Another connection to the same database, for another thread. It is cancelled and closed with this one."""
        sibling = LocalEngine(self.instance, self.zone, self.log, self.repair_hooks, is_sibling=True)
        self._siblings.append(sibling)
        self.stop_if_cancelled()
        return sibling

    def stop_if_cancelled(self) -> None:
        """For long work in Python to call now and then."""
        self._worker.raise_if_stopped()

    def _fetch(self, statement: str) -> list[Row]:
        try:
            return super()._fetch(statement)
        except UnreadableText:
            repairs = [repair for view, repair in list(self.repair_hooks.items()) if view in statement]
            if not repairs:
                raise
        for repair in repairs:
            repair(self)
        return super()._fetch(statement)

    def register(self, data: object) -> str:
        """Let this connection read Arrow data where it is, and return its name."""
        name = f"arrow{next(_numbers)}"
        self._call(lambda: self._connection.register(name, data))
        return name

    def load(
        self,
        schema: pa.Schema,
        batches: Iterable[pa.RecordBatch],
        columns: Sequence[Column],
        values: Sequence[str] | None = None,
    ) -> Relation:
        """Stream batches into a table. `values` is SQL for each column; by default, the schema's fields."""
        import pyarrow as pa

        failures: list[Exception] = []

        def watched() -> Iterator[pa.RecordBatch]:
            # An error would reach us through DuckDB as mere text, so it is kept and the stream is ended.
            try:
                for batch in batches:
                    self.stop_if_cancelled()
                    self.instance.allow_storing(len(columns), batch.nbytes)
                    yield batch
            except Exception as error:
                failures.append(error)

        stream = self.register(pa.RecordBatchReader.from_batches(schema, watched()).__arrow_c_stream__())
        named = zip((column.name for column in columns), values or map(DUCKDB.quote, schema.names), strict=True)
        self.instance.allow_storing(len(columns))
        try:
            # A second try would miss the rows that the first had taken.
            table = self.store(f"SELECT {select_list(DUCKDB, dict(named))} FROM {stream}", repeatable=False)
        finally:
            self._worker.submit(lambda: self._connection.unregister(stream))
            pa.default_memory_pool().release_unused()
            if failures:
                raise failures[0]
        return Relation(self, table, tuple(columns))

    def cancel(self) -> None:
        super().cancel()
        for sibling in self._siblings:
            sibling.cancel()

    def close(self) -> None:
        try:
            for sibling in self._siblings:
                sibling.close()
            while self.created and not self._worker.is_stopped:
                self.execute(f"DROP TABLE IF EXISTS {self.created.pop()}")
        finally:
            self.instance.count_checks(-self._checks)
            self._checks = 0
            super().close()
