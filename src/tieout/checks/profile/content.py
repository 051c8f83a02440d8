"""Whether a tally of text holds numbers or dates, and that tally read as such."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tieout.checks.profile.tally import Tally, shown
from tieout.checks.profile.text import commonest
from tieout.core.results.profile import ValueCount
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind
from tieout.data.database import Relation
from tieout.data.dataset import Dataset
from tieout.sql.reading import Reading, number_size, read, sized
from tieout.sql.syntax import FALSE, all_of, negated, only_if

MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "-", "--", ".", "?", ""})
_MISFITS_LISTED = 5
_LIKE_A_DATE = re.compile(r"\d{1,4}([-/. ])(?:\d\d?|[^\W\d]{3,9})\1\d{1,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4}")
_LIKE_A_NUMBER = re.compile(r"[\s(+-]*[.,]?\d[\d\s.,'’]*(?:[eE][+-]?\d+)?[\s)-]*")


@dataclass(frozen=True)
class Content:
    kind: Kind  # `integer` for numbers that are spelt without decimals
    tally: Tally  # of the values that fit
    misfit_rows: int
    misfits: list[ValueCount]  # the commonest

    @property
    def markers(self) -> list[str]:
        """The words for "missing", such as NA, if nothing else keeps the column from being of its kind."""
        words = [misfit for misfit in self.misfits if misfit.value.strip().lower() in MISSING_WORDS]
        return [word.value for word in words] if sum(word.count for word in words) == self.misfit_rows else []


def content_of(
    tally: Tally, values: Sequence[ValueCount], filled: int, dataset: Dataset, source: Relation, name: str
) -> Content | None:
    """The kind that all values are, or else all but a twentieth or the words for "missing"."""
    nearly = []
    for kind in _candidates(tally.type.kind, [value.value for value in values], dataset):
        text = dataset.portable(source, name, kind, value="v")
        reading = read(tally.dialect, text, tally.type, kind)
        content = _moments(tally, reading, dataset) if kind in MOMENTS else _numbers(tally, reading, text)
        if content and not content.misfit_rows:
            return content
        if content and (tally.type.as_text or content.markers or content.misfit_rows * 20 <= filled):
            nearly.append(content)
    return min(nearly, key=lambda content: content.misfit_rows, default=None)


def _candidates(declared: Kind, values: Sequence[str], dataset: Dataset) -> Iterator[Kind]:
    """The commonest values tell which kinds are worth a pass over all of them."""
    if declared is not Kind.TEXT:
        if declared in NUMBERS | MOMENTS:
            yield Kind.DECIMAL if declared in NUMBERS else Kind.DATE if declared is Kind.DATE else Kind.TIMESTAMP
        return
    if "date_format" in dataset.spec.model_fields_set or any(_LIKE_A_DATE.match(value.strip()) for value in values):
        if not any(":" in value for value in values):
            yield Kind.DATE
        yield Kind.TIMESTAMP
    if any(map(_LIKE_A_NUMBER.fullmatch, values)):
        yield Kind.DECIMAL


def _numbers(tally: Tally, number: Reading, text: str) -> Content | None:
    dialect = tally.dialect
    sizes = dict(zip(("digits", "places"), number_size(number), strict=True)) if number.type.as_text else {}
    points = dialect.count_where(all_of(dialect.contains(text, "'.'"), number.fits))
    found = tally.figures({**_fit(tally, number), "points": points, **sizes})
    if sizes:
        number = sized(number, found["digits"], found["places"])
    return _content(tally, number, Kind.DECIMAL if found["points"] else Kind.INTEGER, found)


def _moments(tally: Tally, moment: Reading, dataset: Dataset) -> Content | None:
    found = tally.figures({**_fit(tally, moment), "offsets": tally.rows_where(all_of(moment.has_offset, moment.fits))})
    kind = Kind.INSTANT if found["offsets"] or tally.type.kind is Kind.INSTANT else moment.type.kind
    if 0 < found["offsets"] < found["fits"] and dataset.zone.key != "UTC":
        return None  # instants beside local times have no order that every engine can work out
    if moment.has_offset != FALSE and found["offsets"]:
        moment = replace(moment, value=f"CASE WHEN {moment.has_offset} THEN {moment.utc} ELSE {moment.value} END")
    return _content(tally, moment, kind, found)


def _fit(tally: Tally, reading: Reading) -> dict[str, str]:
    return {"rows": "SUM(n)", "fits": tally.rows_where(reading.fits)}


def _content(tally: Tally, reading: Reading, kind: Kind, found: dict[str, int]) -> Content | None:
    if not found["fits"]:
        return None
    misfit_rows = int(found["rows"] - found["fits"])
    listed = commonest(tally.where(negated(reading.fits)), _MISFITS_LISTED) if misfit_rows else []
    misfits = [ValueCount(value=shown(value, TEXT), count=count) for value, count in listed]
    fitting = tally.mapped(only_if(reading.fits, reading.value), reading.type).kept().where("v IS NOT NULL")
    return Content(kind, fitting, misfit_rows, misfits)
