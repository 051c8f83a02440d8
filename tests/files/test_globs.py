"""Which files a glob reads, and one type for a column that they store differently."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout


def write(*names, content="id\n1\n"):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def write_parts(*columns):
    for number, column in enumerate(columns):
        pq.write_table(pa.table({"v": column}), f"p{number}.parquet")


def test_hidden_names_below_a_wildcard_are_left_out_and_listed(read, refusal):
    write("_in/a.csv", "_in/d/b.csv", "_in/_old.csv", "_in/.c.csv", "_in/_temporary/0/a.csv", "_in/_temporary/b.csv")
    loaded = read(name="_in/**/*.csv").dataset.loaded
    assert loaded.paths == [str(Path(name).absolute()) for name in ("_in/a.csv", "_in/d/b.csv")]
    assert sorted(loaded.left_out) == ["_in/.c.csv", "_in/_old.csv", "_in/_temporary"]
    assert read(name="_in/_*.csv").rows == [("1",)]
    assert "but _in/_old.csv, and names that start with _" in refusal(name="_in/*old.csv")


@pytest.mark.parametrize(
    ("log", "said"),
    [("_delta_log/00000000000000000000.json", "a Delta"), ("metadata/00001-9c1f.metadata.json", "an Iceberg")],
)
@pytest.mark.parametrize("name", ["lake/t/data", "lake/**/*.csv", "lake/t/data/day=1/*.csv", "*/*/*/*/a.csv"])
def test_a_table_with_a_log_is_not_read_as_files(read, refusal, log, said, name):
    write("lake/t/data/day=1/a.csv", f"lake/t/{log}", "lake/other/a.csv")
    assert f"the folder t is {said} table" in refusal(name=name)
    assert read(name="lake/other/*.csv").rows == read(name="lake/t/data/day=1/a.csv").rows


def test_every_file_that_lacks_a_column_is_known(read):
    for name, columns in {"a": "xy", "b": "x", "c": "x"}.items():
        pq.write_table(pa.table(dict.fromkeys(columns, [1])), f"{name}.parquet")  # noqa: RUF024
    assert read(name="*.parquet").dataset.loaded.lacking == {"y": ["b.parquet", "c.parquet"]}


@pytest.mark.parametrize(
    ("columns", "native", "printed"),
    [
        ([[10], [9.5]], "double", ["10.0", "9.5"]),
        ([[2**53 + 1], [9.5]], "", ["9007199254740993", "9.5"]),
        ([pa.array([15.1], pa.float32()), [0.1]], "double", ["15.1", "0.1"]),
        ([[Decimal("100.5")], [Decimal("0.125")]], "decimal(6,3)", ["100.500", "0.125"]),
        ([[None], [7]], "bigint", [None, "7"]),
        ([[Decimal("1.50")], ["n/a"]], "", ["1.5", "n/a"]),
        ([[datetime(2026, 1, 1, tzinfo=UTC)], ["n/a"]], "", ["2026-01-01 00:00:00+00", "n/a"]),
    ],
)
def test_types_that_differ_lose_nothing(read, columns, native, printed):
    write_parts(*columns)
    opened = read(name="p*.parquet")
    assert (opened.relation.columns[0].type.native, [value for (value,) in opened.rows]) == (native, printed)


def test_binary_beside_text_is_refused(read, refusal):
    write_parts([b"a"], ["a"])
    assert "`v` is binary in p0.parquet and text in p1.parquet" in refusal(name="p*.parquet")


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_zoneless_times_beside_instants_are_in_the_suites_zone(read, unit):
    # In Amsterdam, 02:30 came twice on this day: at 00:30 and at 01:30 UTC.
    walls = pa.array([datetime(2026, 10, 25, 2, 30), datetime(2026, 10, 25, 12)], pa.timestamp(unit))
    write_parts(walls, pa.array([datetime(2026, 10, 25, 1, 30)], pa.timestamp(unit, "UTC")), [date(2026, 10, 25)])
    edges = ["2026-10-24T22:00:00Z", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z", "2026-10-25T11:00:00Z"]
    check = {"kind": "rules", "dataset": "d", "rules": [{"column": "v", "eq": edge} for edge in edges]}
    suite = {"timezone": "Europe/Amsterdam", "datasets": {"d": {"file": "p*.parquet"}}, "checks": {"c": check}}
    write("s.yml", content=json.dumps(suite))
    assert [rule["match"] for rule in tieout.run("s.yml").to_dict()["checks"][0]["rules"]] == [1] * 4


@pytest.mark.parametrize("keys", [{}, {"decimal": ","}])
@pytest.mark.parametrize("name", ["all.jsonl", "part*.jsonl"])
def test_a_json_number_is_itself_among_decimal_commas(read, name, keys):
    lines = [f'{{"v": {value}}}\n' for value in ("1.125", "12345.5", "7", '"2,50"', '"1.000,75"', '"3,25"')]
    for file, some in {"all.jsonl": lines, "part1.jsonl": lines[:3], "part2.jsonl": lines[3:]}.items():
        write(file, content="".join(some))
    assert read(name=name, **keys).typed("v", "decimal") == ["1.125", "12345.5", "7", "2.50", "1000.75", "3.25"]


def test_equal_numbers_among_text_are_written_alike(read):
    draw = random.Random(10)
    numbers = [draw.choice([0, 1, -5, 120, 10**30 + 1]) for _ in range(200)]
    numbers = [Decimal(f"{number}e{draw.randint(-70, 70)}") for number in numbers]
    spellings = [(f"{number:e}", f"{number:f}", f"{number:.80f}") for number in numbers]
    lines = [f'{{"v": {text}}}' for texts in spellings for text in texts]
    values = [value for (value,) in read("\n".join([*lines, '{"v": "1.0"}']), "t.jsonl").rows]
    assert [Decimal(value) for value in values[:-1:3]] == numbers
    assert values[:-1:3] == values[1::3] == values[2::3]
    assert values[-1] == "1.0"


def test_null_values_hold_for_numbers_and_dates(read):
    pq.write_table(pa.table({"n": [-999, 1], "x": [-999.0, 0.5], "d": [date.max, date(2026, 1, 1)]}), "t.parquet")
    rows = read(name="t.parquet", null_values=["-999", "9999-12-31", "NA"]).rows
    assert rows == [(None, None, None), ("1", "0.5", "2026-01-01")]
