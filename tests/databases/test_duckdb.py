"""DuckDB files."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq


def test_a_view_over_parquet_is_not_answered_from_statistics(load, checks, tmp_path):
    file = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": [2222, 2223, 1111, 4444]}), file, row_group_size=2)
    content = file.read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    file.write_bytes(content[:footer] + content[footer:].replace(struct.pack("<q", 1111), struct.pack("<q", 3333)))
    assert pq.read_metadata(file).row_group(1).column(0).statistics.min == 3333
    found = checks(
        """
        datasets: {all: {connection: db, table: outer_view}, low: {connection: db, table: low}}
        checks:
          all: {kind: rules, dataset: all, rules: [{column: x, gte: 2000}]}
          low: {kind: rules, dataset: low, rules: [{metric: row_count, eq: 1}]}
        """,
        db=load(
            "duckdb",
            f"create view base as from '{file}'; create view outer_view as from base;"
            " create view low as from base where x < 2000",
        ),
    )
    assert (found["all"]["rules"][0]["not_match"], found["low"]["status"]) == (1, "pass")


def test_a_bit_string_is_not_a_decimal_number(load, checks):
    found = checks(
        """
        datasets: {bits: {connection: db, table: bits}, numbers: {connection: db, table: numbers}}
        checks:
          rules: {kind: rules, dataset: bits, rules: [{column: b, type: integer}, {metric: sum, column: b, eq: 20}]}
          compare: {kind: compare, source: bits, target: numbers, key: [id]}
        """,
        db=load(
            "duckdb",
            "create table bits as select range as id, '0010'::bit as b from range(2);"
            " create table numbers as from (values (0, 2), (1, 10)) t(id, b)",
        ),
    )
    assert [rule["status"] for rule in found["rules"]["rules"]] == ["fail", "error"]
    assert (found["compare"]["matched"], found["compare"]["changed"]) == (1, 1)
