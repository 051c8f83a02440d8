"""The two sides of a compare: selected where they live, and brought to where the work runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from tieout.checks.compare.pairs import End, Pair
from tieout.core.types import Column, Kind, Type
from tieout.data.database import Relation
from tieout.data.dataset import Dataset
from tieout.data.engines.duckdb import DuckDB
from tieout.data.session import Session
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

    def is_flag(self, index: int) -> bool:
        """Whether a column of integers was declared as a boolean, as MySQL's are."""
        return self._declared.get(self.names[index]) == "tinyint(1)"

    @cached_property
    def _declared(self) -> dict[str, str]:
        return {column.name: column.type.native for column in self.dataset.columns}

    def portable(self, index: int, wanted: Kind, value: str | None = None) -> str:
        """SQL for a column of a later table, or for `value`, with the spelling of this side's file undone."""
        return self.dataset.portable(self.whole, self.names[index], wanted, value=value or f"{self.prefix}{index}")

    def numbered(self) -> Relation:
        values = {}
        for index in range(len(self.names)):
            value, type = self.value(index), self.type(index)
            values[Column(f"{self.prefix}{index}", type)] = self.whole.dialect.exact(value) if type.is_text else value
        return self.whole.select(values)


def fetch(
    session: Session, source: Dataset, target: Dataset, pairs: Sequence[Pair], where: UserSql | None
) -> tuple[Side, Side]:
    """Both sides on one engine: the one that they share, or else the run's DuckDB."""
    shared = source.database is target.database

    def side(prefix: str, dataset: Dataset, ends: list[End]) -> Side:
        stored = dict.fromkeys(end.name for end in ends if not end.sql)
        relation = dataset.select(stored, {end.name: end.sql for end in ends if end.sql}, where)
        return Side(prefix, dataset, relation if shared else session.localize(relation), [end.name for end in ends])

    tasks = [
        partial(side, "s", source, [pair.source for pair in pairs]),
        partial(side, "t", target, [pair.target for pair in pairs]),
    ]
    first, second = [task() for task in tasks] if shared else session.at_once(tasks)
    return first, second


def workbench(session: Session, side: Side) -> DuckDB:
    """Where rows are looked at closely. Two tables of one DuckDB file need not be copied out of it."""
    engine = side.whole.engine
    return engine if isinstance(engine, DuckDB) else session.local
