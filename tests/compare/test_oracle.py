"""Random tables with planted faults, on every pair of engines, against a count done in plain Python."""

import csv
import itertools
import random
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DATABASES = ("duckdb", "sqlite", "postgresql", "mariadb")
PLACES = (*DATABASES, "csv", "parquet")
WORDS = ["a", "A", "a ", " a", "á", "", "NULL", "it's", 'a,"b"', "x\ny", "臺北", "007", "7", "\\N", "😀", None]
NOON = datetime(2024, 2, 29, 12)
# For each column: the values that it draws from, and its type in the source and in the target.
COLUMNS = {
    "k1": ([*range(-3, 12), None], "integer", "decimal(9,1)"),
    "k2": (["a", "A", "a ", "b", None], "varchar(5)", "varchar(9)"),
    "n": ([0, 1, -1, 2**53, 2**53 + 1, None], "bigint", "bigint"),
    "d": ([*map(Decimal, ("0", "0.01", "-0.01", "10.50", "1234567.89")), None], "decimal(12,2)", "decimal(20,5)"),
    "f": ([0.1, 0.30000000000000004, 0.3, -2.5, 1e21, 1e-7, None], "double precision", "double precision"),
    "w": (WORDS, "varchar(20)", "varchar(30)"),
    "day": ([date(1999, 12, 31), date(2024, 2, 29), date(9999, 12, 31), None], "date", "$timestamp"),
    "seen": ([NOON, NOON + timedelta(microseconds=1), NOON + timedelta(hours=8), None], "$timestamp", "$timestamp"),
}
ARROW = [pa.int32(), pa.string(), pa.int64(), pa.decimal128(12, 2), pa.float64(), pa.string(), pa.date32()]


def damaged_copy(rng):
    def draw():
        return tuple(rng.choice(values) for values, _, _ in COLUMNS.values())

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


def oracle(source, target, key_width):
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
            cells.update(name for name, old, new in zip(COLUMNS, *lost, *gained, strict=True) if old != new)
        else:
            counts["missing"] += lost.total()
            counts["extra"] += gained.total()
    return counts | {"source_rows": len(source), "target_rows": len(target)}, dict(cells)


def table_sql(name, rows, side):
    def literal(value):
        if value is None:
            return "null"
        if isinstance(value, float):  # with an exponent, no engine takes it for a decimal
            return f"{value:.17e}"
        return str(value) if isinstance(value, int | Decimal) else "'" + str(value).replace("'", "''") + "'"

    columns = ", ".join(f"{column} {types[side]}" for column, (_, *types) in COLUMNS.items())
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    return f"create table {name} ({columns}); insert into {name} values {values};"


def write_file(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *rows])
    else:
        types = [*ARROW, pa.timestamp("us")]
        arrays = [pa.array(values, type) for values, type in zip(zip(*rows, strict=True), types, strict=True)]
        pq.write_table(pa.table(arrays, names=list(COLUMNS)), path)
    return f"{{file: {path.name}}}"


def assert_as_oracle(found, source, target):
    for name, key_width in (("keyed", 2), ("whole", 0)):
        check = found[name]
        assert check["status"] == "fail", check["message"]
        counts, cells = oracle(source, target, key_width)
        assert {figure: check[figure] for figure in counts} == counts
        assert {column: about["changed"] for column, about in check["columns"].items()} == cells
        assert {c: sum(cause["rows"] for cause in about["causes"]) for c, about in check["columns"].items()} == cells


CHECKS = """
checks:
  keyed: {kind: compare, source: a, target: b, key: [k1, k2]}
  whole: {kind: compare, source: a, target: b}
"""


@pytest.mark.parametrize(("first", "second"), list(itertools.product(PLACES, repeat=2)))
def test_two_places(first, second, load, checks, tmp_path):
    sides = damaged_copy(random.Random(f"{first} {second}"))
    datasets, connections = [], {}
    for side, (place, rows) in enumerate(zip((first, second), sides, strict=True)):
        if place in DATABASES:
            connections[f"db{side}"] = load(place, table_sql("t", rows, side))
            datasets.append(f"{{connection: db{side}, table: t}}")
        else:
            datasets.append(write_file(tmp_path / f"{side}.{place}", rows))
    found = checks(f"datasets: {{a: {datasets[0]}, b: {datasets[1]}}}{CHECKS}", **connections)
    if "csv" in (first, second):
        sides = [[tuple(None if value == "" else value for value in row) for row in rows] for rows in sides]
    assert_as_oracle(found, *sides)


@pytest.mark.parametrize("seed", range(2))
def test_one_database(engine, seed, load, checks):
    source, target = damaged_copy(random.Random(f"{engine} {seed}"))
    url = load(engine, table_sql("a", source, 0) + table_sql("b", target, 1))
    found = checks(f"datasets: {{a: {{connection: db, table: a}}, b: {{connection: db, table: b}}}}{CHECKS}", db=url)
    assert_as_oracle(found, source, target)


def test_a_table_large_enough_to_be_sifted_twice(load, checks):
    url = load(
        "duckdb",
        """create table a as select i % 399990 as id, i * 7 as v from range(400000) t(i);
        create table b as select id, v + (id % 50 = 20)::int as v from a where id % 1000 <> 511;
        insert into b values (70, 490), (-1, 0)""",
    )
    text = "datasets: {a: {connection: db, table: a}, b: {connection: db, table: b}}\nchecks:\n"
    check = checks(text + "  c: {kind: compare, source: a, target: b, key: id}", db=url)["c"]
    # Keys 0 to 9 are there twice on both sides. Key 70 is in the target twice, and so is not one of the changed.
    expected = {"changed": 7999, "missing": 400, "extra": 2, "duplicate_keys": 11, "matched": 400000 - 7999 - 400}
    assert {figure: check[figure] for figure in expected} == expected
