"""The two sides of a compare: selected where they live, and brought to where the work runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, TypeVar

from tieout.checks.compare.column_mapping import ColumnPair, ColumnRef
from tieout.core.types import Column, Kind, Type
from tieout.datasets.bits import bit_conversion
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.suite.fields import UserSql

T = TypeVar("T")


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

    @property
    def number(self) -> int:
        """0 for the source, 1 for the target."""
        return "st".index(self.prefix)

    @property
    def states_formats(self) -> bool:
        """Whether the suite says how this side's file writes its dates or numbers."""
        spec = self.dataset.spec
        return bool(spec.date_format or spec.decimal) or spec.thousands is not None

    def value(self, index: int) -> str:
        return self.whole.ref(self.names[index])

    def intact(self, index: int) -> str:
        """`value`, for a GROUP BY or a UNION whose rows are then streamed."""
        return self.whole.dialect.intact(self.value(index), self.type(index))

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
    """Both sides where they live. Only a database that runs no checks is read into the run's DuckDB now."""

    def side(prefix: str, dataset: Dataset, ends: list[ColumnRef], convert: Callable[[Relation], Relation]) -> Side:
        stored = dict.fromkeys(end.name for end in ends if not end.sql)
        relation = convert(dataset.select(stored, {end.name: end.sql for end in ends if end.sql}, where))
        return Side(prefix, dataset, relation, [end.name for end in ends])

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
    return [each() for each in tasks] if source.connection is target.connection else session.run_parallel(tasks)


def in_one_duckdb(session: Session, sides: Sequence[Side]) -> list[Side]:
    """Both sides in the DuckDB that has them already, or else in the run's, read at the same time."""
    if sides[0].whole.engine is sides[1].whole.engine and isinstance(sides[0].whole.engine, DuckDB):
        return list(sides)
    if not any(isinstance(side.whole.engine, DuckDB) for side in sides):
        session.local.instance.expect_streams()
    wholes = on_each(session, sides, lambda side: session.localize(side.whole))
    return [replace(side, whole=whole) for side, whole in zip(sides, wholes, strict=True)]


def on_each(session: Session, sides: Sequence[Side], task: Callable[[Side], T]) -> list[T]:
    """Run a task for both sides, at the same time if they are on two connections."""
    if sides[0].whole.engine is sides[1].whole.engine:
        return [task(side) for side in sides]
    return session.run_parallel([partial(task, side) for side in sides])


def local_engine(session: Session, side: Side) -> DuckDB:
    """The DuckDB that joins the rows. Two tables of one DuckDB file need not be copied out of it."""
    engine = side.whole.engine
    return engine if isinstance(engine, DuckDB) else session.local
