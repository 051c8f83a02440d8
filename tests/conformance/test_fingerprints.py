"""Equal fingerprints imply equal values: a server sets aside no row that DuckDB would call different."""

import itertools
import shutil

import pyarrow as pa
import pytest
from conformance.cases import array
from conformance.harnesses import ENGINES, param
from conformance.test_equality import cases_that_stay_in, ids_in

SERVERS = [param(engine) for engine in ENGINES if engine.pushdown and engine.server]


def assert_spares_no_difference(trial, store, columns, zone="UTC"):
    """`columns` has, for each column, its two types, its settings and its pairs of values. Each pair gets a row."""
    cells = [(name, pair) for name, (_, _, pairs) in columns.items() for pair in pairs]

    def table(side):
        values = {
            name: array([pair[side] if own == name else None for own, pair in cells], types[side])
            for name, (types, _, _) in columns.items()
        }
        return pa.table({"id": pa.array(range(len(cells)), pa.int32()), **values})

    def different(strategy):
        settings = {name: settings for name, (_, settings, _) in columns.items() if settings}
        compare = {"kind": "compare", "source": "a", "target": "b", "columns": settings, "strategy": strategy}
        check = trial.run({"c": compare}, zone, rows=trial.folder / "rows")["c"]
        assert (check["status"], check["strategy"]) == ("fail", strategy), (check["message"], check["notes"])
        ids = ids_in(trial.folder / "rows" / "c.missing.csv")
        shutil.rmtree(trial.folder / "rows")
        return ids

    store(table(0), table(1))
    assert [cells[id] for id in sorted(different("checksum") ^ different("stream"))] == []


def assert_as_in_duckdb(trial, engine, columns):
    assert_spares_no_difference(trial, lambda source, target: trial.store(engine, a=source, b=target), columns)


def crossed(case):
    sides = zip(*case.equal, *case.different, (None, None), strict=True)
    return list(itertools.product(*({repr(value): value for value in side}.values() for side in sides)))


@pytest.mark.parametrize("engine", SERVERS)
def test_each_value_of_a_type_opposite_each_other(trial, engine):
    cases = cases_that_stay_in(engine)
    settings = {case.column: {"normalize": case.normalize} for case in cases if case.normalize}
    assert_as_in_duckdb(trial, engine, {c.column: (c.types, settings.get(c.column), crossed(c)) for c in cases})


def letters_and_codes():
    letters = [chr(point) for point in range(0x20000) if chr(point).lower() != chr(point).upper()]
    cased = [(letter, other) for letter in letters for other in {letter.lower(), letter.upper()} - {letter}]
    words = [None, "", " ", "a", "A", " a", "a ", "\ta", "b", "1", "01", "ΑΣ", "ας", "ασ"]
    texts, crossed = (pa.string(), pa.string()), list(itertools.product(words, repeat=2))
    return {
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


@pytest.mark.parametrize("engine", SERVERS)
def test_every_letter_and_code(trial, engine):
    assert_as_in_duckdb(trial, engine, letters_and_codes())
