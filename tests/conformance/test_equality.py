"""Every type on every pair of engines. However a compare is run, its answers are those in `cases`."""

import csv
from dataclasses import dataclass

import pyarrow as pa
import pytest
from conformance.cases import CASES, NO_FINGERPRINT, ZONE, Case, array
from conformance.harnesses import DUCKDB, ENGINES, PAIRS, param


@dataclass(frozen=True)
class Row:
    """One pair of values. All other cells of its row are NULL, so that no other difference can hide it."""

    case: Case
    values: tuple
    is_equal: bool

    def __str__(self):
        return f"{self.case.name}: {self.values[0]!r} {'=' if self.is_equal else '≠'} {self.values[1]!r}"


def rows_of(cases, blank_is_null=False):
    def is_blank(case, value):
        """Opposite a text file, NULL equals empty text."""
        return (value.strip() if value and "trim" in case.normalize else value) in (None, "")

    return [Row(case, pair, True) for case in cases for pair in case.equal] + [
        Row(case, pair, blank_is_null and all(is_blank(case, value) for value in pair))
        for case in cases
        for pair in case.different
    ]


def tables(cases, rows):
    """The source and the target, with a column for each case.

    Twice as many rows follow that are NULL throughout: where most rows are alike, checksums set rows aside.
    """

    def column(case, side):
        values = [row.values[side] if row.case is case else None for row in rows]
        return array(values + [None] * 2 * len(rows), case.types[side])

    ids = pa.array(range(3 * len(rows)), pa.int32())
    return [pa.table({"id": ids, **{case.column: column(case, side) for case in cases}}) for side in (0, 1)]


def ids_in(path):
    if not path.exists():
        return set()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {int(row.get("id") or row["ID"]) for row in csv.DictReader(file)}


def assert_finds_the_different_rows(trial, cases, rows, key=()):
    columns = {case.column: {"normalize": case.normalize} for case in cases if case.normalize}
    compare = {"kind": "compare", "source": "a", "target": "b", "key": key, "columns": columns}
    check = trial.run({"c": compare}, ZONE, rows=trial.folder / "rows")["c"]
    assert check["status"] != "error", check["message"]
    different = {id for id, row in enumerate(rows) if not row.is_equal}
    kinds = ["changed"] if key == ["id"] else ["missing", "extra"]
    for kind in kinds:
        wrong = ids_in(trial.folder / "rows" / f"c.{kind}.csv") ^ different
        assert not wrong, "it should have found:\n" + "\n".join(str(rows[id]) for id in sorted(wrong))
    counts = {kind: len(different) * (kind in kinds) for kind in ("changed", "missing", "extra")}
    counts["matched"] = 3 * len(rows) - len(different)
    assert {figure: check[figure] for figure in counts} == counts
    return check


def cases_for(first, second):
    """Each case that the engines can hold, either way round.

    Text opposite a typed column takes longest to plan, and text is the same from any database. So here it comes from
    the text file, or from a second connection to one server.
    """
    wants_text = first.blank_is_null or second.blank_is_null or (first is second and first.server)
    turned = [case if case.suits(first, second) else case.reversed() for case in CASES]
    return [case for case in turned if case.suits(first, second) and (wants_text or not case.reads_text)]


def cases_that_stay_in(engine):
    """With one column that a server has no fingerprint for, the whole compare would leave it."""
    suited = [case for case in CASES if case.suits(engine, engine)]
    return [case for case in suited if not engine.server or case.name not in NO_FINGERPRINT]


EACH_PAIR_ONCE = [(a, b) for a, b in PAIRS if a.slow or ENGINES.index(a) <= ENGINES.index(b)]
TWO_PLACES = [param(a, b, cases_for(a, b), id=f"{a.name}-{b.name}") for a, b in EACH_PAIR_ONCE]
ONE_CONNECTION = [param(engine, cases_that_stay_in(engine), id=engine.name) for engine in ENGINES if engine.pushdown]


@pytest.mark.parametrize(("first", "second", "cases"), TWO_PLACES)
def test_two_places(trial, first, second, cases):
    rows = rows_of(cases, first.blank_is_null or second.blank_is_null)
    source, target = tables(cases, rows)
    trial.store(first, a=source)
    trial.store(second, b=target)
    assert_finds_the_different_rows(trial, cases, rows)


@pytest.mark.parametrize(("engine", "cases"), ONE_CONNECTION)
def test_one_connection(trial, engine, cases):
    rows = rows_of(cases)
    source, target = tables(cases, rows)
    trial.store(engine, a=source, b=target)
    # With `id` as the key, each column's causes are worked out. That takes seconds, and is DuckDB's work on any engine.
    keys = [["id", *(case.column for case in cases)]] if engine is DUCKDB else [[]] if engine.slow else [[], ["id"]]
    for key in keys:
        assert not assert_finds_the_different_rows(trial, cases, rows, key)["notes"]
