"""Columns of dates and times, stored as such or as text, to compare in SQL and to read back as instants."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from tieout.core.errors import SuiteError
from tieout.core.types import MOMENTS, Column, Kind, Type
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.services.runs import moment
from tieout.sql.capabilities import Unsupported
from tieout.sql.casts import Cast, safe_cast
from tieout.sql.comparison import Operator, compare
from tieout.sql.expressions import FALSE, TRUE, Select, all_of, negated, only_if
from tieout.suite.document import place_of

T = TypeVar("T")
_WALL = Type(Kind.TIMESTAMP)


@dataclass(frozen=True)
class TimeColumn:
    dataset: Dataset
    name: str
    cast: Cast  # safe to evaluate in every row
    stored: str
    unreadable: str

    @property
    def is_text(self) -> bool:
        return self.cast.has_offset != FALSE

    @property
    def zoneless(self) -> str:
        """For text: the rows whose time has no offset."""
        return all_of(f"{self.cast.value} IS NOT NULL", negated(self.cast.has_offset))

    def compared(self, operator: Operator, other: datetime) -> str:
        return all_of(compare(self.cast, operator, other, self.dataset.zone), self.cast.fits)

    def to_text(self, where: str = TRUE, aggregate: str = "") -> list[str]:
        """Two values to select, for `newest`: a time on the dataset's clock, and one in UTC."""
        cast = self.cast
        if self.is_text:
            values = [only_if(negated(cast.has_offset), cast.value), cast.utc]
        else:
            values = ["", cast.guarded] if cast.type.kind is Kind.INSTANT else [cast.guarded, ""]
        return [
            cast.dialect.to_text(f"{aggregate}({only_if(where, value)})", cast.type) if value else "NULL"
            for value in values
        ]

    def newest(self, wall: str | None, utc: str | None) -> datetime | None:
        """The later of the two values of `to_text`, in UTC. Markers such as -infinity are no time at all."""
        found = []
        for text, zone in ((wall, self.dataset.zone), (utc, UTC)):
            try:
                found.append(moment(text, zone))
            except ValueError:
                continue
        return max((time for time in found if time and 1 < time.year < 9999), default=None)

    def require_zone(self) -> None:
        if self.dataset.stated_zone is None:
            message = (
                f"`{self.name}` of `{self.dataset.name}` has times with no zone; "
                "state `timezone`, such as UTC or Europe/Amsterdam, in the suite or on the connection"
            )
            raise SuiteError(message, self.dataset.spec.place())


class TimeTable:
    """A dataset's time columns, in a relation in which text is parsed once, however often it is compared.

    `names` has each column by its alias in that relation. `others` are brought along as they are.
    """

    relation: Relation
    times: list[TimeColumn]

    def __init__(self, dataset: Dataset, names: Mapping[str, str], others: Mapping[str, str], notes: list[str]) -> None:
        self.dataset, self._names, self._others, self._notes = dataset, names, others, notes
        self._stored = dataset.select(
            dict.fromkeys(dataset.column(n).name for n in (*names.values(), *others.values()))
        )
        self.run(self._open)

    def run(self, work: Callable[[], T]) -> T:
        """If the server cannot do `work`, this table moves to DuckDB, and `work` runs again."""
        try:
            return work()
        except Unsupported as error:
            self._stored = self.dataset.localize(self._stored)
            self._notes.append(error.note(f"the reading of `{self.dataset.name}`"))
            self._open()
            return work()

    @property
    def source(self) -> str:
        return f"{self.relation.sql} t"

    def rows(self, select: Select) -> list[tuple[Any, ...]]:
        return self.relation.engine.rows(self.relation.dialect.select(select))

    def _open(self) -> None:
        dataset, stored, self.times = self.dataset, self._stored, []
        others = {alias: dataset.column(name).name for alias, name in self._others.items()}
        values = {Column(alias, stored.types[name]): stored.ref(name) for alias, name in others.items()}
        for alias, name in self._names.items():
            column = dataset.column(name)
            type = stored.types[column.name]
            if not type.is_text and type.kind not in MOMENTS:
                message = f"`{column.name}` is {type.native or type.kind}, not a date or time; convert it in a `query`"
                raise SuiteError(message, place_of(name) or dataset.spec.place())
            selected, times = (_from_text if type.is_text else _typed)(dataset, stored, column.name, alias)
            values |= selected
            self.times.append(times)
        self.relation = stored.select(values)


def _typed(dataset: Dataset, stored: Relation, name: str, alias: str) -> tuple[dict[Column, str], TimeColumn]:
    type, value = stored.types[name], stored.dialect.quote(alias)
    cast = safe_cast(stored.dialect, value, type, type.kind)
    times = TimeColumn(dataset, name, cast, value, negated(cast.fits))
    if type.kind is not Kind.INSTANT:
        times.require_zone()
    return {Column(alias, type): stored.ref(name)}, times


def _from_text(dataset: Dataset, stored: Relation, name: str, alias: str) -> tuple[dict[Column, str], TimeColumn]:
    dialect, text = stored.dialect, dataset.cast(stored, name, Kind.TIMESTAMP)
    values = {
        Column(alias, stored.types[name]): stored.ref(name),
        Column(f"{alias}_wall", _WALL): text.guarded,
        Column(f"{alias}_utc", _WALL): only_if(text.fits, only_if(text.has_offset, text.utc)),
    }
    typed, wall, utc = (dialect.quote(column.name) for column in values)
    cast = Cast(dialect, _WALL, wall, has_offset=f"{utc} IS NOT NULL", utc=utc)
    filled = negated(dialect.is_empty(dialect.trim(typed)))
    return values, TimeColumn(dataset, name, cast, typed, all_of(f"{wall} IS NULL", filled))
