"""Random tables with planted faults, on every pair of engines, against a count done in plain Python."""

import random
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conformance.harnesses import DUCKDB, ENGINES, PAIRS, param, seeded

WORDS = ["a", "A", "a ", " a", "á", "", "NULL", "it's", 'a,"b"', "x\ny", "臺北", "007", "7", "\\N", "😀", None]
AMOUNTS = ["0", "0.01", "-0.01", "10.50", "1234567.89"]
NOON = datetime(2024, 2, 29, 12)
# For each column: the values that it draws from, and its type in the source and in the target.
COLUMNS = {
    "k1": ([*range(-3, 12), None], pa.int32(), pa.decimal128(11, 1)),
    "k2": (["a", "A", "a ", "b", None], pa.string(), pa.string()),
    "n": ([0, 1, -1, 2**53, 2**53 + 1, None], pa.int64(), pa.int64()),
    "d": ([*map(Decimal, AMOUNTS), None], pa.decimal128(12, 2), pa.decimal128(20, 5)),
    "f": ([0.1, 0.30000000000000004, 0.3, -2.5, 1e21, 1e-7, None], pa.float64(), pa.float64()),
    "w": (WORDS, pa.string(), pa.string()),
    "day": ([date(1999, 12, 31), date(2024, 2, 29), date(9999, 12, 31), None], pa.date32(), pa.timestamp("us")),
    "seen": ([NOON, NOON + timedelta(microseconds=1), NOON + timedelta(hours=8), None], *[pa.timestamp("us")] * 2),
}
CHECKS = {
    "keyed": {"kind": "compare", "source": "a", "target": "b", "key": ["k1", "k2"]},
    "whole": {"kind": "compare", "source": "a", "target": "b"},
}


def columns_for(*engines):
    """The columns that these engines can hold. A text file takes them all, as they print."""
    typed = [engine for engine in engines if not engine.blank_is_null]
    return [name for name, (values, type, _) in COLUMNS.items() if all(each.holds(type, values) for each in typed)]


def damaged_copy(rng, names):
    def draw():
        return tuple(rng.choice(COLUMNS[name][0]) for name in names)

    source = [draw() for _ in range(rng.randrange(30, 70))]
    source += rng.choices(source, k=4)
    target = []
    for row in source:
        fault = rng.random()
        if fault < 0.3:
            spoilt, other = rng.sample(range(len(row)), rng.choice((1, 1, 2))), draw()
            row = tuple(other[n] if n in spoilt else value for n, value in enumerate(row))
        target += [row] * (0 if fault > 0.92 else 2 if fault > 0.86 else 1)
    target += [draw() for _ in range(3)]
    rng.shuffle(target)
    return source, target


def oracle(names, source, target, key_width):
    by_key = defaultdict(lambda: (Counter(), Counter()))
    for side, rows in enumerate((source, target)):
        for row in rows:
            by_key[row[:key_width]][side][row] += 1
    counts = dict.fromkeys(("matched", "changed", "missing", "extra", "duplicate_keys"), 0)
    cells = Counter()
    for ours, theirs in by_key.values():
        repeated = ours.total() > 1 or theirs.total() > 1
        counts["duplicate_keys"] += bool(repeated and key_width)
        counts["matched"] += (ours & theirs).total()
        lost, gained = ours - theirs, theirs - ours
        if key_width and not repeated and lost and gained:
            counts["changed"] += 1
            cells.update(name for name, old, new in zip(names, *lost, *gained, strict=True) if old != new)
        else:
            counts["missing"] += lost.total()
            counts["extra"] += gained.total()
    return counts | {"source_rows": len(source), "target_rows": len(target)}, dict(cells)


def table(names, rows, side):
    source = pa.table([pa.array(v, COLUMNS[n][1]) for n, *v in zip(names, *rows, strict=True)], names=names)
    return source.cast(pa.schema({name: COLUMNS[name][1 + side] for name in names}))


def assert_as_oracle(found, names, source, target):
    for name, key_width in (("keyed", 2), ("whole", 0)):
        check = found[name]
        assert check["status"] == "fail", check["message"]
        counts, cells = oracle(names, source, target, key_width)
        assert {figure: check[figure] for figure in counts} == counts
        assert {column: about["changed"] for column, about in check["columns"].items()} == cells
        assert {c: sum(cause["rows"] for cause in about["causes"]) for c, about in check["columns"].items()} == cells


# Each pair of engines once, and each engine both ways round with DuckDB.
TWO_PLACES = [param(a, b) for a, b in PAIRS if b is DUCKDB or ENGINES.index(a) <= ENGINES.index(b)]


@pytest.mark.parametrize(("first", "second"), TWO_PLACES)
def test_two_places(trial, first, second):
    names = columns_for(first, second)
    sides = damaged_copy(random.Random(f"{first.name} {second.name}"), names)
    trial.store(first, a=table(names, sides[0], 0))
    # Text opposite text is exact, so a text file prints the source's types on either side.
    trial.store(second, b=table(names, sides[1], int(not second.blank_is_null)))
    if first.blank_is_null or second.blank_is_null:
        sides = [[tuple(None if value == "" else value for value in row) for row in rows] for rows in sides]
    assert_as_oracle(trial.run(CHECKS), names, *sides)
    if any(engine.server and engine.pushdown and not engine.slow for engine in (first, second)):
        found = trial.run({name: check | {"strategy": "checksum"} for name, check in CHECKS.items()})
        assert [(check["strategy"], check["notes"]) for check in found.values()] == [("checksum", [])] * 2
        assert_as_oracle(found, names, *sides)


@pytest.mark.parametrize(("engine", "seed"), seeded([engine for engine in ENGINES if engine.is_database], 2))
def test_one_connection(trial, engine, seed):
    names = columns_for(engine)
    source, target = damaged_copy(random.Random(f"{engine.name} {seed}"), names)
    trial.store(engine, a=table(names, source, 0), b=table(names, target, 1))
    assert_as_oracle(trial.run(CHECKS), names, source, target)


def large_tables():
    """400,000 rows, with so many differences that one round of checksums leaves a large part of them."""
    numbers = pa.arange(0, 400_000)
    ids = pa.concat_arrays([numbers[:399_990], numbers[:10]])
    source = pa.table({"id": ids, "v": pc.multiply(numbers, 7)})
    changed = pa.array([id % 50 == 20 for id in ids.to_pylist()]).cast(pa.int64())
    target = pa.table({"id": ids, "v": pc.add(source["v"], changed)}).filter(
        [id % 1000 != 511 for id in ids.to_pylist()]
    )
    return source, pa.concat_tables([target, pa.table({"id": [70, -1], "v": [490, 0]})])


@pytest.mark.parametrize("engine", [param(engine) for engine in ENGINES if engine.pushdown and not engine.slow])
def test_large_tables_on_one_connection_or_two(trial, engine):
    source, target = large_tables()
    trial.store(engine, a=source, b=target)
    trial.store(DUCKDB, elsewhere=target)
    checks = {
        f"{name}_{target}": {"kind": "compare", "source": "a", "target": target, **key}
        for name, key in {"keyed": {"key": "id"}, "whole": {}}.items()
        for target in ("b", "elsewhere")
    }
    # Keys 0 to 9 are there twice on both sides. Key 70 is in the target twice, and so is not one of the changed.
    keyed = {"changed": 7999, "missing": 400, "extra": 2, "duplicate_keys": 11, "matched": 400_000 - 7999 - 400}
    whole = keyed | {"changed": 0, "missing": 400 + 7999, "extra": 2 + 7999, "duplicate_keys": 0}
    for name, check in trial.run(checks).items():
        assert {figure: check.get(figure) for figure in keyed} == (keyed if "keyed" in name else whole), name
