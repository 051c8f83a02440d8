"""What deserves a look in one column. Nothing here touches data."""

from collections.abc import Iterator

from tieout.checks.profile.column_stats import Study
from tieout.checks.profile.messages import grouped, quoted
from tieout.checks.profile.spread import Cell, Spread, merged
from tieout.checks.profile.text import Found
from tieout.core.privacy import private
from tieout.core.results.profile import Remark
from tieout.core.types import MOMENTS, Kind
from tieout.core.units import FALSE_WORDS, TRUE_WORDS, say_count

_FLAGS = {word for word in TRUE_WORDS + FALSE_WORDS if word.isalpha()}


def remarks_on(study: Study, *, blank_is_null: bool) -> list[Remark]:
    remarks = [
        *(_far_values(study.spread) if study.spread else []),
        *_rough_text(study),
        *_misfits(study, blank_is_null),
        *_blank_flags(study),
        *_no_decimals(study),
        *_counts(study),
    ]
    return sorted(remarks, key=lambda remark: remark.minor)


def _far_values(spread: Spread) -> Iterator[Remark]:
    for cells, side in ((spread.above, "above"), (spread.below, "below")):
        if cells:
            far, bulk = merged(cells), merged(spread.bulk)
            values = private(f": {_extent(far)}, where the bulk is {_extent(bulk)}", "")
            yield Remark(kind="outlier", text=f"has {say_count(far.rows)} far {side} the rest{values}", rows=far.rows)
    if spread.placeholders:
        rows = merged(spread.placeholders).rows
        days = private(f": {', '.join(dict.fromkeys(cell.min[:10] for cell in spread.placeholders))}", "")
        yield Remark(kind="placeholder_date", text=f"has a placeholder date in {say_count(rows)}{days}", rows=rows)


def _extent(cell: Cell) -> str:
    return grouped(cell.min) if cell.low == cell.high else f"{grouped(cell.min)} to {grouped(cell.max)}"


def _such_as(found: Found) -> str:
    return private(f", such as {quoted(found.examples[:3])}", "")


def _rough_text(study: Study) -> Iterator[Remark]:
    if not study.text:
        return
    for kind, found, what in (
        ("garbled", study.text.garbled, "garbled characters"),
        ("variants", study.text.variants, "another case or padding of a value"),
        ("padded", study.text.padded, "spaces around the value"),
    ):
        if found:
            yield Remark(kind=kind, text=f"has {what} in {say_count(found.rows)}{_such_as(found)}", rows=found.rows)


def _misfits(study: Study, blank_is_null: bool) -> Iterator[Remark]:
    content, fitting = study.content, study.profile.filled
    if study.doubt:
        yield Remark(kind="ambiguous", text=f"is ranged as text, since it {study.doubt.reason}")
    if content and content.misfit_rows:
        found = Found(content.misfit_rows, [misfit.value for misfit in content.misfits])
        advice = "; if that means missing, set `null_values`" if content.markers and blank_is_null else ""
        text = f"holds {'dates' if content.kind in MOMENTS else 'numbers'} in all but {say_count(found.rows)}"
        yield Remark(kind="misfit", text=text + _such_as(found) + advice, rows=found.rows, minor=bool(advice))
        fitting -= found.rows
    if study.range and (rows := fitting - study.range.rows):
        is_moment = study.kind in MOMENTS
        what = "a date that is not on the calendar" if is_moment else "NaN or an infinity"
        text = f"has {what} in {say_count(rows)}, left out of the {'histogram' if is_moment else 'average'}"
        yield Remark(kind="misfit", text=text, rows=rows)


def _blank_flags(study: Study) -> Iterator[Remark]:
    profile = study.profile
    if study.kind is not Kind.TEXT or not study.lists_all:
        return
    words = [value for value in profile.values if value.value.strip()]
    blank = study.rows - sum(word.count for word in words)
    if blank and words and all(word.value.strip().lower() in _FLAGS for word in words):
        beside = private(quoted([word.value for word in words]), "yes and no")
        yield Remark(kind="blank_flag", text=f"is blank in {say_count(blank)}, beside {beside}", rows=blank)


def _no_decimals(study: Study) -> Iterator[Remark]:
    could_have_them = study.kind in (Kind.DECIMAL, Kind.FLOAT) and study.column.type.scale != 0
    if could_have_them and study.spread and study.spread.kind is Kind.INTEGER and study.profile.distinct > 1:
        yield Remark(kind="no_decimals", text="is made for decimals, but every value is whole")


def _counts(study: Study) -> Iterator[Remark]:
    profile = study.profile
    repeats = profile.filled - profile.distinct
    if study.rows and not profile.filled:
        yield Remark(kind="empty", text="is empty in every row", rows=study.rows)
    elif profile.distinct == 1 and repeats:
        value = private(f": {quoted([profile.values[0].value])}", "") if profile.values else ""
        yield Remark(kind="constant", text=f"has just one value{value}", rows=profile.filled, minor=True)
    elif profile.filled >= 10 and 0 < repeats <= max(profile.filled // 100, 1):
        # Amounts and times coincide by chance; a repeat among names or numbers may be a broken key.
        by_chance = study.kind not in (Kind.TEXT, Kind.INTEGER, Kind.UUID)
        commonest = private(f", most often {quoted([profile.values[0].value])}", "") if profile.values else ""
        text = f"is unique but for {say_count(repeats, 'repeat')}{commonest}"
        yield Remark(kind="nearly_unique", text=text, rows=repeats, minor=by_chance)
