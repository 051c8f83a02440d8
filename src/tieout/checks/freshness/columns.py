"""Columns of dates and times, stored as such or as text, to compare in SQL and to read back as instants."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from tieout.core.errors import SuiteError
from tieout.core.types import MOMENTS, Column, Kind, Type
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.services.runs import moment
from tieout.sql.casts import Cast, safe_cast
from tieout.sql.comparison import Operator, compare
from tieout.sql.expressions import FALSE, TRUE, all_of, negated, only_if
from tieout.suite.document import place_of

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
        """Two values to select, for `instants`: a time on the dataset's clock, and one in UTC."""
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
        """The later of the two values of `printed`, in UTC. Markers such as -infinity are no time at all."""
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


def open_time_columns(
    dataset: Dataset, names: Mapping[str, str], others: Mapping[str, str] | None = None
) -> tuple[Relation, list[TimeColumn]]:
    """A relation in which text has been read once, however often it is compared.

    `names` has each column by what it is to be called there. `others` are brought along as they are.
    """
    columns = {alias: dataset.column(name) for alias, name in names.items()}
    extra = {alias: dataset.column(name) for alias, name in (others or {}).items()}
    stored = dataset.select(dict.fromkeys(column.name for column in (columns | extra).values()))
    values = {Column(alias, stored.types[column.name]): stored.ref(column.name) for alias, column in extra.items()}
    times = []
    for alias, column in columns.items():
        type = stored.types[column.name]
        if not type.is_text and type.kind not in MOMENTS:
            message = f"`{column.name}` is {type.native or type.kind}, not a date or time; convert it in a `query`"
            raise SuiteError(message, place_of(names[alias]) or dataset.spec.place())
        selected, found = (_from_text if type.is_text else _typed)(dataset, stored, column.name, alias)
        values |= selected
        times.append(found)
    return stored.select(values), times


def _typed(dataset: Dataset, stored: Relation, name: str, alias: str) -> tuple[dict[Column, str], TimeColumn]:
    type, value = stored.types[name], stored.dialect.quote(alias)
    cast = safe_cast(stored.dialect, value, type, type.kind)
    times = TimeColumn(dataset, name, cast, value, negated(cast.fits))
    if type.kind is not Kind.INSTANT:
        times.require_zone()
    return {Column(alias, type): stored.ref(name)}, times


def _from_text(dataset: Dataset, stored: Relation, name: str, alias: str) -> tuple[dict[Column, str], TimeColumn]:
    dialect, text = stored.dialect, dataset.read(stored, name, Kind.TIMESTAMP)
    values = {
        Column(alias, stored.types[name]): stored.ref(name),
        Column(f"{alias}_wall", _WALL): text.guarded,
        Column(f"{alias}_utc", _WALL): only_if(text.fits, only_if(text.has_offset, text.utc)),
    }
    typed, wall, utc = (dialect.quote(column.name) for column in values)
    cast = Cast(dialect, _WALL, wall, has_offset=f"{utc} IS NOT NULL", utc=utc)
    filled = negated(dialect.is_empty(f"TRIM({typed})"))
    return values, TimeColumn(dataset, name, cast, typed, all_of(f"{wall} IS NULL", filled))
