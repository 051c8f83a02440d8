"""A Parquet file's footer is not believed, and damage in its pages is found."""

import json
import struct
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tieout.files import parquet_pages

FILE = Path("t.parquet")
ROW_COUNT = {"metric": "row_count", "gte": 1}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*rules):
    check = {"kind": "rules", "dataset": "d", "rules": rules}
    Path("s.yml").write_text(json.dumps({"datasets": {"d": {"file": FILE.name}}, "checks": {"c": check}}))
    return tieout.run("s.yml", history="off").to_dict()["checks"][0]


def footer_start(content):
    return len(content) - 8 - int.from_bytes(content[-8:-4], "little")


def edit_footer(old, new):
    content = FILE.read_bytes()
    start = footer_start(content)
    assert old in content[start:]
    FILE.write_bytes(content[:start] + content[start:].replace(old, new))


def write_orders(**options):
    ids = np.arange(20_000)
    pq.write_table(pa.table({"id": ids[:1].repeat(len(ids)), "note": [f"order {n * n}" for n in ids]}), FILE, **options)
    return FILE.read_bytes()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(CASE WHEN x >= 2000 THEN 1 END) FROM {}", 2),
        ("SELECT count(*) FROM {} WHERE x < 2000", 1),
        ("SELECT count(*) FROM {} WHERE x IN (1111, 5)", 1),
        ("SELECT count(*) FROM {} WHERE x IS NULL", 1),
        ("SELECT count(x) FROM {}", 3),
        ("SELECT min(x) FROM {}", 1111),
        ("SELECT x FROM {} ORDER BY x LIMIT 1", 1111),
        ("SELECT count(*) FROM {} JOIN (SELECT 1111 AS x) USING (x)", 1),
        ("SELECT count(*) FROM (SELECT x FROM {} GROUP BY x)", 4),
    ],
)
def test_no_answer_comes_from_statistics(read, sql, expected):
    pq.write_table(pa.table({"x": [2222, 3333, 1111, None]}), FILE, row_group_size=2)
    low, high = struct.pack("<q", 1111), struct.pack("<q", 3333)
    edit_footer(low + b"\x16\x02", low + b"\x16\x00")  # the count of NULLs follows the minimum
    edit_footer(low, high)
    statistics = pq.read_metadata(FILE).row_group(1).column(0).statistics
    assert (statistics.min, statistics.null_count) == (3333, 0)
    relation = read(name=FILE.name).relation
    assert relation.engine.rows(sql.format(relation.sql)) == [(expected,)]


@pytest.mark.parametrize("rule", [ROW_COUNT, {"column": "id", "not_null": True}])
@pytest.mark.parametrize("options", [{}, {"compression": "none", "write_page_index": True}, {"row_group_size": 999}])
@pytest.mark.parametrize("filling", [b"", b"\0" * 7000, b"\xff" * 7000], ids=["cut", "zeroed", "overwritten"])
def test_damage_in_the_middle_is_an_error_whatever_is_asked(rule, options, filling):
    content = write_orders(**options)
    assert run(rule)["status"] == "pass"
    middle = len(content) // 2
    FILE.write_bytes(content[:middle] + filling + content[middle + 7000 :])
    result = run(rule)
    assert result["status"] == "error"
    assert "t.parquet is a damaged Parquet file" in result["message"]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_one_changed_digit_fails_its_checksum(version):
    content = write_orders(compression="none", write_page_checksum=True, data_page_version=version)
    assert run(ROW_COUNT)["status"] == "pass"
    FILE.write_bytes(content.replace(b"order 1522756", b"order 1522757"))
    assert "does not match its checksum" in run(ROW_COUNT)["message"]


def test_rows_are_not_counted_from_the_footer():
    pq.write_table(pa.table({"x": range(50)}), FILE, store_schema=False, write_statistics=False)
    edit_footer(b"\x16\x64", b"\x16\x66")  # each count of 50 becomes 51
    assert pq.read_metadata(FILE).row_group(0).num_rows == 51
    assert "damaged" in run({"metric": "row_count", "eq": 51})["message"]


def test_a_page_that_swells_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(parquet_pages, "MAX_PAGE_BYTES", 2**20)
    pq.write_table(pa.table({"x": ["a" * 2**21]}), FILE, compression="zstd")
    assert "unpacks to more than the limit of 1 MB" in run(ROW_COUNT)["message"]


NESTED = {
    "list": (pa.list_, lambda value: [value, None]),
    "struct": (lambda type: pa.struct([("v", type)]), lambda value: {"v": value}),
    "map": (lambda type: pa.map_(pa.string(), type), lambda value: [("k", value)]),
    "fixed": (lambda type: pa.list_(type, 1), lambda value: [value]),
}


@pytest.mark.parametrize("shape", NESTED)
def test_nested_durations_keep_their_unit(shape):
    nested, holding = NESTED[shape]

    def table(count, unit):
        return pa.table({"laps": pa.array([holding(count)], nested(pa.duration(unit)))})

    pq.write_table(table(90, "s"), FILE)
    for other, status in ((table(90, "ms"), "fail"), (table(90 * 10**9, "ns"), "pass"), (table(1, "ns"), "error")):
        pq.write_table(other, "other.parquet")
        assert [tieout.diff(FILE, each).status for each in ("other.parquet", other)] == [status] * 2


def test_nested_timestamps_of_96_bits_keep_nanoseconds_and_years(read):
    for count, unit, printed in (
        (1, "ns", "1970-01-01 00:00:00.000000001"),
        (253402214400, "s", "9999-12-31 00:00:00"),
    ):
        table = pa.table({"t": pa.array([[count]], pa.list_(pa.timestamp(unit)))})
        pq.write_table(table, FILE, use_deprecated_int96_timestamps=True)
        assert read(name=FILE.name).rows == [(f'["{printed}"]',)]


def test_what_arrow_reads_keeps_its_other_columns(read):
    columns = {
        "wide": pa.array([Decimal(10**49 + 1)], pa.decimal256(50, 0)),
        "half": pa.array(np.array([0.5], "float16")),
        "took": pa.array([timedelta(seconds=90)], pa.duration("s")),
        "inner": pa.array([[Decimal(10**30 + 1)]], pa.list_(pa.decimal256(50, 0))),
        "none": pa.nulls(1),
    }
    pq.write_table(pa.table(columns), FILE)
    assert read(name=FILE.name).rows == [(str(10**49 + 1), "0.5", "00:01:30", f"[{10**30 + 1}]", None)]
    assert tieout.diff(FILE, pa.table(columns)).status == "pass"
