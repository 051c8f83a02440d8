"""Gives every changed cell one cause. A sample shows the column's trends, and then all cells are counted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from tieout.checks.compare.columns import ComparedColumn
from tieout.checks.compare.explain import cause_rules
from tieout.checks.compare.explain.cause_rules import CauseRule, ColumnTrends
from tieout.checks.compare.match import Differences
from tieout.core.types import Kind
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.operand import Family
from tieout.sql.display import display_text

_SAMPLE = 2000
_EXAMPLES = 3  # of each cause
_MANY = 100_000  # among more changed cells, a swap is looked for only if the sample shows it
_MOST_CODES = 50
_LONGEST_CODE = 40
_MOST_SWAP_PARTNERS = 24  # changed columns that are tried as the other half of a swap


@dataclass(frozen=True)
class Cell:
    row: int  # by `row_id`
    source: str | None
    target: str | None


@dataclass(frozen=True)
class CauseCount:
    cause: str
    detail: str
    rows: int
    cells: Sequence[Cell]  # a few, each with other values


def row_id(found: Differences) -> str:
    """SQL for a number that tells the changed rows apart."""
    return f"hash({', '.join(key.ref(0) for key in found.keys)})"


def by_cause(counts: Sequence[CauseCount]) -> dict[str, list[CauseCount]]:
    groups: dict[str, list[CauseCount]] = {}
    for count in counts:
        groups.setdefault(count.cause, []).append(count)
    return groups


def examples_of(counts: Sequence[CauseCount]) -> list[Cell]:
    """A few cells of one cause, from each of its details in turn."""
    turns = zip_longest(*(count.cells for count in counts[:_EXAMPLES]))
    return [cell for cells in turns for cell in cells if cell][:_EXAMPLES]


def find_causes(found: Differences, column: ComparedColumn) -> list[CauseCount]:
    """The causes of a column's changes, most rows first. For `columns_swapped`, the detail is an index."""
    swapped = _swapped_with(found, column)
    certain = [CauseRule("columns_swapped", "partner IS NOT NULL", "partner"), *cause_rules.certain_rules(column)]
    named = cause_rules.cell_columns(column) | cause_rules.unused_columns(found.engine, column, _rows(found, column))
    sample = _sample(found, column, _cells(column, named, swapped, _some_rows(found, column)), certain)
    trends = _trends(column, sample, found.changed_cells[column.index] == found.matched + found.changed)
    ambiguous_rules = cause_rules.ambiguous_rules(column, trends)

    def explains(index: int) -> int:
        return sum(bool(cell["fits"][index]) or _is_usual(ambiguous_rules[index], cell, trends) for cell in sample)

    # Where a cell shows several, the one that explains most of its column is taken.
    ranked = [ambiguous_rules[index] for index in sorted(range(len(ambiguous_rules)), key=explains, reverse=True)]
    cells = _cells(column, named, swapped, _rows(found, column), distinct=row_id(found))
    return _count_causes(found, column, cells, [*certain, *ranked, *cause_rules.fallback_rules(column, trends)])


def _rows(found: Differences, column: ComparedColumn) -> str:
    return f"FROM {found.rows('changed')} WHERE d{column.index}"


def _some_rows(found: Differences, column: ComparedColumn) -> str:
    """A sample of a column's changed rows, which is the same in every run."""
    return f"{_rows(found, column)} ORDER BY {row_id(found)} LIMIT {_SAMPLE}"


def _swapped_with(found: Differences, column: ComparedColumn) -> str:
    """SQL for the index of the column that a cell changed places with, as text."""
    others = [other for other in found.columns if found.changed_cells[other.index] and other is not column]
    others.sort(key=lambda other: (not other.pair.masked, abs(other.index - column.index)))
    swaps = {
        other.index: f"d{other.index} AND {_crossed(column, other)} AND {_crossed(other, column)}"
        for other in others[:_MOST_SWAP_PARTNERS]
        if other.family is column.family or Family.TEXT in (other.family, column.family)
    }
    if swaps and found.changed_cells[column.index] > _MANY:
        tests = ", ".join(f"bool_or({swap})" for swap in swaps.values())
        (answers,) = found.engine.execute(f"SELECT {tests} FROM ({_some_rows(found, column)})")
        seen = dict(zip(swaps, answers, strict=True))
        swaps = {n: swap for n, swap in swaps.items() if seen[n] or column.pair.masked or found.columns[n].pair.masked}
    branches = " ".join(f"WHEN {swap} THEN '{index}'" for index, swap in swaps.items())
    return f"CASE {branches} END" if swaps else "NULL::VARCHAR"


def _crossed(first: ComparedColumn, second: ComparedColumn) -> str:
    if first.type == second.type:
        return f"{first.ref(0)} IS NOT DISTINCT FROM {second.ref(1)}"
    same = f"{cause_rules.text_of(first, 0)} IS NOT DISTINCT FROM {cause_rules.text_of(second, 1)}"
    if first.family is not second.family or first.family is not Family.NUMBER:
        return same
    # Far cheaper than canonical text, and seldom true.
    x, y = (f"TRY_CAST({value} AS FLOAT)" for value in (first.ref(0), second.ref(1)))
    return f"CASE WHEN abs({x} - {y}) > 1e-3 * abs({x}) THEN false ELSE {same} END"


def _cells(
    column: ComparedColumn, named: Mapping[str, str], swapped: str, rows: str, *, distinct: str | None = None
) -> str:
    """Given the rows' ids as `distinct`, cells with the same two values are one, with one `id` and their `copies`."""
    held = ", ".join(dict.fromkeys([f"s{column.index}", f"t{column.index}", column.ref(0), column.ref(1)]))
    cells = f"SELECT {held}, {swapped} AS partner"
    cells += (
        f", count(*) AS copies, min({distinct}) AS id FROM ({rows}) GROUP BY ALL" if distinct else f" FROM ({rows})"
    )
    values = ", ".join(f"{sql} AS {name}" for name, sql in named.items())
    return f"(SELECT *, {values} FROM ({cells}))"


def _sample(
    found: Differences, column: ComparedColumn, cells: str, certain: Sequence[CauseRule]
) -> list[dict[str, Any]]:
    """The sampled cells that no certain rule explains."""
    if column.pair.codes or found.changed_cells[column.index] == 1:  # one cell shows no trend
        return []
    named = cause_rules.cell_columns(column)
    wanted = {
        "a": f"left(a, {_LONGEST_CODE + 1})",
        "b": f"left(b, {_LONGEST_CODE + 1})",
        "ratio": cause_rules.RATIO if "x" in named else "NULL",
        "shift": cause_rules.SHIFT if "p" in named else "NULL",
        "unit": cause_rules.cut_unit() if "p" in named else "NULL",
        "fits": f"[{', '.join(rule.condition for rule in cause_rules.ambiguous_rules(column, ColumnTrends()))}]",
    }
    explained = " ".join(f"WHEN {rule.condition} THEN false" for rule in certain)
    select = f"SELECT {', '.join(wanted.values())} FROM {cells} WHERE CASE {explained} ELSE true END"
    return [dict(zip(wanted, cell, strict=True)) for cell in found.engine.execute(select)]


def _is_usual(rule: CauseRule, cell: dict[str, Any], trends: ColumnTrends) -> bool:
    if rule.cause == "scaled":
        return trends.ratio is not None and cell["ratio"] == trends.ratio
    return rule.cause == "time_shifted" and trends.shift is not None and cell["shift"] == trends.shift


def _trends(column: ComparedColumn, sample: list[dict[str, Any]], in_all_rows: bool) -> ColumnTrends:
    def usual(name: str, at_least: int, *trivial: object) -> Any:
        """What at least half of the cells share, from several source values."""
        for value, count in Counter(cell[name] for cell in sample).most_common(1):
            sources = {cell["a"] for cell in sample if cell[name] == value}
            if 2 * count >= len(sample) and len(sources) >= at_least and value not in (None, *trivial):
                return value
        return None

    ratio = usual("ratio", 3, "0", "-0", "1", "nan", "-nan", "inf", "-inf")
    unexplained = [cell for cell in sample if not any(cell["fits"])]
    return ColumnTrends(ratio, usual("shift", 2, 0), _codes(column, unexplained, in_all_rows), usual("unit", 1))


def _codes(column: ComparedColumn, cells: list[dict[str, Any]], in_all_rows: bool) -> dict[str, str] | None:
    """The code mapping that the sample shows: a few source values that each always become one target value."""
    if not all(type.kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN) for type in column.stored):
        return None
    seen = Counter((cell["a"], cell["b"]) for cell in cells if max(len(cell["a"]), len(cell["b"])) <= _LONGEST_CODE)
    codes = {source: target for (source, target), _ in sorted(seen.items(), key=lambda item: (item[1], item[0]))}
    explained = sum(seen[code] for code in codes.items())
    # A code that is seen once could be a typing error, unless it is short and no row escaped.
    are_short = column.type == "VARCHAR" and len(codes) > 1 and max(map(len, codes)) <= 2
    proven = explained >= 1.5 * len(codes) or (are_short and in_all_rows)
    return codes if proven and len(codes) <= _MOST_CODES and explained >= 0.8 * len(cells) else None


def _count_causes(
    found: Differences, column: ComparedColumn, cells: str, tried: Sequence[CauseRule]
) -> list[CauseCount]:
    first = " ".join(f"WHEN {rule.condition} THEN {n}" for n, rule in enumerate(tried))
    detail = " ".join(f"WHEN {n} THEN {rule.detail}" for n, rule in enumerate(tried))
    printed = ", ".join(DUCKDB.to_text(f"cell.{name}", type) for name, type in zip("st", column.stored, strict=True))
    # The keys of its greatest values would tell something about a masked column.
    first_field = "'order': id, " if column.pair.masked else ""
    groups = found.engine.execute(
        f"SELECT rule, detail, cells, list_transform(examples, lambda cell: (cell.id, {printed})) FROM ("
        f"SELECT rule, CASE rule {detail} END AS detail, sum(copies) AS cells,"
        f" max({{{first_field}'s': s{column.index}, 't': t{column.index}, 'id': id}}, {_EXAMPLES}) AS examples"
        f" FROM (SELECT *, CASE {first} END AS rule FROM {cells}) GROUP BY ALL"
        ") ORDER BY cells DESC, rule, detail"
    )
    source, target = column.stored
    return [
        CauseCount(
            tried[n].cause,
            detail,
            count,
            [Cell(row, display_text(before, source), display_text(after, target)) for row, before, after in examples],
        )
        for n, detail, count, examples in groups
    ]
