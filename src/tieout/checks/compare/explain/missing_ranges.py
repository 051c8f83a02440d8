"""Whether the missing or the extra rows are one slice of their side: one value of a column, or all past a point."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tieout.checks.compare.columns import ComparedColumn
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
from tieout.sql.expressions import Select

_MOST_COLUMNS = 200
_MOST_PATTERNS = 2
_HEAD = 10_000
_BY_CHANCE = 0.001  # one value is reported if rows drawn at random would share it more rarely than this
_NEARLY_ALL = 0.9  # a range is, if it lost this share of its rows


@dataclass(frozen=True)
class _Slice:
    column: ComparedColumn
    operator: Operator
    shown: str | None
    condition: str  # on the whole side, where it lives


def missing_ranges(found: Differences, side: Side, kind: str, masked: Collection[int]) -> Iterator[Pattern]:
    lost = found.missing if kind == "missing" else found.extra
    total = lost + found.matched + found.changed
    if not 1 < lost < total:
        return
    slices = list(_possible_slices(found, side, kind, masked))
    # Most ranges are refuted by the first rows of the side, which spares a scan of their columns.
    head = _sizes(side.whole, slices, 2 * lost + _HEAD)
    slices = [c for c, size in zip(slices, head, strict=True) if c.operator == "=" or _NEARLY_ALL * size <= lost]
    sized = sorted(zip(_sizes(side.whole, slices), slices, strict=True), key=lambda each: each[0])
    notable = [(size, each) for size, each in sized if _stands_out(each, lost, size, total)]
    # Of equally close fits, a column of dates says more than the key does.
    notable.sort(key=lambda each: (each[0], each[1].column.pair.is_key))
    for size, each in notable[:_MOST_PATTERNS]:
        yield _pattern(each, kind, lost, size)


def _stands_out(each: _Slice, lost: int, size: int, total: int) -> bool:
    if size < lost:  # the side holds values that were not read as the lost rows' were
        return False
    if each.operator != "=":
        return _NEARLY_ALL * size <= lost
    return size == lost or (size / total) ** (lost - 1) < _BY_CHANCE


def _possible_slices(found: Differences, side: Side, kind: str, masked: Collection[int]) -> Iterator[_Slice]:
    number = "st".index(side.prefix)
    columns = [column for column in found.columns if column.index not in masked and _read_as(column, side)][
        :_MOST_COLUMNS
    ]
    figures = []
    for column in columns:
        stored, wanted = column.stored[number], _read_as(column, side)
        assert wanted
        raw = f"{side.prefix}{column.index}"
        reading = safe_cast(DUCKDB, side.portable(column.index, wanted), stored, wanted)
        value = f"TRY_CAST({reading.guarded} AS BIGINT)" if reading.type.as_text else reading.guarded
        ends = (DUCKDB.to_text(f"{end}({value})", reading.type) + "::VARCHAR" for end in ("min", "max"))
        figures += [*ends, f"count({value}) = count(*)", f"count({raw}) = 0"]
    answers = found.engine.execute(f"SELECT {', '.join(figures)} FROM {found.rows(kind)}")[0] if figures else ()
    for position, column in enumerate(columns):
        least, most, all_read, all_null = answers[4 * position : 4 * position + 4]
        if all_null:
            yield _Slice(column, "=", None, f"{side.value(column.index)} IS NULL")
        elif all_read:
            yield from _bounded(column, side, least, most, len(found.keys))


def _read_as(column: ComparedColumn, side: Side) -> Kind | None:
    """The type in which to look for a range. Text takes its partner's type, unless it holds codes."""
    own, other = side.type(column.index).kind, column.stored[1 - "st".index(side.prefix)].kind
    kind = other if own is Kind.TEXT and not column.pair.codes and column.family is not Family.TEXT else own
    return kind if kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN, *MOMENTS) else None


def _bounded(column: ComparedColumn, side: Side, least: str, most: str, key_columns: int) -> Iterator[_Slice]:
    wanted = _read_as(column, side)
    assert wanted
    reading = side.dataset.cast(side.whole, side.names[column.index], wanted)
    is_dated = wanted in MOMENTS or (wanted is Kind.TEXT and re.match(DATE, least) and re.match(DATE, most))
    bounds: dict[Operator, str] = {"=": least} if least == most and wanted not in (Kind.TIMESTAMP, Kind.INSTANT) else {}
    if is_dated or (wanted is Kind.INTEGER and column.pair.is_key and key_columns == 1):
        bounds |= {">=": least, "<=": most}
    for operator, printed in bounds.items():
        shown = display_text(printed, reading.type)
        assert shown is not None
        try:
            operand = _operand(shown, wanted, side)
        except ValueError:  # infinity, or a year that Python lacks
            continue
        condition = compare(reading, operator, operand, side.dataset.zone)
        yield _Slice(column, operator, shown, side.whole.dialect.if_else(reading.fits, condition))


def _operand(shown: str, kind: Kind, side: Side) -> Operand:
    if kind in MOMENTS:
        return instant(parse_moment(shown), side.dataset.zone)
    return Decimal(shown) if kind is Kind.INTEGER else shown == "true" if kind is Kind.BOOLEAN else shown


def _sizes(whole: Relation, slices: Sequence[_Slice], limit: int | None = None) -> Sequence[int]:
    if not slices:
        return []
    dialect = whole.dialect
    counts = [dialect.count_where(each.condition) for each in slices]
    rows = dialect.select(Select(["*"], f"{whole.sql} w", limit=limit))
    with whole.engine.log.purpose(Purpose.DETAIL):  # it holds values from the data
        return whole.engine.rows(dialect.select(Select(counts, f"({rows}) t")))[0]


def _pattern(each: _Slice, kind: str, lost: int, size: int) -> Pattern:
    name, shown = each.column.pair.name, quoted(each.shown)
    counted = f"{'both' if lost == 2 else f'all {lost:,}'} {kind} rows"
    if each.operator == "=":
        pattern, text = "one_value", f"{counted} have {private(f'{name} {shown}', f'the same {name}')}"
    else:
        pattern, edge = ("after", "from {} on") if each.operator == ">=" else ("before", "up to {}")
        text = f"{counted} have {name} {edge.format(private(shown, 'one point'))}"
    whole = "source" if kind == "missing" else "target"
    share = f"every such row of the {whole}" if size == lost else f"of {size:,} such rows in the {whole}"
    return Pattern(pattern=pattern, rows=lost, text=f"{text} ({share})")
