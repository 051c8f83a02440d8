"""The newest row that a reader could see, asked of a dataset or of a Power BI model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from tieout.checks.context import Context
from tieout.checks.freshness.columns import TimeTable
from tieout.core.errors import DataError, SuiteError
from tieout.core.times import instant, to_zone
from tieout.services import Services
from tieout.sql.expressions import Select, all_of, any_of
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
            return newest  # or one row dated 2099 would meet the SLA for ever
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
    def __init__(self, spec: WatermarkSpec, whole_days: bool, real_now: datetime, table: TimeTable) -> None:
        super().__init__(spec, whole_days, real_now)
        self.table, self.zone, self.masked = table, table.dataset.zone, table.times[0].name in table.dataset.masked

    def newest(self, limits: Sequence[Cutoff]) -> Watermarks:
        return self.table.run(lambda: self._newest(limits))

    def is_empty(self) -> bool:
        return not self.table.rows(Select(["1"], self.table.source, limit=1))

    def _newest(self, limits: Sequence[Cutoff]) -> Watermarks:
        conditions = [
            all_of(*(times.compared("<=", latest) for times, latest in zip(self.table.times, limit, strict=False)))
            for limit in limits
        ]
        if len(conditions) > 1 or any(times.is_text for times in self.table.times):
            return self._in_one_scan(conditions)
        return self._by_index(conditions[0])

    def _top(self, condition: str) -> tuple[str | None, str | None] | None:
        # Unlike MAX, this reads from the end of an index whatever else the condition asks.
        table, column = self.table, self.table.times[0]
        top = Select(["*"], table.source, condition, order_by=[f"{column.cast.value} DESC"], limit=1)
        rows = table.rows(Select(column.to_text(), f"({table.relation.dialect.select(top)}) newest"))
        return rows[0] if rows else None

    def _by_index(self, condition: str) -> Watermarks:
        column, top = self.table.times[0], self._top(condition)
        return Watermarks([column.newest(*top) if top else None], bool(self._top(column.compared(">", self.present))))

    def _in_one_scan(self, conditions: Sequence[str]) -> Watermarks:
        column, relation = self.table.times[0], self.table.relation
        texts = [times for times in self.table.times if times.is_text]
        counted = [column.compared(">", self.present), any_of(*(times.unreadable for times in texts))]
        for times in texts:
            counted += [times.zoneless, times.unreadable, f"{times.cast.value} IS NOT NULL"]
        values = [*map(relation.dialect.count_where, counted)]
        values += [value for condition in conditions for value in column.to_text(condition, "MAX")]
        [row] = self.table.rows(Select(values, self.table.source))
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


def open_watermark(check: FreshnessSpec, context: Context, services: Services, notes: list[str]) -> Watermark | None:
    if not (spec := check.watermark):
        return None
    whole_days = spec.whole_days or check.whole_days
    if spec.dataset is None:
        return ModelWatermark(spec, whole_days, context, services)
    names = {"watermark": spec.column} | ({"loaded_at": spec.loaded_at} if spec.loaded_at else {})
    table = TimeTable(context.data.dataset(spec.dataset), names, {}, notes)
    return DatasetWatermark(spec, whole_days, context.real_now, table)
