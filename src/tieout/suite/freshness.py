"""The keys of `kind: freshness`."""

import re
from datetime import date, time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tieout.core.times import parse_moment
from tieout.suite.document import Scalar
from tieout.suite.fields import CheckSpec, Duration, NonEmpty, Several, Spec, Text, mistake, parsed

Outcome = Literal["success", "failed", "running", "skipped"]

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _clock(text: str) -> time:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text.strip())
    if not found:
        raise ValueError(f"`{text}` is not a time of day such as 07:00")
    return time(int(found[1]), int(found[2]), int(found[3] or 0))


def _weekday(text: str) -> int:
    for number, day in enumerate(_WEEKDAYS):
        if len(text) >= 3 and day.startswith(text.lower()):
            return number
    raise ValueError(f"`{text}` is not one of mon, tue, wed, thu, fri, sat and sun")


def _date(text: str) -> date:
    moment = parse_moment(text)
    if moment.time() != time():
        raise ValueError(f"`{text}` is not a date such as 2026-12-25")
    return moment.date()


class WatermarkSpec(Spec):
    """A column of a dataset, or of a table in a Power BI model."""

    dataset: Text | None = None
    connection: Text | None = None
    model: Text | None = None
    table: Text | None = None
    column: Text
    loaded_at: NonEmpty | None = None
    whole_days: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [key for key in ("dataset", "connection", "model", "table") if getattr(self, key) is not None]
        if given not in (["dataset"], ["connection", "model", "table"]):
            raise mistake("a watermark needs a `dataset`, or else a Power BI `connection`, `model` and `table`")
        return self


class StageSpec(Spec):
    name: Text
    runs: Text | None = None
    connection: Text | None = None
    job: NonEmpty | None = None
    refresh: bool = False  # it refreshes what people read, as a Power BI stage always does
    statuses: dict[str, Outcome] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.runs is None) == (self.connection is None):
            raise mistake("a stage needs either `runs`, a dataset, or a `connection` and its `job`")
        if self.runs is not None and self.job is not None:
            raise mistake("`job` is for a `connection`; pick a job's rows with the dataset's `where`", "job")
        return self


class FreshnessSpec(CheckSpec):
    kind: Literal["freshness"]
    watermark: WatermarkSpec | None = None
    stages: list[StageSpec] = Field(default_factory=list)
    max_age: Duration
    warn_age: Duration | None = None
    min_slack: Duration | None = None
    at: Annotated[time, parsed(_clock)] | None = None
    days: Several[Annotated[int, parsed(_weekday)]] = Field(default_factory=lambda: list(range(7)), min_length=1)
    holidays: Several[Annotated[date, parsed(_date)]] = Field(default_factory=list)
    whole_days: bool = False  # the same as in `watermark`
    statuses: dict[str, Outcome] = Field(default_factory=dict)  # for every stage

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.watermark and not self.stages:
            raise mistake("give a `watermark`, `stages`, or both")
        for key, needed in (("whole_days", "watermark"), ("allow_empty", "watermark"), ("statuses", "stages")):
            if getattr(self, key) and not getattr(self, needed):
                raise mistake(f"`{key}` does nothing without `{needed}`", key)
        if (
            self.watermark
            and self.watermark.whole_days != self.whole_days
            and "whole_days" in self.model_fields_set & self.watermark.model_fields_set
        ):
            raise mistake("`whole_days` says one thing here and another in `watermark`", "whole_days")
        if self.at is None:
            if daily := sorted(self.model_fields_set & {"days", "holidays"}):
                raise mistake(f"`{daily[0]}` is for a daily promise, so it needs `at`", daily[0])
        elif not self.stages and not (self.watermark and self.watermark.loaded_at):
            raise mistake("`at` needs `stages` or the watermark's `loaded_at`, to tell what was visible then", "at")
        if self.warn_age is not None and self.warn_age >= self.max_age:
            raise mistake("`warn_age` is not less than `max_age`, so it would never warn", "warn_age")
        if self.min_slack is not None and len(self.stages) < 2:
            raise mistake("`min_slack` is the time between stages, so it needs two or more", "min_slack")
        names = [stage.name for stage in self.stages]
        if twice := [name for name in names if names.count(name) > 1]:
            raise mistake(f"two stages are named `{twice[0]}`", "stages")
        return self

    def datasets(self) -> list[Scalar]:
        names = [self.watermark.dataset if self.watermark else None, *(stage.runs for stage in self.stages)]
        return [name for name in names if name is not None]

    def services(self) -> list[Scalar]:
        parts = [self.watermark, *self.stages]
        return [part.connection for part in parts if part and part.connection is not None]
