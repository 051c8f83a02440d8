"""JSON Lines and Parquet: formats whose values have types."""

import gzip
import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tieout.core.errors import DataError


def kinds(opened):
    return [str(column.type.kind) for column in opened.relation.columns]


def test_json_lines(read):
    lines = [
        {"id": 1, "zip": "007", "ok": True, "amount": 10.25, "tags": ["a"], "mixed": 1},
        {"a/b.c~": "", "id": 2, "amount": 3, "mixed": "x", "zip": None, "ID": "é", "0": "n", "*": "s"},
    ]
    opened = read("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), "t.jsonl")
    assert opened.names == ["id", "zip", "ok", "amount", "tags", "mixed", "a/b.c~", "ID", "0", "*"]
    assert kinds(opened)[:6] == ["integer", "text", "boolean", "decimal", "json", "text"]
    assert opened.rows == [
        ("1", "007", "true", "10.25", '["a"]', "1", None, None, None, None),
        ("2", None, None, "3.00", None, "x", "", "é", "n", "s"),
    ]
    assert not opened.dataset.blank_is_null


@pytest.mark.parametrize("other", ["1", "true", '"y"'])
@pytest.mark.parametrize("second_file", ["a.jsonl", "b.jsonl"])
def test_a_number_or_boolean_among_text_does_not_pass_as_text(checks, tmp_path, other, second_file):
    (tmp_path / "a.jsonl").write_text('{"v": "x"}\n')
    with (tmp_path / second_file).open("a") as file:
        file.write(f'{{"v": {other}}}\n')
    [check] = checks(
        "{datasets: {t: {file: '*.jsonl'}}, checks: {c: {kind: rules, dataset: t, rules: [{column: v, type: text}]}}}"
    ).values()
    assert check["status"] == ("pass" if other == '"y"' else "fail")


@pytest.mark.parametrize(
    "number", ["9007199254740993", "0.12345678901234567890123", "1" * 50, "-1." + "23" * 30, "1e-300", "1.5e+400"]
)
def test_json_loses_no_digit(read, number):
    opened = read(f'{{"s": "a\\" -5", "v": {number}, "deep": {{"v": [{number}]}}, "z": "9"}}\n', "t.ndjson")
    [(text, value, deep, last)] = opened.rows
    assert (text, Decimal(value), last) == ('a" -5', Decimal(number), "9")
    assert json.loads(deep, parse_float=Decimal) == {"v": [Decimal(number)]}


@pytest.mark.parametrize("beside", ["1", "1" * 20])
@pytest.mark.parametrize("small", ["0.0000001", "1e-07"])
def test_a_type_depends_neither_on_the_spelling_nor_on_the_rest_of_the_line(read, small, beside):
    opened = read(f'{{"v": {small}, "w": {beside}}}\n{{"v": 0.1}}', "t.jsonl")
    assert (kinds(opened)[0], [row[0] for row in opened.rows]) == ("decimal", ["0.0000001", "0.1000000"])


def test_an_empty_key_takes_no_other_keys_place(read):
    opened = read('{"": 1, "column1": "\ufdd32"}', "t.jsonl")
    assert (opened.names, opened.rows) == (["column1_", "column1"], [("1", "\ufdd32")])


def test_a_type_is_settled_from_every_line(read):
    content = '{"v": 1, "n": 1}\n' * 30_000 + '{"v": 1.5, "n": "NA", "late": "31/01/2024"}\n'
    opened = read(gzip.compress(content.encode("utf-16")), "t.jsonl.gz", encoding="utf-16", null_values="NA")
    assert kinds(opened) == ["decimal", "integer", "text"]
    assert opened.rows[-1] == ("1.5", None, "31/01/2024")
    assert opened.typed("late", "date")[-1] == "2024-01-31"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"a": 1}\n\n{"a": 2', "t.jsonl:3: this line is not valid JSON"),
        ('{"a": 1}{"a": 2}\n', "t.jsonl:1: this line is not valid JSON"),
        ("1\n", "t.jsonl:1: this line is not an object"),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', "t.jsonl:2: this object has the same key twice"),
        ("\n", "t.jsonl is empty"),
    ],
)
def test_faults_in_json_lines(refusal, content, said):
    assert said in refusal(content, "t.jsonl")


def test_parquet_decimals_wider_than_38_digits(read):
    wide = Decimal("1" * 45 + ".00001")
    columns = {"v": pa.array([wide, None], pa.decimal256(50, 5)), "V": [[1], []], "day": [date(2024, 1, 31), None]}
    pq.write_table(pa.table(columns), "t.parquet")
    opened = read(name="t.parquet")
    assert (opened.names, kinds(opened)) == (["v", "V", "day"], ["decimal", "array", "date"])
    assert opened.rows == [(str(wide), "[1]", "2024-01-31"), (None, "[]", None)]


def test_parquet_files_are_matched_by_name_and_lose_no_digit(read):
    pq.write_table(pa.table({"id": pa.array([1], pa.int8()), "v": [2**53 + 1], "s": [{"x": 1}]}), "a.parquet")
    pq.write_table(pa.table({"V": [0.5], "id": [2**40], "s": [{"x": 2}]}), "b.parquet")
    opened = read(name="*.parquet")
    assert opened.names == ["id", "v", "s"]
    assert opened.rows == [("1", str(2**53 + 1), '{"x":1}'), (str(2**40), "0.5", '{"x":2}')]


@pytest.mark.parametrize(("unit", "count"), [("s", 90), ("ms", 90_000), ("us", 90 * 10**6), ("ns", 90 * 10**9)])
def test_durations_in_parquet_keep_their_unit(read, unit, count):
    pq.write_table(pa.table({"n": [count, 0], "v": pa.array([count, None], pa.duration(unit))}), "t.parquet")
    assert read(name="t.parquet").rows == [(str(count), "00:01:30"), ("0", None)]


def test_durations_finer_than_a_microsecond_are_refused(refusal):
    pq.write_table(pa.table({"v": pa.array([1001], pa.duration("ns"))}), "t.parquet")
    assert "durations finer than a microsecond" in refusal(name="t.parquet")


def test_timestamps_of_96_bits_keep_their_nanoseconds_and_their_years(read):
    def write(name, values, unit):
        table = pa.table({"at": pa.array(values, pa.timestamp(unit))})
        pq.write_table(table, name, use_deprecated_int96_timestamps=True)

    write("a1.parquet", [1_000_000_001, None], "ns")
    write("b1.parquet", [1_000_000_002, None], "ns")
    for name in ("a2.parquet", "b2.parquet"):
        write(name, [datetime(9999, 12, 31)], "us")
    assert read(name="a*.parquet").rows == [("1970-01-01 00:00:01.000000001",), (None,), ("9999-12-31 00:00:00",)]
    check = tieout.diff("a*.parquet", "b*.parquet").checks["diff"]
    assert (check.matched, check.missing, check.extra) == (2, 1, 1)


def test_text_in_parquet_is_respelt_only_when_told(read):
    pq.write_table(pa.table({"v": ["1,5", "2,25", "", "NA"]}), "t.parquet")
    assert read(name="t.parquet").typed("v", "decimal") == [None] * 4
    opened = read(gzip.compress(Path("t.parquet").read_bytes()), "t.gz", decimal=",", null_values="NA")
    assert opened.rows[2:] == [("",), (None,)]
    assert opened.typed("v", "decimal") == ["1.5", "2.25", None, None]


def test_a_parquet_file_that_was_cut_off(refusal):
    pq.write_table(pa.table({"v": [1]}), "t.parquet")
    assert "t.parquet is not a Parquet file, or was cut off" in refusal(
        Path("t.parquet").read_bytes()[:-9], "t.parquet"
    )
    assert "t.parquet is not a Parquet file" in refusal(b"", "t.parquet")


def test_partition_folders_under_a_glob_are_columns(read):
    for number, folder in enumerate(["day=2024-01-31", "day=a%2Fb", "day=__HIVE_DEFAULT_PARTITION__"]):
        Path("env=test", folder).mkdir(parents=True)
        pq.write_table(pa.table({"id": [number]}), f"env=test/{folder}/part.parquet")
    opened = read(name="env=test/**/*.parquet")
    assert (opened.names, sorted(opened.rows)) == (["id", "day"], [("0", "2024-01-31"), ("1", "a/b"), ("2", None)])
    assert read(name="env=test/day=2024-01-31/part.parquet").names == ["id"]


def test_numbers_that_stand_for_dates(read):
    opened = read('{"a": 20240131, "b": 45322.5}', "t.jsonl", date_format={"a": "%Y%m%d", "b": "excel"})
    assert (opened.typed("a", "date"), opened.typed("b", "timestamp")) == (["2024-01-31"], ["2024-01-31 12:00:00"])


def test_a_file_that_changes_between_two_scans_is_noticed(read):
    pq.write_table(pa.table({"v": [1]}), "t.parquet")
    loaded = read(name="t.parquet").dataset.loaded
    loaded.verify()
    pq.write_table(pa.table({"v": [1, 2, 3]}), "t.parquet")
    with pytest.raises(DataError, match="changed while it was being read"):
        loaded.verify()


@pytest.mark.parametrize(
    "saved", [lambda frame: frame.set_index("id"), lambda frame: frame.iloc[[0, 2, 1]]], ids=["named", "unnamed"]
)
def test_a_pandas_index_is_a_column_if_it_has_a_name(tmp_path, saved):
    frame = pd.DataFrame({"id": [10, 12, 14], "v": ["a", "b", "c"]})
    saved(frame).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text("id,v\n10,a\n12,b\n14,x\n")
    check = tieout.diff(tmp_path / "t.parquet", tmp_path / "t.csv", key="id").checks["diff"]
    assert (check.matched, check.changed, check.source_only_columns) == (2, 1, [])


def test_a_four_byte_float_in_a_struct_is_what_it_prints_as():
    nested = pa.table({"s": pa.array([{"a": 0.1}, {"a": 0.5}], pa.struct([("a", pa.float32())]))})
    assert tieout.diff(nested, pa.table({"s": ['{"a": 0.1}', '{"a": 0.25}']})).checks["diff"].matched == 1


def test_a_key_that_would_do_nothing_is_refused(refusal):
    assert "`delimiter` does not apply to t.jsonl" in refusal('{"a": 1}', "t.jsonl", delimiter=";")
    assert "`storage` applies only to a URL" in refusal('{"a": 1}', "t.jsonl", storage={"region": "eu-west-1"})
