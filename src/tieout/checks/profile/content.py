"""Finds whether a text column holds numbers or dates, and parses it as such."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from tieout.checks.profile.bins import format_number
from tieout.checks.profile.frequencies import Frequencies
from tieout.core.results.profile import ColumnProfile, ValueCount
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.files.loaded import ValueFormat
from tieout.sql.casts import Cast, number_size, safe_cast, sized
from tieout.sql.expressions import FALSE, Select, all_of, any_of, negated

MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "-", "--", ".", "?", ""})
_INVALID_LISTED = 5
_LONGEST_NUMBER = 308  # characters; not every engine can read a longer one
_LIKE_A_DATE = re.compile(
    r"(?:[A-Za-z]+, )?(?:\d{1,4}(?:[-/年]|\. ?)\d\d?(?:[-/月]|\. ?)\d|\d{1,4}[-/ ]?[A-Za-z]{3,9}\.?[-/ ]?\d\d"
    r"|[A-Za-z]{3,9}\.?[- ]\d\d?,?[- ]\d{4}|\d{8}[T ]\d{6}).*"
)
_LIKE_A_NUMBER = re.compile(r"[(+−-]?[.,]?\d[\d\s.,'’]*(?:[eE][+-]?\d+)?[)-]?")


@dataclass(frozen=True)
class ParsedText:
    kind: Kind  # `integer` for numbers that are written without decimals
    counts: Frequencies  # of the values that fit
    invalid_rows: int
    invalid_values: list[ValueCount]  # the most common
    exact_range: tuple[str, str] | None = None  # of numbers that `counts` holds only as their nearest doubles

    @property
    def markers(self) -> list[str]:
        """The words for "missing", such as NA, if nothing else keeps the column from being of its kind."""
        words = [misfit for misfit in self.invalid_values if misfit.value.strip().lower() in MISSING_WORDS]
        return [word.value for word in words] if sum(word.count for word in words) == self.invalid_rows else []


@dataclass(frozen=True)
class Ambiguity:
    """A file's column that can be read in two ways, such as 01/02/2026."""

    reason: str  # names the key that settles it


def parse_text(
    counts: Frequencies, profile: ColumnProfile, dataset: Dataset, source: Relation, name: str
) -> ParsedText | Ambiguity | None:
    """The kind that all values are, or else all but a twentieth or the words for "missing"."""
    if profile.lengths and profile.lengths.max > _LONGEST_NUMBER:
        return None
    nearly = []
    for kind in _candidates(counts.type.kind, profile.values, has_format=_has_date_format(dataset, name)):
        if ambiguity := value_format(dataset, name, kind).ambiguity:
            return Ambiguity(ambiguity)
        text = dataset.to_canonical(source, name, kind, value="v")
        cast = safe_cast(counts.dialect, text, counts.type, kind)
        content = _moments(counts, cast, dataset) if kind in MOMENTS else _numbers(counts, cast, text)
        if content and not content.invalid_rows:
            return content
        if content and (counts.type.as_text or content.markers or content.invalid_rows * 20 <= profile.filled):
            nearly.append(content)
    return min(nearly, key=lambda content: content.invalid_rows, default=None)


def value_format(dataset: Dataset, name: str, kind: Kind) -> ValueFormat:
    return dataset.loaded.value_format(dataset.local, name, kind) if dataset.loaded else ValueFormat()


def _has_date_format(dataset: Dataset, name: str) -> bool:
    formats = dataset.spec.date_format or {}
    return isinstance(formats, str) or any(dataset.column(key).name == name for key in formats)


def _candidates(declared: Kind, most_common: Sequence[ValueCount], *, has_format: bool) -> Iterator[Kind]:
    """The most common values tell which kinds are worth a pass over all of them."""
    if declared is not Kind.TEXT:
        if declared in NUMBERS | MOMENTS:
            yield Kind.DECIMAL if declared in NUMBERS else Kind.DATE if declared is Kind.DATE else Kind.TIMESTAMP
        return
    values = [item.value.strip() for item in most_common if item.value.strip().lower() not in MISSING_WORDS]

    def most_are(like: re.Pattern[str]) -> bool:
        return bool(values) and 2 * sum(bool(like.fullmatch(value)) for value in values) >= len(values)

    if has_format or most_are(_LIKE_A_DATE):
        if not any(":" in value for value in values):
            yield Kind.DATE
        yield Kind.TIMESTAMP
    if most_are(_LIKE_A_NUMBER):
        yield Kind.DECIMAL


def _numbers(counts: Frequencies, number: Cast, text: str) -> ParsedText | None:
    dialect = counts.dialect
    sizes = dict(zip(("digits", "places"), number_size(number), strict=True)) if number.type.as_text else {}
    has_decimals = any_of(*(dialect.contains(text, dialect.text(sign)) for sign in (".", "e-", "E-")))
    decimals = dialect.count_where(all_of(has_decimals, number.fits))
    found = counts.figures({**_fit(counts, number), "decimals": decimals, **sizes})
    held = sized(number, found["digits"], found["places"]) if sizes else number
    content = _content(counts, held, Kind.DECIMAL if found["decimals"] else Kind.INTEGER, found)
    if content and held.type.kind is Kind.FLOAT:
        return replace(content, exact_range=_exact_range(counts.converted(number.guarded, TEXT)))
    return content


def _exact_range(texts: Frequencies) -> tuple[str, str]:
    """The least and greatest number, of texts whose nearest doubles tie for the least or the greatest."""
    double = texts.dialect.cast("v", texts.dialect.double_type)
    ends = (f"{double} = {texts.subquery(Select([f'{end}({double})'], texts.source))}" for end in ("MIN", "MAX"))
    rows = texts.rows(Select([texts.extreme("MIN"), texts.extreme("MAX")], texts.source, any_of(*ends), [double]))
    numbers = [Decimal(text) for row in rows for text in row]
    return format_number(min(numbers)), format_number(max(numbers))


def _moments(counts: Frequencies, moment: Cast, dataset: Dataset) -> ParsedText | None:
    found = counts.figures(
        {**_fit(counts, moment), "offsets": counts.rows_where(all_of(moment.has_offset, moment.fits))}
    )
    kind = Kind.INSTANT if found["offsets"] or counts.type.kind is Kind.INSTANT else moment.type.kind
    if 0 < found["offsets"] < found["fits"] and dataset.zone.key != "UTC":
        return None  # instants beside local times have no order that every engine can work out
    if moment.has_offset != FALSE and found["offsets"]:
        moment = replace(moment, value=f"CASE WHEN {moment.has_offset} THEN {moment.utc} ELSE {moment.value} END")
    return _content(counts, moment, kind, found)


def _fit(counts: Frequencies, cast: Cast) -> dict[str, str]:
    return {"rows": "SUM(n)", "fits": counts.rows_where(cast.fits)}


def _content(counts: Frequencies, cast: Cast, kind: Kind, found: dict[str, int]) -> ParsedText | None:
    if not found["fits"]:
        return None
    invalid_rows = int(found["rows"] - found["fits"])
    invalid_values = counts.where(negated(cast.fits)).most_common(_INVALID_LISTED) if invalid_rows else []
    values = counts.converted(cast.guarded if invalid_rows else cast.value, cast.type)
    return ParsedText(kind, values.where("v IS NOT NULL"), invalid_rows, invalid_values)
