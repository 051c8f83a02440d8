"""Gives every changed cell one cause. A sample tells what the column's habits are; then all cells are counted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tieout.checks.compare.columns import Form
from tieout.checks.compare.explain import cause_rules
from tieout.checks.compare.explain.cause_rules import Habits, Symptom
from tieout.checks.compare.match import Differences
from tieout.core.types import Kind
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.operand import Family
from tieout.sql.display import display_text

_SAMPLE = 2000
_MANY = 100_000  # among more changed cells, a swap is looked for only if the sample shows it
_MOST_CODES = 50
_LONGEST_CODE = 40
_NEIGHBOURS = 24  # changed columns that are tried as the other half of a swap


@dataclass(frozen=True)
class Finding:
    cause: str
    particular: str
    rows: int
    example: tuple[str | None, str | None]


def find_causes(found: Differences, form: Form) -> list[Finding]:
    """Most rows first. For `columns_swapped`, the particular is the other form's index."""
    swapped = _swapped_with(found, form)
    certain = [Symptom("columns_swapped", "partner IS NOT NULL", "partner"), *cause_rules.certain(form)]
    sample = _sample(found, form, _cells(form, swapped, _some_rows(found, form)), certain)
    habits = _habits(form, sample, found.changed_cells[form.index] == found.matched + found.changed)
    rivals = cause_rules.rivals(form, habits)

    def explains(index: int) -> int:
        return sum(bool(cell["fits"][index]) or _is_usual(rivals[index], cell, habits) for cell in sample)

    # Where a cell shows several, the one that explains most of its column is taken.
    ranked = [rivals[index] for index in sorted(range(len(rivals)), key=explains, reverse=True)]
    cells = _cells(form, swapped, _rows(found, form), distinct=True)
    return _count(found, form, cells, [*certain, *ranked, *cause_rules.last_resort(form, habits)])


def _rows(found: Differences, form: Form) -> str:
    return f"FROM {found.rows('changed')} WHERE d{form.index}"


def _some_rows(found: Differences, form: Form) -> str:
    """Always the same ones."""
    return f"{_rows(found, form)} ORDER BY hash({', '.join(key.column(0) for key in found.keys)}) LIMIT {_SAMPLE}"


def _swapped_with(found: Differences, form: Form) -> str:
    """SQL for the index of the form that a cell changed places with, as text."""
    others = [other for other in found.forms if found.changed_cells[other.index] and other is not form]
    others.sort(key=lambda other: (not other.pair.masked, abs(other.index - form.index)))
    swaps = {
        other.index: f"d{other.index} AND {_crossed(form, other)} AND {_crossed(other, form)}"
        for other in others[:_NEIGHBOURS]
        if other.family is form.family or Family.TEXT in (other.family, form.family)
    }
    if swaps and found.changed_cells[form.index] > _MANY:
        tests = ", ".join(f"bool_or({swap})" for swap in swaps.values())
        (answers,) = found.engine.execute(f"SELECT {tests} FROM ({_some_rows(found, form)})")
        seen = dict(zip(swaps, answers, strict=True))
        swaps = {n: swap for n, swap in swaps.items() if seen[n] or form.pair.masked or found.forms[n].pair.masked}
    branches = " ".join(f"WHEN {swap} THEN '{index}'" for index, swap in swaps.items())
    return f"CASE {branches} END" if swaps else "NULL::VARCHAR"


def _crossed(first: Form, second: Form) -> str:
    if first.type == second.type:
        return f"{first.column(0)} IS NOT DISTINCT FROM {second.column(1)}"
    same = f"{cause_rules.text_of(first, 0)} IS NOT DISTINCT FROM {cause_rules.text_of(second, 1)}"
    if first.family is not second.family or first.family is not Family.NUMBER:
        return same
    # Far cheaper than spelling both out, and seldom true.
    x, y = (f"TRY_CAST({column} AS FLOAT)" for column in (first.column(0), second.column(1)))
    return f"CASE WHEN abs({x} - {y}) > 1e-3 * abs({x}) THEN false ELSE {same} END"


def _cells(form: Form, swapped: str, rows: str, *, distinct: bool = False) -> str:
    """If `distinct`, cells with the same two values are one, with their number of `copies`."""
    held = ", ".join(dict.fromkeys([f"s{form.index}", f"t{form.index}", form.column(0), form.column(1)]))
    cells = f"SELECT {held}, {swapped} AS partner"
    cells += f", count(*) AS copies FROM ({rows}) GROUP BY ALL" if distinct else f" FROM ({rows})"
    columns = ", ".join(f"{sql} AS {name}" for name, sql in cause_rules.cell_columns(form).items())
    return f"(SELECT *, {columns} FROM ({cells}))"


def _sample(found: Differences, form: Form, cells: str, certain: Sequence[Symptom]) -> list[dict[str, Any]]:
    """Those of some cells that no certain symptom explains."""
    if form.pair.codes:
        return []
    columns = cause_rules.cell_columns(form)
    wanted = {
        "a": f"left(a, {_LONGEST_CODE + 1})",
        "b": f"left(b, {_LONGEST_CODE + 1})",
        "ratio": cause_rules.RATIO if "x" in columns else "NULL",
        "shift": cause_rules.SHIFT if "p" in columns else "NULL",
        "unit": cause_rules.cut_unit() if "p" in columns else "NULL",
        "fits": f"[{', '.join(symptom.condition for symptom in cause_rules.rivals(form, Habits()))}]",
    }
    explained = " ".join(f"WHEN {symptom.condition} THEN false" for symptom in certain)
    select = f"SELECT {', '.join(wanted.values())} FROM {cells} WHERE CASE {explained} ELSE true END"
    return [dict(zip(wanted, cell, strict=True)) for cell in found.engine.execute(select)]


def _is_usual(symptom: Symptom, cell: dict[str, Any], habits: Habits) -> bool:
    if symptom.cause == "scaled":
        return habits.ratio is not None and cell["ratio"] == habits.ratio
    return symptom.cause == "time_shifted" and habits.shift is not None and cell["shift"] == habits.shift


def _habits(form: Form, sample: list[dict[str, Any]], in_all_rows: bool) -> Habits:
    def usual(name: str, at_least: int, *trivial: object) -> Any:
        """What at least half of the cells share, from several source values."""
        for value, count in Counter(cell[name] for cell in sample).most_common(1):
            sources = {cell["a"] for cell in sample if cell[name] == value}
            if 2 * count >= len(sample) and len(sources) >= at_least and value not in (None, *trivial):
                return value
        return None

    ratio = usual("ratio", 3, "0", "-0", "1", "nan", "-nan", "inf", "-inf")
    unexplained = [cell for cell in sample if not any(cell["fits"])]
    return Habits(ratio, usual("shift", 2, 0), _codes(form, unexplained, in_all_rows), usual("unit", 1))


def _codes(form: Form, cells: list[dict[str, Any]], in_all_rows: bool) -> dict[str, str] | None:
    """A few source values, each of which keeps turning into the same other one."""
    if not all(type.kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN) for type in form.stored):
        return None
    seen = Counter((cell["a"], cell["b"]) for cell in cells if max(len(cell["a"]), len(cell["b"])) <= _LONGEST_CODE)
    codes = {source: target for (source, target), _ in sorted(seen.items(), key=lambda item: (item[1], item[0]))}
    explained = sum(seen[code] for code in codes.items())
    # A code that is seen once could be a typing error, unless it is short and no row escaped.
    are_short = form.type == "VARCHAR" and len(codes) > 1 and max(map(len, codes)) <= 2
    proven = explained >= 1.5 * len(codes) or (are_short and in_all_rows)
    return codes if proven and len(codes) <= _MOST_CODES and explained >= 0.8 * len(cells) else None


def _count(found: Differences, form: Form, cells: str, tried: Sequence[Symptom]) -> list[Finding]:
    first = " ".join(f"WHEN {symptom.condition} THEN {n}" for n, symptom in enumerate(tried))
    particular = " ".join(f"WHEN {n} THEN {symptom.particular}" for n, symptom in enumerate(tried))
    source, target = (DUCKDB.to_text(f"example.{name}", type) for name, type in zip("st", form.stored, strict=True))
    groups = found.engine.execute(
        f"SELECT symptom, particular, cells, {source}, {target} FROM ("
        f"SELECT symptom, CASE symptom {particular} END AS particular, sum(copies) AS cells,"
        f" max({{'s': s{form.index}, 't': t{form.index}}}) AS example"
        f" FROM (SELECT *, CASE {first} END AS symptom FROM {cells}) GROUP BY ALL"
        ") ORDER BY cells DESC, symptom, particular"
    )
    return [
        Finding(
            tried[n].cause,
            particular,
            count,
            (display_text(before, form.stored[0]), display_text(after, form.stored[1])),
        )
        for n, particular, count, before, after in groups
    ]
