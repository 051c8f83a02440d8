"""Profiles the one dataset of a suite, and finds the keys that say how its file is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tieout.checks.profile import profile_columns
from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.content import value_format
from tieout.core.errors import DataError, TieoutError
from tieout.core.privacy import conceal
from tieout.core.types import MOMENTS, Kind
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace


@dataclass(frozen=True)
class Survey:
    all_stats: list[ColumnStats]
    primary_key: list[str]
    file_keys: dict[str, Any]  # `date_format`, `decimal` and `thousands`, as the values have them
    markers: list[str]  # words that seem to mean NULL in a file's numbers or dates

    @property
    def rows(self) -> int:
        return self.all_stats[0].rows


def survey(workspace: Workspace, name: str) -> Survey:
    suite, session = workspace.suite, Session(workspace)
    try:
        return _survey(session.dataset(name))
    except TieoutError as error:
        message = suite.secrets.scrub(error.message)
        raise DataError(conceal(message) if suite.datasets[name].mask else message) from None
    except KeyboardInterrupt:
        session.cancel()
        raise
    finally:
        session.close()


def _survey(dataset: Dataset) -> Survey:
    masked = {name.casefold() for name in dataset.masked}
    all_stats = list(profile_columns(dataset, dataset.columns, 10, masked).values())
    if not all_stats[0].rows:
        raise DataError("there are no rows to suggest rules from")
    markers = {marker for stats in all_stats if stats.content for marker in stats.content.markers}
    if not dataset.blank_is_null:
        markers.clear()
    return Survey(all_stats, dataset.primary_key(), dict(_file_keys(dataset, all_stats)), sorted(markers))


def _file_keys(dataset: Dataset, all_stats: list[ColumnStats]) -> Iterator[tuple[str, Any]]:
    formats: dict[str, str] = {}
    marks = []
    for stats in all_stats:
        if not stats.content:
            continue
        keys = value_format(dataset, stats.column.name, stats.content.kind).keys
        if stats.content.kind in MOMENTS:
            formats |= {stats.column.name: keys["date_format"]} if keys else {}
        elif keys or (stats.content.kind is Kind.DECIMAL and dataset.blank_is_null):
            marks.append({"decimal": ".", **keys})
    if formats and not isinstance(dataset.spec.date_format, str):
        stated = {dataset.column(name).name: format for name, format in (dataset.spec.date_format or {}).items()}
        yield "date_format", stated | formats
    # These hold for a whole file, so columns that disagree are left to be settled one by one.
    decimals, thousands = ({keys[key] for keys in marks if key in keys} for key in ("decimal", "thousands"))
    if len(decimals) == 1:
        yield "decimal", decimals.pop()
        if len(thousands) == 1:
            yield "thousands", thousands.pop()
