"""One table gets the verdicts that plain Python gives it, whatever wrote it and however large it is."""

import json
import math
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout

NOON = datetime(2026, 1, 31, 12)
POOLS = {
    "x": [1.0, 2.5, 0.0, -0.0, math.nan, None],  # within [0, 10] by any footer, which leaves NaN out
    "far": [5e-324, 1.7976931348623157e308, -1.5, math.inf, -math.inf, math.nan, None],
    "price": [Decimal("-1.28"), Decimal("1.00"), Decimal("2.00"), Decimal("3.00"), None],
    "n": [-(2**63), -1, 0, 2**53 + 1, 2**63 - 1, None],
    "s": ["", "a", "é", "z" * 100, "007", None],
    "day": [date(1, 1, 1), date(1969, 12, 31), date(9999, 12, 31), None],
    "at": [NOON, NOON + timedelta(microseconds=1), datetime(1969, 12, 31, 23, 59, 59, 999999), None],
}
TYPES = [pa.float64(), pa.float64(), pa.decimal128(9, 2), pa.int64(), pa.string(), pa.date32(), pa.timestamp("us")]
RULES = [
    ({"column": "x", "between": [0, 10]}, lambda v: 0 <= v <= 10),
    ({"column": "x", "eq": 0}, lambda v: v == 0),
    ({"column": "x", "lte": 10}, lambda v: v <= 10),
    ({"column": "far", "gt": 0}, lambda v: v > 0),
    ({"column": "price", "gte": 2}, lambda v: v >= 2),
    ({"column": "n", "gt": 2**53}, lambda v: v > 2**53),
    ({"column": "s", "not_null": True}, lambda v: True),
    ({"column": "s", "gt": "z"}, lambda v: v > "z"),
    ({"column": "day", "lt": "1970-01-01"}, lambda v: v < date(1970, 1, 1)),
    ({"column": "at", "gt": "2026-01-31 12:00:00"}, lambda v: v > NOON),
]
# In DuckDB's SQL, NaN is the greatest number.
FILTERS = {
    "x > 10": lambda row: row["x"] is not None and math.isnan(row["x"]),
    "x = 0": lambda row: row["x"] == 0,
    "price < 2": lambda row: row["price"] is not None and row["price"] < 2,
    "s is null": lambda row: row["s"] is None,
}


def _pyarrow(**options):
    return lambda table, path: pq.write_table(table, path, **options)


def _duckdb(options):
    def write(table, path):
        with duckdb.connect() as connection:
            connection.from_arrow(table).query("t", f"COPY t TO '{path}' ({options})")

    return write


def _pandas(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _json(table, path):
    def written(value):
        return str(value) if isinstance(value, Decimal) else json.dumps(value, default=str)

    rows = (", ".join(f'"{k}": {written(v)}' for k, v in row.items() if v is not None) for row in table.to_pylist())
    path.write_text("".join(f"{{{row}}}\n" for row in rows))


SPLIT = dict.fromkeys(("x", "far", "price", "n"), "BYTE_STREAM_SPLIT")
DELTA = {"n": "DELTA_BINARY_PACKED", "s": "DELTA_BYTE_ARRAY", "price": "DELTA_BYTE_ARRAY"}
WRITERS = {
    "pyarrow.parquet": _pyarrow(),
    "old.parquet": _pyarrow(version="1.0", compression="gzip", store_schema=False, row_group_size=30),
    "indexed.parquet": _pyarrow(data_page_version="2.0", write_page_index=True, write_page_checksum=True),
    "split.parquet": _pyarrow(use_dictionary=False, column_encoding=SPLIT, compression="zstd"),
    "delta.parquet": _pyarrow(use_dictionary=False, column_encoding=DELTA, write_statistics=False),
    "int96.parquet": _pyarrow(use_deprecated_int96_timestamps=True, store_decimal_as_integer=True),
    "polars.parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "pandas.parquet": lambda table, path: _pandas(table).to_parquet(path),
    "duckdb.parquet": _duckdb("FORMAT parquet"),
    "duckdb2.parquet": _duckdb("FORMAT parquet, PARQUET_VERSION V2, ROW_GROUP_SIZE 2048"),
    "python.jsonl": _json,
    "duckdb.jsonl": _duckdb("FORMAT json"),
}
FRAMES = {"arrow": lambda table: table, "polars": pl.from_arrow, "pandas": _pandas}
LARGE = ["pyarrow.parquet", "polars.parquet", "duckdb.parquet", "duckdb.jsonl", "arrow"]


@pytest.mark.parametrize(("writer", "copies"), [*((w, 1) for w in (*WRITERS, *FRAMES)), *((w, 1300) for w in LARGE)])
def test_every_writer_and_size_gives_the_same_verdicts(writer, copies, tmp_path):
    draw = random.Random(10)
    rows = [{"id": n} | {name: draw.choice(pool) for name, pool in POOLS.items()} for n in range(100)]
    table = pa.Table.from_pylist(rows, pa.schema([("id", pa.int64()), *zip(POOLS, TYPES, strict=True)]))
    table = pa.concat_tables([table] * copies).combine_chunks()
    if writer in FRAMES:
        data = FRAMES[writer](table)
    else:
        WRITERS[writer](table, tmp_path / writer)
        data = str(tmp_path / writer)
    rules = [rule for rule, _ in RULES]
    rules += [{"metric": "row_count", "where": where, "gte": 0} for where in FILTERS]
    rules += [{"metric": "min", "column": "price", "gte": 0}, {"metric": "max", "column": "n", "gte": 0}]
    suite = {"checks": {"c": {"kind": "rules", "dataset": "d", "rules": rules}}, "history": "off"}
    if writer not in FRAMES:
        suite["datasets"] = {"d": {"file": data}}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    result = tieout.run(tmp_path / "suite.yml", data={"d": data} if writer in FRAMES else None)
    found = result.to_dict()["checks"][0]["rules"]
    for (rule, holds), tally in zip(RULES, found, strict=False):
        values = [row[rule["column"]] for row in rows]
        expected = (values.count(None), sum(value is not None and holds(value) for value in values))
        assert (tally["null"], tally["match"]) == tuple(copies * count for count in expected), rule
    counts = [copies * sum(map(holds, rows)) for holds in FILTERS.values()]
    assert [Decimal(rule["value"]) for rule in found[len(RULES) :]] == [*counts, Decimal("-1.28"), 2**63 - 1]
    if copies == 1:
        assert tieout.diff(data, table.slice(0), key=["id"]).to_dict()["checks"][0]["matched"] == 100
