"""The two sides of a compare: selected where they live, and brought to where the work runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from tieout.checks.compare.column_mapping import ColumnPair, ColumnRef
from tieout.core.types import Column, Kind, Type
from tieout.datasets.bits import bit_conversion
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.suite.fields import UserSql


@dataclass(frozen=True)
class Side:
    """In later tables the source's columns are s0, s1, ... and the target's t0, t1, ..., one for each pair."""

    prefix: str
    dataset: Dataset
    whole: Relation  # every row, under the dataset's own names
    names: list[str]  # in `whole`, for each pair

    @property
    def is_parsed(self) -> bool:
        """Whether every scan parses a text file again."""
        return bool(self.dataset.loaded and not self.dataset.loaded.stored)

    def value(self, index: int) -> str:
        return self.whole.ref(self.names[index])

    def type(self, index: int) -> Type:
        return self.whole.types[self.names[index]]

    def declared(self, index: int) -> str:
        """A column's type as its own database calls it, which a copy in DuckDB no longer tells."""
        return self._declared.get(self.names[index], "")

    @cached_property
    def _declared(self) -> dict[str, str]:
        return {column.name: column.type.native for column in self.dataset.columns}

    def portable(self, index: int, wanted: Kind, value: str | None = None) -> str:
        """SQL for a column of a later table, or for `value`, converted from the formats of this side's file."""
        return self.dataset.to_canonical(self.whole, self.names[index], wanted, value=value or f"{self.prefix}{index}")

    def in_duckdb(self, session: Session) -> Self:
        """With every row copied from its server, if it is on one."""
        return self if isinstance(self.whole.engine, DuckDB) else replace(self, whole=session.localize(self.whole))

    def numbered(self) -> Relation:
        """The compared columns, under the names that later tables give them."""
        values = {}
        for index in range(len(self.names)):
            value, type = self.value(index), self.type(index)
            values[Column(f"{self.prefix}{index}", type)] = (
                self.whole.dialect.binary_collate(value) if type.is_text else value
            )
        return self.whole.select(values)


def fetch(
    session: Session, source: Dataset, target: Dataset, pairs: Sequence[ColumnPair], where: UserSql | None
) -> list[Side]:
    """Both sides on one engine: the one that they share, or else the run's DuckDB."""
    shared = source.connection is target.connection

    def side(prefix: str, dataset: Dataset, ends: list[ColumnRef], convert: Callable[[Relation], Relation]) -> Side:
        stored = dict.fromkeys(end.name for end in ends if not end.sql)
        relation = convert(dataset.select(stored, {end.name: end.sql for end in ends if end.sql}, where))
        return Side(prefix, dataset, relation if shared else session.localize(relation), [end.name for end in ends])

    def task(
        prefix: str, dataset: Dataset, other: Dataset, ends: list[tuple[ColumnRef, ColumnRef]]
    ) -> Callable[[], Side]:
        # This may ask the other side's connection, so it is done before either is read.
        convert = bit_conversion(dataset, other, [(end.name, end.sql, far.name, far.sql) for end, far in ends])
        return partial(side, prefix, dataset, [end for end, _ in ends], convert)

    tasks = [
        task("s", source, target, [(pair.source, pair.target) for pair in pairs]),
        task("t", target, source, [(pair.target, pair.source) for pair in pairs]),
    ]
    return [each() for each in tasks] if shared else session.run_parallel(tasks)


def local_engine(session: Session, side: Side) -> DuckDB:
    """The DuckDB that joins the rows. Two tables of one DuckDB file need not be copied out of it."""
    engine = side.whole.engine
    return engine if isinstance(engine, DuckDB) else session.local
