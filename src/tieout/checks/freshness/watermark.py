"""The newest row that a reader could see, asked of a dataset or of a Power BI model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from tieout.checks.context import Context
from tieout.checks.freshness.columns import open_time_columns
from tieout.core.errors import DataError, SuiteError
from tieout.core.times import instant, to_zone
from tieout.datasets.dataset import Dataset
from tieout.services import Services
from tieout.sql.expressions import all_of, any_of
from tieout.suite.freshness import FreshnessSpec, WatermarkSpec

# Rows keep arriving while the check runs, and no two clocks quite agree.
_GRACE = timedelta(minutes=1)

Cutoff = tuple[datetime, datetime]  # the latest `column` and the latest `loaded_at` of a row that counts


@dataclass(frozen=True)
class Watermarks:
    marks: list[datetime | None]  # one for each limit
    future: bool = False  # some row is dated after the real present
    unreadable: int = 0  # rows that were left out


class Watermark(ABC):
    zone: tzinfo
    masked = False

    def __init__(self, spec: WatermarkSpec, whole_days: bool, real_now: datetime) -> None:
        self.spec, self.whole_days, self.present = spec, whole_days, real_now + _GRACE

    @abstractmethod
    def newest(self, limits: Sequence[Cutoff]) -> Watermarks: ...

    @abstractmethod
    def is_empty(self) -> bool: ...

    def find(self, views: Sequence[tuple[datetime, datetime]]) -> Watermarks:
        """The watermark for each pair of the latest time that a row can be from, and the cutoff."""
        found = self.newest([(self._latest(newest, cutoff), cutoff) for newest, cutoff in views])
        marks = [
            mark and min(self._end_of_day(mark) if self.whole_days else mark, newest)
            for mark, (newest, _) in zip(found.marks, views, strict=True)
        ]
        return Watermarks(marks, found.future, found.unreadable)

    def _latest(self, newest: datetime, cutoff: datetime) -> datetime:
        if self.spec.loaded_at:
            return newest  # or one row dated 2099 would keep the promise for ever
        cutoff = min(cutoff, newest)
        if not self.whole_days:
            return cutoff
        midnight = datetime.combine(cutoff.astimezone(self.zone).date(), time())
        return instant(midnight, self.zone).astimezone(UTC) - timedelta(seconds=1)

    def _end_of_day(self, mark: datetime) -> datetime:
        day = to_zone(mark, self.zone).date()
        if instant(datetime.combine(day, time()), self.zone) != mark:
            message = f"`whole_days` is for dates, and `{self.spec.column}` holds times of day"
            raise SuiteError(message, self.spec.place("whole_days"))
        return instant(datetime.combine(day + timedelta(days=1), time()), self.zone).astimezone(UTC)


class DatasetWatermark(Watermark):
    def __init__(self, spec: WatermarkSpec, whole_days: bool, real_now: datetime, dataset: Dataset) -> None:
        super().__init__(spec, whole_days, real_now)
        names = {"watermark": spec.column} | ({"loaded_at": spec.loaded_at} if spec.loaded_at else {})
        self.relation, self.times = open_time_columns(dataset, names)
        self.zone, self.masked = dataset.zone, self.times[0].name in dataset.masked

    def newest(self, limits: Sequence[Cutoff]) -> Watermarks:
        conditions = [
            all_of(*(times.compared("<=", latest) for times, latest in zip(self.times, limit, strict=False)))
            for limit in limits
        ]
        if len(conditions) > 1 or any(times.is_text for times in self.times):
            return self._in_one_scan(conditions)
        return self._by_index(conditions[0])

    def is_empty(self) -> bool:
        return not self.relation.engine.rows(f"SELECT 1 FROM {self.relation.sql} t LIMIT 1")

    def _top(self, condition: str) -> tuple[str | None, str | None] | None:
        # Unlike MAX, this reads from the end of an index whatever else the condition asks.
        column = self.times[0]
        top = f"SELECT * FROM {self.relation.sql} t WHERE {condition} ORDER BY {column.cast.value} DESC LIMIT 1"
        rows = self.relation.engine.rows(f"SELECT {', '.join(column.to_text())} FROM ({top}) newest")
        return rows[0] if rows else None

    def _by_index(self, condition: str) -> Watermarks:
        column, top = self.times[0], self._top(condition)
        return Watermarks([column.newest(*top) if top else None], bool(self._top(column.compared(">", self.present))))

    def _in_one_scan(self, conditions: Sequence[str]) -> Watermarks:
        column, relation = self.times[0], self.relation
        texts = [times for times in self.times if times.is_text]
        counted = [column.compared(">", self.present), any_of(*(times.unreadable for times in texts))]
        for times in texts:
            counted += [times.zoneless, times.unreadable, f"{times.cast.value} IS NOT NULL"]
        values = [*map(relation.dialect.count_where, counted)]
        values += [value for condition in conditions for value in column.to_text(condition, "MAX")]
        [row] = relation.engine.rows(f"SELECT {', '.join(values)} FROM {relation.sql} t")
        answers = iter(row)
        future, left_out = next(answers), next(answers)
        for times in texts:
            zoneless, unreadable, readable = next(answers), next(answers), next(answers)
            if zoneless:
                times.require_zone()
            if unreadable and not readable:
                raise DataError(f"no value of `{times.name}` is a date or time such as 2026-03-01 07:00:00")
        return Watermarks([column.newest(next(answers), next(answers)) for _ in conditions], bool(future), left_out)


class ModelWatermark(Watermark):
    def __init__(self, spec: WatermarkSpec, whole_days: bool, context: Context, services: Services) -> None:
        super().__init__(spec, whole_days, context.real_now)
        self.table = services.model_table(spec, context.data.log.add)
        self.zone = self.table.zone

    def newest(self, limits: Sequence[Cutoff]) -> Watermarks:
        marks, greatest = self.table.newest(limits)
        return Watermarks(marks, bool(greatest and greatest > self.present))

    def is_empty(self) -> bool:
        return self.table.is_empty()


def open_watermark(check: FreshnessSpec, context: Context, services: Services) -> Watermark | None:
    if not (spec := check.watermark):
        return None
    whole_days = spec.whole_days or check.whole_days
    if spec.dataset is None:
        return ModelWatermark(spec, whole_days, context, services)
    return DatasetWatermark(spec, whole_days, context.real_now, context.data.dataset(spec.dataset))
