"""ORC, Avro, Arrow and JSON arrays, as their own libraries write them."""

import io
import json
import sys
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, orc

import tieout

MONEY = Decimal("12345678901234567890123456.123456789012")
TABLE = pa.table(
    {
        "id": [2**63 - 1, -1, None],
        "text": ["", None, "é"],
        "money": pa.array([MONEY, None, None], pa.decimal128(38, 12)),
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "at": pa.array([1_767_225_600_123_456_789, None, None], pa.timestamp("ns")),
        "instant": pa.array([1_767_225_600_000_001_000, None, None], pa.timestamp("ns", "Asia/Taipei")),
        "nested": [{"a": [1, None]}, None, {"a": []}],
    }
)


def written(write, table=TABLE):
    sink = io.BytesIO()
    write(table, sink)
    return sink.getvalue()


def as_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)


def as_avro(fields, records, **options):
    sink = io.BytesIO()
    schema = {"type": "record", "name": "a.row", "fields": [{"name": n, "type": t} for n, t in fields.items()]}
    fastavro.writer(sink, schema, records, **options)
    return sink.getvalue()


WRITERS = {"orc": orc.write_table, "feather": feather.write_feather, "arrows": as_stream}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_value_is_kept(read, suffix, tmp_path):
    rows = read(written(WRITERS[suffix]), f"t.{suffix}").rows
    assert rows[0][:5] == (str(2**63 - 1), "", str(MONEY), "0001-01-01", "2026-01-01 00:00:00.123456789")
    assert rows[0][5].startswith("2026-01-01 00:00:00.000001")
    assert [row[1] for row in rows] == ["", None, "é"]
    assert read(written(WRITERS[suffix]), "no-suffix").rows == rows
    assert tieout.diff(TABLE, tmp_path / f"t.{suffix}").to_dict()["checks"][0]["matched"] == 3


@pytest.mark.parametrize("suffix", [*WRITERS, "avro", "json"])
def test_a_file_that_is_cut_anywhere_is_refused(refusal, suffix):
    if suffix == "avro":
        content = as_avro({"id": "long"}, [{"id": n} for n in range(50)])
    else:
        content = b'[{"a": [1]},\n{"a": [2]}]' if suffix == "json" else written(WRITERS[suffix])
    for length in {0, 10, 12, len(content) // 2, len(content) - 8, len(content) - 1}:
        assert f"t.{suffix}" in refusal(content[:length], f"t.{suffix}")


def test_orc_of_several_stripes_and_batches_with_odd_names(read):
    numbers = range(140_000)
    table = pa.table({"a.b": numbers, ".c": [n % 7 or None for n in numbers], "a": [str(n % 3) for n in numbers]})
    content = written(lambda table, sink: orc.write_table(table, sink, stripe_size=2**16), table)
    assert read(content, "t.orc").rows == [(str(n), str(n % 7) if n % 7 else None, str(n % 3)) for n in numbers]


def test_arrow_from_pandas_and_polars(read):
    frame = pd.DataFrame({"v": pd.Categorical(["x", "y", None])}, index=[7, 3, 5])
    assert read(written(feather.write_feather, frame), "t.feather").rows == [("x",), ("y",), (None,)]
    polars = pl.DataFrame({"v": ["", None], "c": pl.Series(["a", "b"], dtype=pl.Categorical)})
    for write in (pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream):
        assert read(written(write, polars), "t.arrow").rows == [("", "a"), (None, "b")]


def test_two_arrow_streams_in_one_file_are_refused(refusal):
    assert "after the end" in refusal(written(as_stream) * 2, "t.arrows")


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro_logical_types_and_unions(read, codec):
    def logical(stored, name, **more):
        return ["null", {"type": stored, "logicalType": name, **more}]

    point = {"type": "record", "name": "point", "fields": [{"name": "x", "type": ["int", "string"]}]}
    cases = {
        "id": (["null", "int", "long"], 2**63 - 1, str(2**63 - 1)),
        "text": (["string", "null"], "", ""),
        "money": (logical("bytes", "decimal", precision=38, scale=12), MONEY, str(MONEY)),
        "wide": (logical("bytes", "decimal", precision=50, scale=0), Decimal(10**45 + 1), str(10**45 + 1)),
        "day": (logical("int", "date"), date(1, 1, 1), "0001-01-01"),
        "clock": (logical("int", "time-millis"), time(1, 2, 3, 4000), "01:02:03.004"),
        "instant": (logical("long", "timestamp-micros"), datetime(2026, 1, 1, tzinfo=UTC), "2026-01-01 00:00:00"),
        "local": (logical("long", "local-timestamp-millis"), 1, "1970-01-01 00:00:00.001"),
        "fine": (logical("long", "local-timestamp-nanos"), 1, "1970-01-01 00:00:00.000000001"),
        "uuid": (logical("string", "uuid"), uuid.UUID(int=1), str(uuid.UUID(int=1))),
        "either": (["null", "long", "string"], 2**60 + 1, str(2**60 + 1)),
        "point": (["null", point], {"x": 1}, '{"x":"1"}'),
        "points": (["null", {"type": "array", "items": "point"}], [{"x": "y"}], '[{"x":"y"}]'),
        "map": (["null", {"type": "map", "values": "long"}], {"k": 1}, '{"k":1}'),
        "next": (["null", "row"], None, None),
    }
    types, record, texts = ({name: case[n] for name, case in cases.items()} for n in range(3))
    opened = read(as_avro(types, [record, dict.fromkeys(cases)], codec=codec), "t.avro")
    found = [text and text.removesuffix("+00") for text in opened.rows[0]]
    assert dict(zip(opened.names, found, strict=True)) == texts
    assert set(opened.rows[1]) == {None}
    assert [opened.dataset.types[name].kind for name in ("instant", "local")] == ["instant", "timestamp"]


def test_a_missing_library_names_its_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    assert "`avro` extra" in refusal(as_avro({"id": "long"}, []), "t.avro")


def test_a_json_array_reads_as_its_lines_do(read):
    items = ['{"n": 12345678901234567890123, "f": 0.10000000000000000001, "t": ""}', '{"t": null, "o": {"a": "],"}}']
    lines = read("\n".join(items), "t.jsonl").rows
    assert lines[0][:3] == ("12345678901234567890123", "0.10000000000000000001", "")
    array = "\r\n[\r\n" + ",\r\n".join(item.replace(', "', ',\r\n  "') for item in items) + "\r\n]\r\n"
    assert read(array.encode("utf-8-sig"), "t.json").rows == lines
    assert read(array.encode("utf-16"), "t.txt", format="json", encoding="utf-16").rows == lines
    many = [{"id": n} for n in range(5000)]
    assert [int(id) for (id,) in read(json.dumps(many), "many.json").rows] == list(range(5000))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[{"a": 1}, 2]', "item 2 of the array in t.json is not an object"),
        ('[{"a": 1}, null]', "item 2 of the array in t.json is not an object"),
        ('[{"a": 1, "a": 2}]', "item 1 of the array in t.json has the same key twice"),
        ('[{"a": 1}, {"a": x}]', "not one valid JSON array, near item 2"),
        ('[{"a": 1}]\n[{"a": 2}]', "not one valid JSON array"),
        ("[]", "is empty"),
    ],
)
def test_a_faulty_json_array(refusal, text, said):
    assert said in refusal(text, "t.json")
