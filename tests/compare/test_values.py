"""Values are compared, not their storage."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engines import PUSHDOWN, RICHLY_TYPED

import tieout

UUID = "0a000000-0000-4000-8000-00000000000b"
# The two types, the pairs that are equal, and the pairs that are not.
CASES = {
    "integer and decimal": ("bigint", "decimal(9,2)", [(1, "1.00")], [(10, "10.25"), (0, "null")]),
    "wide numbers": (
        "decimal(38,0)",
        "decimal(38,20)",
        [(5, 5), (0, 0)],
        [(2**64, 1), (1, "'1.00000000000000000001'")],
    ),
    "halves of a wide number": ("decimal(38,0)", "decimal(38,0)", [(2**64, 2**64)], [(2**64, 1)]),
    "double and integer": ("double precision", "bigint", [("1e15", 10**15)], [(2**53, 2**53 + 1)]),
    "double and decimal": ("double precision", "decimal(9,2)", [("-0.27", "-0.27"), ("'-0'", 0)], [("'NaN'", 0)]),
    "single and double": ("real", "double precision", [(15.1, 15.1), ("'NaN'", "'NaN'")], [(15.1, 15.1000001)]),
    "boolean and integer": ("boolean", "integer", [("true", 1), ("false", 0)], [("true", 2), ("null", 0)]),
    "text and integer": (
        "text",
        "integer",
        [("'-007'", -7), ("' +1e3 '", 1000), ("'12.0'", 12), ("'-0'", 0)],
        [("'007'", 7), ("'12.7'", 13), ("'0x1F'", 31), ("'1_000'", 1000), ("'x'", "null"), ("''", "null")],
    ),
    "text and double": (
        "text",
        "double precision",
        [("'0.10000000000000001'", 0.1), ("'1e308'", "1e308"), ("'-inf'", "'-Infinity'"), ("'nan'", "'NaN'")],
        [("'9007199254740993'", 2**53), ("'1e-999'", 0), ("'1e999'", "'Infinity'")],
    ),
    "text and single": ("text", "real", [("'15.1'", 15.1), ("'15.1000004'", 15.1)], [("'16777217'", 2**24)]),
    "text and boolean": ("text", "boolean", [("'Y'", "true"), ("'0'", "false")], [("'2'", "true")]),
    "date and timestamp": (
        "date",
        "timestamp",
        [("'2024-01-31'", "'2024-01-31'"), ("'infinity'", "'infinity'")],
        [("'2024-01-31'", "'2024-01-31 00:00:00.000001'")],
    ),
    "text and date": (
        "text",
        "date",
        [("'2024-1-5'", "'2024-01-05'"), ("'2024-01-05T00:00'", "'2024-01-05'")],
        [("'2024-01-05 10:00'", "'2024-01-05'"), ("'2024-02-30'", "null"), ("'epoch'", "'1970-01-01'")],
    ),
    "text and instant": (
        "text",
        "timestamptz",
        [("'2024-01-05T12:00+02:00'", "'2024-01-05 10:00+00'"), ("'2024-01-05 10:00'", "'2024-01-05 10:00+00'")],
        [("'2024-01-05 10:00:00.0000001'", "'2024-01-05 10:00+00'")],
    ),
    "text and time": ("text", "time", [("'8:30'", "'08:30:00'")], [("'8'", "'00:00:08'"), ("''", "'00:00'")]),
    "intervals": ("interval", "interval", [("'1 day'", "'24 hours'")], [("'1 month'", "'30 days'")]),
    "text and interval": ("text", "interval", [("'1 year 2 mons 01:00'", "'14 months 1 hour'")], [("'x'", "null")]),
    "text and UUID": ("text", "uuid", [(f"'{UUID.upper()}'", f"'{UUID}'")], [("'nobody'", "null")]),
    "text and bytes": ("text", "bytea", [("'ab'", "'ab'"), ("'0x6162'", "'ab'")], [("'6162'", "'ab'")]),
    "JSON": (
        "json",
        "json",
        [("""'{"a": 1.0, "b": ["\\u00e9", 1e2]}'""", """'{"b":["é",100],"a":1}'""")],
        [
            ("'[1, 2]'", "'[2, 1]'"),
            ("'[1]'", """'["1"]'"""),
            ("'[1]'", """'["n1"]'"""),
            ("'0.12345678901234567890'", "'0.12345678901234567891'"),
            ("'null'", "null"),
        ],
    ),
    "text and JSON": ("text", "json", [("""'{"a" : 1}'""", """'{"a":1}'""")], [("'{'", "'{}'")]),
    "arrays": (
        "integer[]",
        "decimal(9,2)[]",
        [("array[1, null]", "array[1.00, null]")],
        [("array[1, 2]", "array[2, 1]"), ("array[1]", "array[1.01]")],
    ),
    "text and array": (
        "text",
        "text[]",
        [("""'["a", "b c"]'""", "array['a', 'b c']"), ("""'{a,"b c",NULL}'""", "array['a', 'b c', null]")],
        [("'{a}'", "array['A']")],
    ),
    "text and numbers": ("text", "integer[]", [("'{1,-2}'", "array[1, -2]")], [("'{1.5}'", "array[2]")]),
    "arrays of times": (
        "text",
        "timestamp[]",
        [("'{\"2024-01-05 10:00\"}'", "array[timestamp '2024-01-05 10:00']")],
        [],
    ),
    "arrays of intervals": (
        "text",
        "interval[]",
        [("""'["P1M", "24:00"]'""", "array[interval '1 month', interval '1 day']")],
        [("""'["P30D"]'""", "array[interval '1 month']")],
    ),
    "arrays with NaN": (
        "text",
        "double precision[]",
        [("'{NaN,-Infinity}'", "array['NaN'::float8, '-Infinity'::float8]")],
        [("'{Infinity}'", "array['-Infinity'::float8]"), ("'{NULL}'", "array['NaN'::float8]")],
    ),
    "ISO durations": (
        "text",
        "interval",
        [("'P1Y2M1W1DT2H3M4.5S'", "'14 months 8 days 02:03:04.5'"), ("'-PT1H30M'", "'-01:30:00'")],
        [("'P1M'", "'1 minute'"), ("'P'", "'0 seconds'"), ("'PT0.0000001S'", "'0 seconds'"), ("'PT'", "null")],
    ),
    "number and JSON": (
        "decimal(9,2)",
        "json",
        [(1, "'1'"), (0.5, "'5e-1'")],
        [(1, """'"1"'"""), (1, "'true'"), ("null", "'null'")],
    ),
    "arrays of singles": ("real[]", "decimal(3,1)[]", [("array[15.1]", "array[15.1]")], []),
    "nothing in common": ("integer", "date", [("null", "null")], [(20240131, "'2024-01-31'")]),
    "text": ("text", "text", [("'a'", "'a'")], [("'a'", "'a '"), ("''", "null")]),
}


def changed_ids(check):
    assert check["missing"] == check["extra"] == 0
    return [int(row["source"]["id"]) for row in check["samples"]]


@pytest.mark.parametrize("engine", RICHLY_TYPED)
@pytest.mark.parametrize("name", CASES)
def test_equality(name, engine, cells):
    source, target, equal, unequal = CASES[name]
    check = cells(source, target, equal + unequal, engine=engine)
    assert changed_ids(check) == list(range(len(equal), len(equal + unequal)))


@pytest.mark.parametrize("connections", [1, 2])
@pytest.mark.parametrize(
    ("engine", "source", "target", "terms", "equal", "unequal"),
    [
        (
            "postgresql",
            "text",
            "inet",
            "",
            [("2001:0DB8:0:0:0:0:0:1", "2001:db8::1"), ("10.0.0.1/32", "10.0.0.1"), ("0::/128", "::")],
            [
                ("1::2:0", "1::2"),
                ("10.0.0.1/24", "10.0.0.1"),
                ("::1/32", "::1"),
                ("1:::2", "1::2"),
                ("1::2::3", "1::2"),
            ],
        ),
        ("postgresql", "char(3)[]", "text[]", "", [("{a}", "{a}")], [("{a}", '{"a  "}')]),
        ("postgresql", "integer[]", "integer[]", "", [("[0:1]={7,8}", "[0:1]={7,8}")], [("[0:1]={7,8}", "{7,8}")]),
        ("postgresql", "text", "jsonb", "normalize: case", [('{"A":1}', '{"A": 1}')], [('{"A": "X"}', '{"a": "x"}')]),
        ("postgresql", "bytea", "bytea", "normalize: empty_is_null", [(None, "")], [(None, "a")]),
        ("postgresql", "text", "bytea", "normalize: empty_is_null", [("\\x", ""), ("", "")], [("\\x00", "")]),
        ("mariadb", "varchar(5)", "int(3) zerofill", "", [("7", "7")], [("007", "7")]),
        ("mariadb", "date", "datetime", "", [("0000-00-00", "0000-00-00")], [("0000-00-00", None)]),
    ],
)
def test_one_connection_judges_as_two_do(engine, source, target, terms, equal, unequal, connections, load, checks):
    sql = ""
    for side, (name, type) in enumerate((("a", source), ("b", target))):
        literals = ["null" if pair[side] is None else f"'{pair[side]}'" for pair in unequal + equal]
        values = ", ".join(f"({n}, {literal})" for n, literal in enumerate(literals))
        sql += f"create table {name} (id integer, v {type}); insert into {name} values {values};"
    url = load(engine, sql)
    found = checks(
        f"""
        datasets: {{a: {{connection: db1, table: a}}, b: {{connection: db{connections}, table: b}}}}
        checks: {{c: {{kind: compare, source: a, target: b, key: id, columns: {{v: {{{terms}}}}}}}}}
        """,
        db1=url,
        db2={"url": url, "timeout": "5m"},
    )
    assert changed_ids(found["c"]) == list(range(len(unequal)))


def test_a_set_is_the_array_of_its_members(load):
    rows = "create table t (id integer, v {}); insert into t values (0, {}), (1, {}), (2, {})"
    source = load("mariadb", rows.format("set('a', 'b')", "'a,b'", "''", "'a'"))
    target = load("postgresql", rows.format("text[]", "'{a,b}'", "'{}'", "'{b}'"))
    assert changed_ids(tieout.diff(f"{source}#t", f"{target}#t", "id").to_dict()["checks"][0]) == [2]


def test_only_the_times_in_a_struct_are_read_as_times(cells):
    stored = "{'at': '2026-01-02 03:04:05', 'note': '2026-01-02'}"
    texts = [("T03:04:05", ""), ("T03:04:06", ""), ("T03:04:05", " 00:00")]
    pairs = [(stored, f"""'{{"note": "2026-01-02{note}", "at": "2026-01-02{at}"}}'""") for at, note in texts]
    assert changed_ids(cells('struct("at" timestamp, note text)', "json", pairs)) == [1, 2]


def test_nested_times_in_two_zones_differ_among_many_equal_rows(load, checks):
    table = "create table t as select i as id, if(i = 0, [timestamp '2024-01-01'], []) as v from range(99) t(i)"
    found = checks(
        """
        datasets: {a: {connection: east, table: t}, b: {connection: west, table: t}}
        checks: {c: {kind: compare, source: a, target: b, key: id}}
        """,
        east={"url": load("duckdb", table), "timezone": "Asia/Taipei"},
        west=load("duckdb", table),
    )
    assert changed_ids(found["c"]) == [0]


def test_the_ends_of_a_double_and_an_offset_with_seconds(cells):
    ends = [("'5e-324'", "'5e-324'"), ("'4.9406564584124654E-324'", "'5e-324'"), ("'5e-324'", 0)]
    ends.insert(0, ("'1.7976931348623157E308'", "'1.7976931348623157e308'"))
    assert changed_ids(cells("text", "double", ends)) == [3]
    times = [("'1930-05-01 12:00:00+01:19:32'", f"'1930-05-01 10:{clock}+00'") for clock in ("40:28", "41:00")]
    assert changed_ids(cells("text", "timestamptz", times)) == [1]


def test_text_that_duckdb_hashes_alike_is_told_apart(compare):
    check = compare(
        """create table words as select 'aaaaaaa' || chr(i::int) || 'aaaaaaa' || chr(j::int) || 'zz' as v
            from range(48, 123) x(i), range(48, 123) y(j);
        create table twins as select row_number() over () as id, min(v) as one, max(v) as other
            from words group by hash(v) having count(*) > 1;
        create table a as select id, one as v from twins; create table b as select id, other as v from twins"""
    )
    assert check["changed"] == check["source_rows"] > 0


@pytest.mark.parametrize("engine", RICHLY_TYPED)
@pytest.mark.parametrize("source", ["timestamp", "text"])
def test_a_zoneless_time_is_in_the_suites_zone(source, engine, cells):
    pairs = [
        ("'2024-07-01 12:00'", "'2024-07-01 17:00+00'"),
        ("'2024-11-03 01:30'", "'2024-11-03 06:30+00'"),  # the earlier of the two
        ("'1960-01-01 00:00'", "'1960-01-01 06:00+00'"),
        ("'9999-12-31 23:59:59'", "'9999-12-31 23:59:59-06'"),
        ("'2024-11-03 01:30'", "'2024-11-03 07:30+00'"),
        ("'2024-07-01 12:00'", "'2024-07-01 12:00+00'"),
        ("'2400-01-01 12:00'", "'2400-01-01 12:00+00'"),
    ]
    assert changed_ids(cells(source, "timestamptz", pairs, engine=engine, top="timezone: America/Chicago")) == [4, 5, 6]


def test_text_with_an_offset_opposite_a_zoneless_time(cells):
    pairs = [
        ("'2024-11-03T06:30Z'", "'2024-11-03 01:30'"),
        ("'2024-11-03T07:30Z'", "'2024-11-03 01:30'"),
        ("'2024-03-10 02:30'", "'2024-03-10 03:30'"),  # one instant, but neither says so
    ]
    assert changed_ids(cells("text", "timestamp", pairs, top="timezone: America/Chicago")) == [1, 2]


def test_connections_in_two_zones(load, checks):
    table = "create table t as select 1 as id, timestamp '2024-01-01 {}' as seen, date '2024-01-01' as day"
    found = checks(
        """
        datasets: {a: {connection: east, table: t}, b: {connection: west, table: t}}
        checks: {c: {kind: compare, source: a, target: b, key: id}}
        """,
        east={"url": load("duckdb", table.format("18:00")), "timezone": "Asia/Taipei"},
        west=load("duckdb", table.format("10:00")),
    )
    assert found["c"]["matched"] == 1


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanoseconds_count(zone, tmp_path):
    second = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
    fine = pa.array([second * 10**9 + nanos for nanos in (0, 1000, 1001)], pa.timestamp("ns", zone))
    coarse = pa.array([second * 10**6 + micros for micros in (0, 1, 1)], pa.timestamp("us", zone))
    for name, times in (("a", fine), ("b", coarse)):
        pq.write_table(pa.table({"id": [0, 1, 2], "v": times}), tmp_path / f"{name}.parquet")
    (check,) = tieout.diff(tmp_path / "a.parquet", tmp_path / "b.parquet", "id").to_dict()["checks"]
    assert changed_ids(check) == [2]
    assert check["columns"]["v"]["causes"][0]["text"].startswith("cut to the microsecond")


def test_values_that_only_mariadb_can_hold(cells):
    wide = "1" + "0" * 50
    assert changed_ids(
        cells("decimal(60,2)", "decimal(65,4)", [(wide, wide), (wide, wide + ".0001")], engine="mariadb")
    ) == [1]
    zero = "'0000-00-00'"
    assert changed_ids(cells("date", "date", [(zero, zero), (zero, "null")], engine="mariadb")) == [1]
    odd = [(zero, "null"), ("'2024-00-00'", "null"), ("'2024-01-01'", "'2024-01-01'")]
    assert changed_ids(cells("date", "timestamp null", odd, engine="mariadb", top="timezone: Europe/London")) == [0, 1]
    long = "concat(repeat('x', 20000), '{}')"
    assert changed_ids(cells("text", "text", [(long.format("a"), long.format("b"))], engine="mariadb")) == [0]
    assert changed_ids(
        cells("blob", "blob", [("'a'", "'a'"), (long.format("a"), long.format("b"))], engine="mariadb")
    ) == [1]


TOLERANCES = [
    ("double precision", "0.01", [(1.1, 1.11), (1.11, 1.1), ("'NaN'", "'NaN'")], [(1.1, 1.1100000001), ("'NaN'", 1)]),
    ("decimal(38,2)", "0.01", [(f"{10**30}.01", 10**30)], [(f"{10**30}.02", 10**30), (1, "null")]),
    ("decimal(9,3)", "10%", [(0.3, 0.33), (-0.3, -0.27)], [(0.3, 0.331), (0.27, 0.3), (0, 0.001)]),
    ("text", "0.5", [("'1'", "'1.5'"), ("'01.0'", "'1'"), ("'x'", "'x'")], [("'1'", "'1.51'"), ("'x'", "'y'")]),
    (
        "timestamp",
        "2s",
        [("'2024-01-01'", "'2024-01-01 00:00:02'")],
        [("'2024-01-01'", "'2024-01-01 00:00:02.000001'")],
    ),
    ("text", "1h", [("'2024-01-01'", "'2024-01-01T02:00+01'"), ("'8:00'", "'09:00'")], [("'8:00'", "'9:01'")]),
    ("time", "500ms", [("'10:00:00'", "'10:00:00.5'")], [("'10:00:00'", "'10:00:00.6'")]),
]


@pytest.mark.parametrize(("type", "tolerance", "close", "apart"), TOLERANCES)
def test_a_tolerance_includes_its_edge(type, tolerance, close, apart, cells):
    check = cells(type, type, close + apart, f"tolerance: {tolerance}")
    assert changed_ids(check) == list(range(len(close), len(close + apart)))


def test_a_tolerance_for_the_whole_check_leaves_keys_flags_and_codes_alone(compare):
    check = compare(
        """create table a as select 1 as id, 1.0 as n, '1.0' as t, '007' as zip, true as flag, 'x' as word;
        create table b as select 1 as id, 1.9 as n, '1.9' as t, '7' as zip, false as flag, 'x' as word""",
        "key: id\ntolerance: 1",
    )
    assert set(check["columns"]) == {"zip", "flag"}


@pytest.mark.parametrize("engine", PUSHDOWN)
def test_a_code_that_is_not_listed_differs_even_from_itself(engine, cells):
    pairs = [("'A'", "'1'"), ("' b'", "'2'"), ("null", "'0'"), ("'N'", "null"), ("'C'", "'C'"), ("'A'", "'2'")]
    terms = "map: {A: 1, B: 2, null: 0, N: null}, normalize: [trim, case]"
    assert changed_ids(cells("varchar(5)", "varchar(5)", pairs, terms, engine=engine)) == [4, 5]


def test_codes_are_read_as_the_sources_type(cells):
    pairs = [("1.00", "true"), ("2.50", "false"), ("null", "null"), ("3", "null")]
    assert changed_ids(cells("decimal(4,2)", "boolean", pairs, "map: {1: yes, 2.5: no}")) == [3]
