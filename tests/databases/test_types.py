"""Each type of each database arrives in DuckDB with every digit."""

import random
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from engines import SERVERS

UUID = "0a000000-0000-4000-8000-00000000000a"
WIDE = "1" * 45 + ".25"

# The declared type, a literal, the kind after streaming (starred if it stays text), and the value.
POSTGRESQL = [
    ("smallint", "-32768", "integer", "-32768"),
    ("bigint", "9223372036854775807", "integer", "9223372036854775807"),
    ("boolean", "true", "boolean", "true"),
    ("numeric", "-12345.1230", "decimal", "-12345.1230"),
    ("numeric", "1e37", "decimal", "1" + "0" * 37),
    ("numeric", WIDE, "decimal*", WIDE),
    ("numeric(5,1)", "'NaN'", "decimal*", "NaN"),
    ("numeric(60,2)", "1.5", "decimal", "1.50"),
    ("numeric(2,-3)", "12000", "decimal", "12000"),
    ("price", "3.2", "decimal", "3.20"),
    ("money", "1234.5", "decimal", "1234.50"),
    ("real", "15.1", "float", "15.1"),
    ("float8", "0.30000000000000004", "float", "0.30000000000000004"),
    ("float8", "'-Infinity'", "float", "-Infinity"),
    ("float8", "'NaN'", "float", "NaN"),
    ("date", "'infinity'", "date", "infinity"),
    ("date", "'0044-03-15 BC'", "date*", "0044-03-15 BC"),
    ("timestamp", "'9999-12-31 23:59:59.999999'", "timestamp", "9999-12-31 23:59:59.999999"),
    ("timestamptz", "'1900-01-01 10:00+02'", "instant", "1900-01-01 08:00:00+00:00"),
    ("time", "'10:00:00.25'", "time", "10:00:00.25"),
    ("interval", "'1 year -2 days 03:00:01.5'", "interval", "1 year -2 days 03:00:01.5"),
    ("bytea", r"'\x00ff'", "binary", "0x00ff"),
    ("uuid", f"'{UUID}'", "uuid", UUID),
    ("jsonb", """'{"a": [1]}'""", "json", '{"a": [1]}'),
    ("int[]", "'{1,NULL}'", "array*", "[1,null]"),
    ("size", "'s'", "text", "s"),
    ("citext", "'Ab'", "text", "Ab"),
    ("char(4)", "'x'", "text", "x"),
    ("bit(3)", "B'101'", "text", "101"),
    ("text", "''", "text", ""),
    ("point", "'(1,2)'", "other*", "(1,2)"),
]
MARIADB = [
    ("boolean", "2", "integer", "2"),
    ("int unsigned", "4294967295", "integer", "4294967295"),
    ("int(5) zerofill", "3", "integer", "3"),
    ("bigint unsigned", "18446744073709551615", "integer", "18446744073709551615"),
    ("year", "2020", "integer", "2020"),
    ("bit(64)", "18446744073709551615", "integer", "18446744073709551615"),
    ("decimal(5,2)", "-999.99", "decimal", "-999.99"),
    ("decimal(4,4) unsigned", "0.9999", "decimal", "0.9999"),
    ("decimal(65,2)", WIDE, "decimal*", WIDE),
    ("float", "1.2345678", "float", "1.2345678"),
    ("double", "0.30000000000000004", "float", "0.30000000000000004"),
    ("date", "'0000-00-00'", "date*", "0000-00-00"),
    ("date", "'2020-00-10'", "date*", "2020-00-10"),
    ("datetime(6)", "'9999-12-31 23:59:59.999999'", "timestamp", "9999-12-31 23:59:59.999999"),
    ("timestamp(3) null", "'2020-01-01 10:00:00.5'", "instant", "2020-01-01 10:00:00.5+00:00"),
    ("timestamp null", "0", "instant*", "0000-00-00 00:00:00"),
    ("time", "'08:30:00'", "time", "08:30:00"),
    ("time(2)", "'-100:00:00'", "time*", "-100:00:00"),
    ("blob", "x'00fffb'", "binary", "0x00fffb"),
    ("uuid", f"'{UUID}'", "uuid", UUID),
    ("json", """'{"a": [1]}'""", "json", '{"a": [1]}'),
    ("enum('b', 'a')", "'a'", "text", "a"),
    ("set('b', 'a')", "'a,b'", "text", "b,a"),
    ("char(4)", "'x'", "text", "x"),
    ("varchar(4) charset latin1", "'é '", "text", "é "),
    ("text", "''", "text", ""),
]
SQLITE = [
    ("integer", "9223372036854775807", "integer", "9223372036854775807"),
    ("integer", "'0x1F'", "integer*", "0x1F"),
    ("integer", "12.7", "decimal", "12.7"),
    ("decimal(9,2)", "1.5", "decimal", "1.50"),
    ("decimal(9,2)", "1e-7", "decimal", "0.0000001"),
    ("decimal(9,2)", "1e300", "decimal*", "1e+300"),
    ("real", "0.1 + 0.2", "float", "0.30000000000000004"),
    ("real", "9e999", "float", "Infinity"),
    ("boolean", "1", "boolean", "true"),
    ("boolean", "2", "boolean*", "2"),
    ("date", "'2020-02-29'", "date", "2020-02-29"),
    ("date", "'2021-02-29'", "date*", "2021-02-29"),
    ("date", "'2020-01-01 10:00'", "timestamp", "2020-01-01 10:00:00"),
    ("datetime", "'2020-01-01T10:00:00+02:00'", "instant", "2020-01-01 08:00:00+00:00"),
    ("datetime", "'2020-01-01T10:00:00Z'", "instant", "2020-01-01 10:00:00+00:00"),
    ("datetime", "'2020-01-01 10:00:00.1234567'", "timestamp*", "2020-01-01 10:00:00.1234567"),
    ("blob", "x'00ff'", "binary", "0x00ff"),
    ("blob", "'words'", "text", "words"),
    ("json", "'{oops'", "json*", "{oops"),
    ("", "7", "integer", "7"),
    ("text", "'007'", "text", "007"),
    ("text", "''", "text", ""),
]
SETUP = "create extension citext; create domain price as numeric(5,2); create type size as enum ('s', 'm');"


@pytest.mark.parametrize(
    ("engine", "setup", "cases"),
    [("postgresql", SETUP, POSTGRESQL), ("mariadb", "", MARIADB), ("sqlite", "", SQLITE)],
    ids=["postgresql", "mariadb", "sqlite"],
)
def test_each_type_keeps_its_value(engine, setup, cases, load, dataset, streamed):
    declared = ", ".join(f"c{n} {case[0]}" for n, case in enumerate(cases))
    rows = f"({', '.join(case[1] for case in cases)}), ({', '.join(['null'] * len(cases))})"
    url = load(engine, f"{setup} create table t ({declared}); insert into t values {rows}")
    found = streamed(dataset(f"{url}#t", timezone="America/Chicago"))
    assert [(case[0], *got) for case, got in zip(cases, found.values(), strict=True)] == [
        (name, kind, [value, None]) for name, _, kind, value in cases
    ]


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite"])
def test_random_values_arrive_unchanged(engine, load, dataset, streamed, monkeypatch):
    for module in ("postgres.stream", "mysql.stream"):
        monkeypatch.setattr(f"tieout.engines.{module}._BATCH_BYTES", 500)
    draw = random.Random(7)
    pieces = ['"', "'", ",", "\n", "\r", "\r\n", "\\", "\\.", "\\N", "NULL", " ", "\ufeff", "é", "恒", "😀", "\t"]
    # The lengths at which MySQL changes how it sends one.
    texts = ["x" * size for size in (0, 250, 251, 252, 254, 255, 65535, 65536)] + pieces
    texts += ["".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(300)]
    rows = [
        (
            text if n < 30 or draw.random() < 0.8 else None,
            str(draw.randrange(-(2**63) + 1, 2**63)),
            str(Decimal(draw.randrange(-(10**12), 10**12)).scaleb(-4)),
            str(datetime(1000, 1, 1) + timedelta(seconds=draw.randrange(10**11))),
        )
        for n, text in enumerate(texts)
    ]
    literals = [["null" if v is None else "'" + v.replace("'", "''") + "'" for v in row] for row in rows]
    text = "mediumtext" if engine == "mariadb" else "text"
    url = load(
        engine,
        f"create table t (s {text}, i bigint, d decimal(18,4), m $timestamp);"
        f" insert into t values {', '.join('(' + ', '.join(row) + ')' for row in literals)}",
    )
    found = streamed(dataset(f"{url}#t"))
    assert list(zip(*(values for _, values in found.values()), strict=True)) == rows
    assert streamed(dataset(url, query="select s from t"))["s"][1] == [row[0] for row in rows]


def test_a_late_misfit_keeps_the_rows_before_it(load, dataset, streamed, monkeypatch):
    monkeypatch.setattr("tieout.engines.mysql.stream._BATCH_BYTES", 2000)
    url = load(
        "mariadb",
        """create table t (id int primary key, m timestamp(3) null, big bigint unsigned, same datetime(3));
        insert into t select seq, if(seq = 900, 0, '2020-01-10 10:00:00.5'), if(seq = 1500, ~0, seq),
          if(seq = 1800, 0, '2020-01-01') from seq_1_to_2000""",
    )
    found = streamed(dataset(f"{url}#t"))
    ids = range(1, 2001)
    zero = "0000-00-00 00:00:00"
    assert found["m"] == ("instant*", [zero if n == 900 else "2020-01-10 10:00:00.5+00:00" for n in ids])
    assert found["big"] == ("integer", [str(2**64 - 1 if n == 1500 else n) for n in ids])
    assert found["same"] == ("timestamp*", [zero if n == 1800 else "2020-01-01 00:00:00" for n in ids])


def test_sqlite_types_come_from_all_rows_not_the_first(load, dataset, streamed):
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)"
    query = f"{rows} select case when i < 500 then i else 'x' end as v, case when i = 500 then 2.5 end as late from n"
    found = streamed(dataset(load("sqlite", "create table t (a)"), query=query))
    assert found == {"v": ("text", [*map(str, range(1, 500)), "x"]), "late": ("float", [None] * 499 + ["2.5"])}


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite"])
def test_an_empty_table_keeps_its_types(engine, load, dataset, streamed):
    url = load(engine, "create table t (i integer, d decimal(40,2), day date, s text)")
    kinds = {"i": "integer", "d": "decimal", "day": "date", "s": "text"}
    assert streamed(dataset(f"{url}#t")) == {name: (kind, []) for name, kind in kinds.items()}


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite"])
def test_streaming_does_not_import_pandas(engine, load, tmp_path):
    url = load(engine, "create table t (id integer, s text); insert into t values (1, 'a')")
    (tmp_path / "t.csv").write_text("id,s\n1,a\n")
    script = "import sys, tieout; print(tieout.diff(*sys.argv[1:]).status, 'pandas' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, f"{url}#t", tmp_path / "t.csv"], text=True)
    assert printed == "pass False\n"


def test_mysql_streams_rows_of_16_mb_and_more(load, dataset):
    packet = 2**24 - 1
    # A row that ends just before, at and after the end of a packet; a cell of 16 MB, first in its row; three packets.
    sizes = [(3, 4), (9_000_000, packet - 9_000_000 - 11), (9_000_000, packet - 9_000_000 - 10), (5, 0)]
    sizes += [(9_000_000, packet - 9_000_000 - 9), (2**24, 1), (2**24, 2**24), (1, 2)]
    rows = ", ".join(f"({n}, {a}, {b})" for n, (a, b) in enumerate(sizes))
    url = load("mariadb", f"create table t (id int, a int, b int); insert into t values {rows}")
    data = dataset(url, query="select repeat('x', a) a, cast(repeat('y', b) as binary) b, id from t")
    local = data.localize(data.select(["a", "b", "id"]))
    found = data.local.rows(
        f"SELECT length(a), octet_length(b), trim(a, 'x') || trim(decode(b), 'y') FROM {local.sql} ORDER BY id"
    )
    assert found == [(a, b, "") for a, b in sizes]
    assert data.connection.rows("SELECT 1") == [(1,)]


def test_mysql_tells_long_texts_apart_by_their_ends(load, checks):
    rows = ", ".join(f"({n}, concat(repeat('x', 9000), '{end}'))" for n, end in enumerate("bcabcab"))
    found = checks(
        """
        datasets: {t: {connection: db, table: t}, some: {connection: db, table: t, where: id < 6}}
        checks:
          values:
            kind: rules
            dataset: t
            rules:
              - {metric: distinct, column: s, eq: 3}
              - {metric: row_count, by: [s], gte: 2}
              - {metric: sql, sql: count(*), by: [s], gte: 2}
              - {column: id, gt: 2, rate: 50%, by: [s]}
              - {column: s, unique: true, where: id < 3}
              - {column: s, unique: true}
          shape: {kind: profile, dataset: t, columns: [s]}
          same: {kind: compare, source: t, target: some, ignore: [id]}
        """,
        db=load("mariadb", f"create table t (id int, s text); insert into t values {rows}"),
    )
    assert [rule["status"] for rule in found["values"]["rules"]] == ["pass"] * 5 + ["fail"]
    assert found["values"]["rules"][-1]["not_match"] == 7
    profile = found["shape"]["columns"]["s"]
    assert [value["count"] for value in profile["values"]] == [3, 2, 2]
    assert (found["same"]["matched"], found["same"]["missing"]) == (6, 1)
