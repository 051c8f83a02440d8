"""Where Spark's types and SQL have ways of their own."""

import json

import pytest

import tieout

# For each column: a value in Spark's SQL, the same in DuckDB's, and its nearest neighbour there.
VALUES = {
    "big": ("9223372036854775807L", "9223372036854775807", "9223372036854775806"),
    "wide": (f"{'9' * 20}.{'9' * 18}BD", f"{'9' * 20}.{'9' * 18}", f"{'9' * 20}.{'9' * 17}8"),
    "ratio": ("0.30000000000000004D", "0.30000000000000004::double", "0.3::double"),
    "single": ("15.1F", "15.1::double", "15.100000381469727::double"),
    "flag": ("true", "true", "false"),
    "word": (r"'é\u0000😀 '", "'é' || chr(0) || '😀 '", "'é' || chr(0) || '😀'"),
    "bytes": ("X'00FF'", r"'\x00\xFF'::blob", r"'\x00'::blob"),
    "day": ("date '1582-10-10'", "date '1582-10-10'", "date '1582-10-11'"),
    # Amsterdam skips the first of these times, and has the second twice.
    "wall": (
        "timestamp_ntz '2024-03-31 02:30:00.000001'",
        *(f"'2024-03-31 0{h}:30:00.000001'::timestamp" for h in "23"),
    ),
    "instant": ("timestamp '2024-10-27 01:30:00Z'", *(f"timestamptz '2024-10-27 0{h}:30:00Z'" for h in "10")),
    "span": ("interval '-1 02:00:00.000001' day to second", "interval '-93600000001 us'", "interval '-26 hours'"),
    "term": ("interval '-1-2' year to month", "interval '-14 months'", "interval '-10 months'"),
    "items": ("array(1, null)", "[1, null]", "[1]"),
    "record": ("named_struct('a', 1, 'b', cast(null as int))", "{a: 1, b: null::int}", "{a: 1, b: 0}"),
}


@pytest.fixture
def judge(checks, server):
    """`judge(query, rule, ...)` is the JSON of each rule."""

    def judge(query, *rules, top=""):
        text = f"{top}\ndatasets: {{t: {{connection: db, query: {json.dumps(query, ensure_ascii=False)}}}}}\n"
        text += "checks:\n  c:\n    kind: rules\n    dataset: t\n    rules:\n"
        check = checks(text + "".join(f"      - {rule}\n" for rule in rules), db=server)["c"]
        assert "rules" in check, check["message"]
        assert not [rule["message"] for rule in check["rules"] if rule["status"] == "error"]
        return check["rules"]

    return judge


def test_no_digit_is_lost_on_the_way_to_another_engine(spark, load):
    def select(id, side):
        return f"select {id} as id, " + ", ".join(f"{sql[side]} as {name}" for name, sql in VALUES.items())

    source = spark.sql(f"{select(1, 0)} union all {select(2, 0)}".replace(r"'é\u0000😀 '", "'é' || chr(0) || '😀 '"))
    target = load("duckdb", f"create table t as {select(1, 1)} union all {select(2, 2)}")
    (check,) = tieout.diff(source, f"{target}#t", key="id", timezone="Europe/Amsterdam").to_dict()["checks"]
    assert check["status"] == "fail", check["message"]
    assert {name: column["changed"] for name, column in check["columns"].items()} == dict.fromkeys(VALUES, 1)
    assert (check["matched"], check["changed"]) == (1, 1)


def test_the_cluster_tells_near_values_apart(checks, server):
    pairs = {
        "word": ("'a' collate UTF8_LCASE", "'A' collate UTF8_LCASE"),
        "padded": ("'a' collate UTF8_BINARY_RTRIM", "'a ' collate UTF8_BINARY_RTRIM"),
        "wide": ("1L", f"cast('1.{'0' * 18}1' as decimal(38, 19))"),
        "single": ("123456790F", "123456792D"),
        "instant": ("timestamp '2024-10-27 01:30:00Z'", "timestamp_ntz '2024-10-27 02:30:00'"),
        "nested": ("array(timestamp '2024-01-01 00:00:00.000001')", "array(timestamp '2024-01-01 00:00:00')"),
        "pairs": ("map('a', 1, 'b', null)", "map('a', 1)"),
    }
    datasets = {}
    for side, name in enumerate("ab"):  # each row differs in one column alone
        values = ", ".join(f"if(id = {n}, {both[side]}, null) as {c}" for n, (c, both) in enumerate(pairs.items()))
        datasets[name] = {"connection": "db", "query": f"select id, {values} from range(8)"}
    text = f"timezone: Europe/Amsterdam\ndatasets: {json.dumps(datasets)}\n"
    check = checks(text + "checks: {c: {kind: compare, source: a, target: b, key: id}}", db=server)["c"]
    assert check["status"] == "fail", check["message"]
    assert {name: column["changed"] for name, column in check["columns"].items()} == dict.fromkeys(pairs, 1)


def test_text_is_exact_under_any_collation(judge):
    query = "select col1 collate UNICODE_CI_AI as w from values ('paid'), ('PAID'), ('páid')"
    equal, unique, distinct = judge(
        query, "{column: w, in: [paid]}", "{column: w, unique: true}", "{metric: distinct, column: w, eq: 3}"
    )
    assert (equal["match"], unique["match"], distinct["value"]) == (1, 3, "3")


def test_a_char_column_has_no_padding(load):
    url = load("spark", "create table t (w char(5)); insert into t values ('ab');")
    (check,) = tieout.profile(f"{url}#t").to_dict()["checks"]
    assert check["columns"]["w"]["values"] == [{"value": "ab", "count": 1}]


def test_text_in_a_rule_stays_text(judge):
    query = r"select concat('$', '{env:HOME} it', chr(39), 's ', chr(92)) as `a``b`"
    (rule,) = judge(query, r"""{column: "a`b", in: ["$${env:HOME} it's \\"]}""")
    assert rule["match"] == 1


def test_numbers_past_64_bits(judge):
    query = "select 9223372036854775807L as n, col1 as x from values (1e300), (0.5D), (double('NaN'))"
    total, whole = judge(query, "{metric: sum, column: n, gt: 0}", "{column: x, type: integer}")
    assert total["value"] == str(3 * (2**63 - 1))
    assert (whole["match"], whole["type_mismatch"]) == (1, 2)


def test_times_with_and_without_zone(judge):
    query = (
        "select timestamp_ntz '2024-03-31 02:30:00' as wall, col1 as instant"
        " from values (timestamp '2024-10-27 00:30:00Z'), (timestamp '2024-10-27 01:30:00Z')"
    )
    (rule,) = judge(query, "{column: instant, lt: '2024-10-27T02:00:00+01:00'}", top="timezone: Europe/Amsterdam")
    assert rule["match"] == 1
    assert rule["samples"][0]["row"] == {"instant": "2024-10-27 01:30:00+00:00", "wall": "2024-03-31 02:30:00"}


def test_a_profile_of_numbers_at_the_ends_of_their_types(server, monkeypatch):
    monkeypatch.setattr("tieout.checks.profile.frequencies.FETCHED_VALUES", 0)
    query = "select * from values (0.000000001BD, 1e300, 15.1F), (0.000000002BD, 3e300, 15.3F) t (tiny, huge, single)"
    (check,) = tieout.profile(server, query=query).to_dict()["checks"]
    assert check["status"] == "pass", check["message"]
    averages = {name: float(column["avg"]) for name, column in check["columns"].items()}
    assert averages == {"tiny": 1.5e-9, "huge": 2e300, "single": 15.2}
