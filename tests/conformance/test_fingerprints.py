"""Equal fingerprints imply equal values: a server sets aside no row that DuckDB would call different."""

import itertools
import shutil

import pyarrow as pa
import pytest
from conformance.cases import array
from conformance.harnesses import ENGINES, param
from conformance.test_equality import cases_that_stay_in, ids_in

SERVERS = [param(engine) for engine in ENGINES if engine.pushdown and engine.server]


def assert_as_in_duckdb(trial, engine, columns):
    """`columns` has, for each column, its two types, its settings and its pairs of values. Each pair gets a row."""
    cells = [(name, pair) for name, (_, _, pairs) in columns.items() for pair in pairs]

    def table(side):
        values = {
            name: array([pair[side] if own == name else None for own, pair in cells], types[side])
            for name, (types, _, _) in columns.items()
        }
        return pa.table({"id": pa.array(range(len(cells)), pa.int32()), **values})

    def different(target):
        settings = {name: settings for name, (_, settings, _) in columns.items() if settings}
        compare = {"kind": "compare", "source": "a", "target": target, "columns": settings}
        check = trial.run({"c": compare}, rows=trial.folder / "rows")["c"]
        assert (check["status"], check["notes"]) == ("fail", []), check["message"]
        ids = ids_in(trial.folder / "rows" / "c.missing.csv")
        shutil.rmtree(trial.folder / "rows")
        return ids

    trial.store(engine, a=table(0), b=table(1))
    trial.store(engine, elsewhere=table(1))
    assert [cells[id] for id in sorted(different("b") ^ different("elsewhere"))] == []


@pytest.mark.parametrize("engine", SERVERS)
def test_each_value_of_a_type_opposite_each_other(trial, engine):
    def crossed(case):
        sides = zip(*case.equal, *case.different, (None, None), strict=True)
        return list(itertools.product(*({repr(value): value for value in side}.values() for side in sides)))

    cases = cases_that_stay_in(engine)
    settings = {case.column: {"normalize": case.normalize} for case in cases if case.normalize}
    assert_as_in_duckdb(trial, engine, {c.column: (c.types, settings.get(c.column), crossed(c)) for c in cases})


@pytest.mark.parametrize("engine", SERVERS)
def test_every_letter_and_code(trial, engine):
    letters = [chr(point) for point in range(0x20000) if chr(point).lower() != chr(point).upper()]
    cased = [(letter, other) for letter in letters for other in {letter.lower(), letter.upper()} - {letter}]
    words = [None, "", " ", "a", "A", " a", "a ", "\ta", "b", "1", "01", "ΑΣ", "ας", "ασ"]
    texts, crossed = (pa.string(), pa.string()), list(itertools.product(words, repeat=2))
    columns = {
        "letter": (texts, {"normalize": ["case"]}, cased),
        "word": (texts, {"normalize": ["case", "trim", "empty_is_null"]}, crossed),
        "code": (texts, {"map": {"a": "b", "1": None}}, crossed),
        "blank": (texts, {"map": {"": "b", "A": "1"}, "normalize": ["case", "trim", "empty_is_null"]}, crossed),
        "grade": (
            (pa.string(), pa.int32()),
            {"map": {"a": "01", "b": 2}},
            list(itertools.product(words, [None, 1, 2])),
        ),
    }
    assert_as_in_duckdb(trial, engine, columns)
