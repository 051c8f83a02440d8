"""Profiles the one dataset of a suite, and finds the keys that say how its file is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tieout.checks.profile import study_columns
from tieout.checks.profile.column_stats import Study
from tieout.checks.profile.content import spelling
from tieout.core.errors import DataError, TieoutError
from tieout.core.privacy import conceal
from tieout.core.types import MOMENTS, Kind
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace
from tieout.suite.model import Suite


@dataclass(frozen=True)
class Survey:
    studies: list[Study]
    primary_key: list[str]
    file_keys: dict[str, Any]  # `date_format`, `decimal` and `thousands`, as the values have them
    markers: list[str]  # words that seem to mean NULL in a file's numbers or dates

    @property
    def rows(self) -> int:
        return self.studies[0].rows


def survey(suite: Suite, name: str) -> Survey:
    with Workspace(suite) as workspace:
        session = Session(workspace)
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
    studies = list(study_columns(dataset, dataset.columns, 10, masked).values())
    if not studies[0].rows:
        raise DataError("there are no rows to suggest rules from")
    markers = {marker for study in studies if study.content for marker in study.content.markers}
    if not dataset.blank_is_null:
        markers.clear()
    return Survey(studies, dataset.primary_key(), dict(_file_keys(dataset, studies)), sorted(markers))


def _file_keys(dataset: Dataset, studies: list[Study]) -> Iterator[tuple[str, Any]]:
    formats: dict[str, str] = {}
    marks = []
    for study in studies:
        if not study.content:
            continue
        keys = spelling(dataset, study.column.name, study.content.kind).keys
        if study.content.kind in MOMENTS:
            formats |= {study.column.name: keys["date_format"]} if keys else {}
        elif keys or (study.content.kind is Kind.DECIMAL and dataset.blank_is_null):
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
