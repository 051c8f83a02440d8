"""What deserves a look in one column. Nothing here touches data."""

from collections.abc import Iterator

from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.distribution import Cell, Distribution, merged
from tieout.checks.profile.messages import quoted, with_separators
from tieout.checks.profile.text import Examples
from tieout.core.privacy import private
from tieout.core.results.profile import Finding
from tieout.core.types import MOMENTS, Kind
from tieout.core.units import FALSE_WORDS, TRUE_WORDS, format_count

_FLAGS = {word for word in TRUE_WORDS + FALSE_WORDS if word.isalpha()}


def findings_for(stats: ColumnStats, *, blank_is_null: bool) -> list[Finding]:
    findings = [
        *(_outliers(stats.distribution) if stats.distribution else []),
        *_text_faults(stats),
        *_invalid_values(stats, blank_is_null),
        *_blank_flags(stats),
        *_no_decimals(stats),
        *_counts(stats),
    ]
    return sorted(findings, key=lambda finding: finding.minor)


def _outliers(distribution: Distribution) -> Iterator[Finding]:
    for cells, side in ((distribution.above, "above"), (distribution.below, "below")):
        if cells:
            far, bulk = merged(cells), merged(distribution.bulk)
            values = private(f": {_extent(far)}, where the bulk is {_extent(bulk)}", "")
            yield Finding(
                kind="outlier", text=f"has {format_count(far.rows)} far {side} the rest{values}", rows=far.rows
            )
    if distribution.placeholders:
        rows = merged(distribution.placeholders).rows
        days = private(f": {', '.join(dict.fromkeys(cell.min[:10] for cell in distribution.placeholders))}", "")
        yield Finding(kind="placeholder_date", text=f"has a placeholder date in {format_count(rows)}{days}", rows=rows)


def _extent(cell: Cell) -> str:
    return (
        with_separators(cell.min)
        if cell.low == cell.high
        else f"{with_separators(cell.min)} to {with_separators(cell.max)}"
    )


def _such_as(found: Examples) -> str:
    return private(f", such as {quoted(found.examples[:3])}", "")


def _text_faults(stats: ColumnStats) -> Iterator[Finding]:
    if not stats.text:
        return
    for kind, found, what in (
        ("garbled", stats.text.garbled, "garbled characters"),
        ("variants", stats.text.variants, "another case or padding of a value"),
        ("padded", stats.text.padded, "spaces around the value"),
    ):
        if found:
            yield Finding(kind=kind, text=f"has {what} in {format_count(found.rows)}{_such_as(found)}", rows=found.rows)


def _invalid_values(stats: ColumnStats, blank_is_null: bool) -> Iterator[Finding]:
    content, fitting = stats.content, stats.profile.filled
    if stats.ambiguity:
        yield Finding(kind="ambiguous", text=f"is ranged as text, since it {stats.ambiguity.reason}")
    if content and content.invalid_rows:
        found = Examples(content.invalid_rows, [misfit.value for misfit in content.invalid_values])
        advice = "; if that means missing, set `null_values`" if content.markers and blank_is_null else ""
        text = f"holds {'dates' if content.kind in MOMENTS else 'numbers'} in all but {format_count(found.rows)}"
        yield Finding(kind="misfit", text=text + _such_as(found) + advice, rows=found.rows, minor=bool(advice))
        fitting -= found.rows
    if stats.range and (rows := fitting - stats.range.rows):
        is_moment = stats.kind in MOMENTS
        what = "a date that is not on the calendar" if is_moment else "NaN or an infinity"
        text = f"has {what} in {format_count(rows)}, left out of the {'histogram' if is_moment else 'average'}"
        yield Finding(kind="misfit", text=text, rows=rows)


def _blank_flags(stats: ColumnStats) -> Iterator[Finding]:
    profile = stats.profile
    if stats.kind is not Kind.TEXT or not stats.lists_all:
        return
    words = [value for value in profile.values if value.value.strip()]
    blank = stats.rows - sum(word.count for word in words)
    if blank and words and all(word.value.strip().lower() in _FLAGS for word in words):
        beside = private(quoted([word.value for word in words]), "yes and no")
        yield Finding(kind="blank_flag", text=f"is blank in {format_count(blank)}, beside {beside}", rows=blank)


def _no_decimals(stats: ColumnStats) -> Iterator[Finding]:
    could_have_them = stats.kind in (Kind.DECIMAL, Kind.FLOAT) and stats.column.type.scale != 0
    if (
        could_have_them
        and stats.distribution
        and stats.distribution.kind is Kind.INTEGER
        and stats.profile.distinct > 1
    ):
        yield Finding(kind="no_decimals", text="is made for decimals, but every value is whole")


def _counts(stats: ColumnStats) -> Iterator[Finding]:
    profile = stats.profile
    repeats = profile.filled - profile.distinct
    if stats.rows and not profile.filled:
        yield Finding(kind="empty", text="is empty in every row", rows=stats.rows)
    elif profile.distinct == 1 and repeats:
        value = private(f": {quoted([profile.values[0].value])}", "") if profile.values else ""
        yield Finding(kind="constant", text=f"has just one value{value}", rows=profile.filled, minor=True)
    elif profile.filled >= 10 and 0 < repeats <= max(profile.filled // 100, 1):
        # Amounts and times coincide by chance; a repeat among names or numbers may be a broken key.
        by_chance = stats.kind not in (Kind.TEXT, Kind.INTEGER, Kind.UUID)
        most_common = private(f", most often {quoted([profile.values[0].value])}", "") if profile.values else ""
        text = f"is unique but for {format_count(repeats, 'repeat')}{most_common}"
        yield Finding(kind="nearly_unique", text=text, rows=repeats, minor=by_chance)
