"""Avro by columns: the same values as by rows, and no damage passed over."""

import io
import random
import uuid
from decimal import Decimal

import fastavro
import polars as pl
import pytest

import tieout
from tieout.files import avro
from tieout.files.avro_blocks import BlockDecoder


def logical(stored, name, **more):
    return {"type": stored, "logicalType": name, **more}


def record(name, fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def written(fields, records, **options):
    sink = io.BytesIO()
    fastavro.writer(sink, record("a.row", fields), records, **options)
    return sink.getvalue()


@pytest.fixture
def error(tmp_path):
    def error(content):
        (path := tmp_path / "t.avro").write_bytes(content)
        check = tieout.diff(path, pl.DataFrame({"v": [1]})).to_dict()["checks"][0]
        assert check["status"] == "error"
        return str(check)

    return error


SCALARS = [
    ("boolean", [True, False]),
    ("int", [-(2**31), 2**31 - 1]),
    ("long", [-(2**63), 2**63 - 1]),
    ("float", [0.1, float("nan"), -0.0]),
    ("double", [0.1, float("inf")]),
    ("bytes", [b"", b"\xff"]),
    ({"type": "string", "avro.java.string": "String"}, ["", "é\0"]),
    ({"type": "fixed", "size": 2}, [b"ab"]),
    ({"type": "enum", "symbols": ["A", "B"]}, ["B", "A"]),
    (logical("int", "date"), [-719162, 2932896]),
    (logical("int", "time-millis"), [0, 86_399_999]),
    (logical("long", "time-micros"), [1]),
    (logical("long", "timestamp-millis"), [-1, 253_402_300_799_999]),
    (logical("long", "timestamp-micros"), [-1, 253_402_300_799_999_999]),
    (logical("long", "local-timestamp-millis"), [-1, 1]),
    (logical("long", "local-timestamp-micros"), [-1, 1]),
    (logical("long", "local-timestamp-nanos"), [-1, 1]),
    (logical("long", "unheard-of"), [5]),
    (logical("bytes", "decimal", precision=38, scale=2), [Decimal(0), Decimal("-1.28"), Decimal("9" * 36 + ".99")]),
    (logical("fixed", "decimal", precision=9, size=5), [Decimal(-128), Decimal(3)]),
    (logical("string", "uuid"), [uuid.UUID(int=5), "ABCDEF00-0000-0000-0000-000000000000"]),
]


def random_type(chance, depth, scalar):
    """A type around a scalar, and a function that makes a value of it."""
    name = f"n{chance.getrandbits(60)}"
    if depth:
        inner, make = random_type(chance, depth - 1, scalar)
        type, value = chance.choice(
            [
                ({"type": "array", "items": inner}, lambda: [make() for _ in range(chance.randrange(3))]),
                ({"type": "map", "values": inner}, lambda: {key: make() for key in "ab"[: chance.randrange(3)]}),
                (record(name, {"x": inner, "y": "int"}), lambda: {"x": make(), "y": chance.randrange(9)}),
            ]
        )
    else:
        type, value = scalar[0], lambda: chance.choice(scalar[1])
        if isinstance(type, dict) and type["type"] in ("fixed", "enum"):
            type = type | {"name": name}
    if chance.random() < 0.3:
        return type, value
    return chance.choice([["null", type], [type, "null"]]), lambda: value() if chance.random() < 0.7 else None


@pytest.mark.parametrize("depth", range(4))
def test_columns_and_rows_give_the_same_values(read, monkeypatch, depth):
    chance = random.Random(depth)
    columns = {f"c{n}": random_type(chance, depth, scalar) for n, scalar in enumerate(SCALARS)}
    records = [{name: make() for name, (_, make) in columns.items()} for _ in range(40)]
    content = written({name: type for name, (type, _) in columns.items()}, records, sync_interval=500)
    monkeypatch.setattr(avro, "_BATCH_BYTES", 2000)
    with monkeypatch.context() as patch:
        patch.delattr(avro, "_by_row")
        by_column = read(content, "t.avro").rows
    monkeypatch.setattr(BlockDecoder, "decode", lambda *_: None)
    assert len(by_column) == 40
    assert by_column == read(content, "t.avro").rows


def test_an_array_in_several_parts_with_their_sizes(read, monkeypatch):
    monkeypatch.delattr(avro, "_by_row")
    header = written({"v": {"type": "array", "items": "long"}}, [])
    parts = bytes([3, 4, 2, 4, 2, 6, 0])  # two items of two bytes in all, then one item
    assert read(header + bytes([2, 2 * len(parts)]) + parts + header[-16:], "t.avro").rows == [("[1,2,3]",)]


@pytest.mark.parametrize("count", [0, 2, 4, -3])
def test_a_wrong_count_of_records_is_refused(error, capfd, count):
    header = written({"v": "long"}, [])
    block = bytes([2 * count if count >= 0 else -2 * count - 1, 6, 2, 0, 0])
    assert "may be damaged" in error(header + block + header[-16:])
    assert not capfd.readouterr().err


def test_a_file_cut_within_a_count_is_refused(error):
    assert "cut off" in error(written({"v": "long"}, [{"v": 1}]) + b"\x80")


@pytest.mark.parametrize("codec", ["bzip2", "xz"])
def test_a_codecs_own_checksum_is_verified(error, codec):
    content = bytearray(written({"v": "bytes"}, [{"v": random.Random(0).randbytes(2000)}], codec=codec))
    content[-1000] ^= 1
    assert "may be damaged" in error(bytes(content))


@pytest.mark.parametrize("writer", ["fastavro", "polars"])
def test_snappy_checksums_are_verified(read, error, writer):
    sink = io.BytesIO()
    pl.DataFrame({"v": ["paid"]}).write_avro(sink, compression="snappy")
    content = sink.getvalue() if writer == "polars" else written({"v": "string"}, [{"v": "paid"}], codec="snappy")
    assert read(content, "t.avro").rows == [("paid",)]
    assert "checksum" in error(content.replace(b"paid", b"void"))
