"""A database whose driver gives Arrow batches, and whose server prints what the driver would not keep whole."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from tieout.core.types import Column, Type
from tieout.data.database import Relation, sql_names
from tieout.data.engines.duckdb import DuckDB
from tieout.data.landing import Batch, land
from tieout.data.readers.alchemy.generic import Alchemy

BATCH_ROWS = 8192


class Printing(Alchemy):
    @staticmethod
    @abstractmethod
    def sent(value: str, type: Type) -> str:
        """SQL for a value as `land` expects it."""

    @abstractmethod
    def _batches_now(self, select: str) -> Iterator[Batch]: ...

    def _stream(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        names = map(self.syntax.quote, sql_names(column.name for column in columns).values())
        values = [f"{self.sent(name, c.type)} AS c{n}" for n, (name, c) in enumerate(zip(names, columns, strict=True))]
        batches = self._batches_now(f"SELECT {', '.join(values)} FROM ({select}) t")
        return land(iter(lambda: self._worker.call(lambda: next(batches, None)), None), columns, into)
