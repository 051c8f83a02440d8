"""Whether the missing or the extra rows are one slice of their side: one value of a column, or all past a point."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tieout.checks.compare.columns import Form
from tieout.checks.compare.explain.messages import quoted
from tieout.checks.compare.match import Differences
from tieout.checks.compare.sides import Side
from tieout.core.privacy import private
from tieout.core.results.compare import Pattern
from tieout.core.times import instant, parse_moment
from tieout.core.types import MOMENTS, Kind
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.log import Purpose
from tieout.equality.operand import Family
from tieout.sql.casts import DATE, safe_cast
from tieout.sql.comparison import Operand, Operator, compare
from tieout.sql.display import display_text

_MOST_COLUMNS = 200
_MOST_PATTERNS = 2
_HEAD = 10_000
_BY_CHANCE = 0.001  # one value is worth telling if rows drawn at random would share it more rarely than this
_NEARLY_ALL = 0.9  # a range is, if it lost this share of its rows


@dataclass(frozen=True)
class _Slice:
    form: Form
    operator: Operator
    shown: str | None
    condition: str  # on the whole side, where it lives


def slices(found: Differences, side: Side, kind: str, masked: Collection[int]) -> Iterator[Pattern]:
    lost = found.missing if kind == "missing" else found.extra
    total = lost + found.matched + found.changed
    if not 1 < lost < total:
        return
    candidates = list(_candidates(found, side, kind, masked))
    # Most ranges are refuted by the first rows of the side, which spares a scan of their columns.
    head = _sizes(side.whole, candidates, f" LIMIT {2 * lost + _HEAD}")
    candidates = [
        c for c, size in zip(candidates, head, strict=True) if c.operator == "=" or _NEARLY_ALL * size <= lost
    ]
    sized = sorted(zip(_sizes(side.whole, candidates), candidates, strict=True), key=lambda each: each[0])
    told = [(size, candidate) for size, candidate in sized if _stands_out(candidate, lost, size, total)]
    # Of equally close fits, a column of dates says more than the key does.
    told.sort(key=lambda each: (each[0], each[1].form.pair.is_key))
    for size, candidate in told[:_MOST_PATTERNS]:
        yield _pattern(candidate, kind, lost, size)


def _stands_out(candidate: _Slice, lost: int, size: int, total: int) -> bool:
    if size < lost:  # the side holds values that were not read as the lost rows' were
        return False
    if candidate.operator != "=":
        return _NEARLY_ALL * size <= lost
    return size == lost or (size / total) ** (lost - 1) < _BY_CHANCE


def _candidates(found: Differences, side: Side, kind: str, masked: Collection[int]) -> Iterator[_Slice]:
    number = "st".index(side.prefix)
    forms = [form for form in found.forms if form.index not in masked and _read_as(form, side)][:_MOST_COLUMNS]
    figures = []
    for form in forms:
        stored, wanted = form.stored[number], _read_as(form, side)
        assert wanted
        raw = f"{side.prefix}{form.index}"
        reading = safe_cast(DUCKDB, side.portable(form.index, wanted), stored, wanted)
        value = f"TRY_CAST({reading.guarded} AS BIGINT)" if reading.type.as_text else reading.guarded
        ends = (DUCKDB.to_text(f"{end}({value})", reading.type) + "::VARCHAR" for end in ("min", "max"))
        figures += [*ends, f"count({value}) = count(*)", f"count({raw}) = 0"]
    answers = found.engine.execute(f"SELECT {', '.join(figures)} FROM {found.rows(kind)}")[0] if figures else ()
    for position, form in enumerate(forms):
        least, most, all_read, all_null = answers[4 * position : 4 * position + 4]
        if all_null:
            yield _Slice(form, "=", None, f"{side.value(form.index)} IS NULL")
        elif all_read:
            yield from _bounded(form, side, least, most, len(found.keys))


def _read_as(form: Form, side: Side) -> Kind | None:
    """Text goes by its partner's type, unless it holds codes."""
    own, other = side.type(form.index).kind, form.stored[1 - "st".index(side.prefix)].kind
    kind = other if own is Kind.TEXT and not form.pair.codes and form.family is not Family.TEXT else own
    return kind if kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN, *MOMENTS) else None


def _bounded(form: Form, side: Side, least: str, most: str, key_columns: int) -> Iterator[_Slice]:
    wanted = _read_as(form, side)
    assert wanted
    reading = side.dataset.read(side.whole, side.names[form.index], wanted)
    is_dated = wanted in MOMENTS or (wanted is Kind.TEXT and re.match(DATE, least) and re.match(DATE, most))
    bounds: dict[Operator, str] = {"=": least} if least == most and wanted not in (Kind.TIMESTAMP, Kind.INSTANT) else {}
    if is_dated or (wanted is Kind.INTEGER and form.pair.is_key and key_columns == 1):
        bounds |= {">=": least, "<=": most}
    for operator, printed in bounds.items():
        shown = display_text(printed, reading.type)
        assert shown is not None
        try:
            operand = _operand(shown, wanted, side)
        except ValueError:  # infinity, or a year that Python lacks
            continue
        condition = compare(reading, operator, operand, side.dataset.zone)
        yield _Slice(form, operator, shown, f"CASE WHEN {reading.fits} THEN {condition} END")


def _operand(shown: str, kind: Kind, side: Side) -> Operand:
    if kind in MOMENTS:
        return instant(parse_moment(shown), side.dataset.zone)
    return Decimal(shown) if kind is Kind.INTEGER else shown == "true" if kind is Kind.BOOLEAN else shown


def _sizes(whole: Relation, candidates: Sequence[_Slice], limit: str = "") -> Sequence[int]:
    if not candidates:
        return []
    counts = ", ".join(whole.dialect.count_where(candidate.condition) for candidate in candidates)
    with whole.engine.log.purpose(Purpose.DETAIL):  # it holds values from the data
        return whole.engine.rows(f"SELECT {counts} FROM (SELECT * FROM {whole.sql} w{limit}) t")[0]


def _pattern(candidate: _Slice, kind: str, lost: int, size: int) -> Pattern:
    name, shown = candidate.form.pair.name, quoted(candidate.shown)
    counted = f"{'both' if lost == 2 else f'all {lost:,}'} {kind} rows"
    if candidate.operator == "=":
        pattern, text = "one_value", f"{counted} have {private(f'{name} {shown}', f'the same {name}')}"
    else:
        pattern, edge = ("after", "from {} on") if candidate.operator == ">=" else ("before", "up to {}")
        text = f"{counted} have {name} {edge.format(private(shown, 'one point'))}"
    whole = "source" if kind == "missing" else "target"
    share = f"every such row of the {whole}" if size == lost else f"of {size:,} such rows in the {whole}"
    return Pattern(pattern=pattern, rows=lost, text=f"{text} ({share})")
