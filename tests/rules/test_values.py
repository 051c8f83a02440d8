"""What each engine gets wrong when left to itself."""

import json

import pandas as pd
import pytest
from engines import RICHLY_TYPED

import tieout

SERVERS = ["duckdb", "postgresql", "mariadb"]


def matches(rules):
    return [rule.get("match", rule["message"]) for rule in rules]


@pytest.mark.parametrize("engine", SERVERS)
def test_a_four_byte_float_is_what_it_prints_as(judge, engine):
    sql = "create table t (f float4); insert into t values (15.1), (0.1), (1234567);"
    rules = ["eq: 15.1", "gt: 15.1", "lte: 15.1", "eq: 15.1000001", "lt: 15.1000001", "in: [0.1, 1234567]", "lt: 1e39"]
    found = judge(engine, sql, *(f"column: f, {rule}" for rule in rules), "metric: sum, column: f, eq: 1234582.2")
    assert matches(found[:-1]) == [1, 1, 2, 0, 2, 2, 3]
    assert found[-1]["status"] == "pass"
    assert {sample["row"]["f"] for sample in found[3]["samples"]} == {"15.1", "0.1", "1234567"}


@pytest.mark.parametrize(
    ("engine", "type"), [("duckdb", "double"), ("postgresql", "float8"), ("postgresql", "numeric")]
)
def test_nan_is_in_no_order(judge, engine, type):
    sql = f"create table t (x {type}); insert into t values ('NaN'), ('Infinity'), (1);"
    rules = ["gt: 0", "lt: 5", "gte: -1e300", "type: decimal", "type: float", "ne: 1"]
    found = judge(engine, sql, *(f"column: x, {rule}" for rule in rules), "metric: max, column: x, gt: 0")
    assert matches(found[:-1]) == [2, 1, 2, 1, 3, 2]
    assert (found[-1]["status"], found[-1]["value"]) == ("fail", None)


@pytest.mark.parametrize("engine", SERVERS)
def test_only_the_padding_of_char_is_not_data(judge, engine):
    sql = "create table t (c char(5), v varchar(5)); insert into t values ('ab', 'ab '), ('', ' ');"
    found = judge(
        engine, sql, "column: c, eq: ab", "column: c, length: 2", "column: v, eq: ab", "column: v, not_empty: true"
    )
    assert matches(found) == [1, 1, 0, 2]
    assert found[0]["empty"] == 1


def test_a_zero_date_fits_no_type(judge):
    sql = """create table t (d date, m datetime, s timestamp null);
        insert into t values ('0000-00-00', '2024-00-10', '0000-00-00'), ('2024-01-01', '2024-01-01', '2024-01-01');"""
    found = judge("mariadb", sql, "each: [d, m, s], lte: 2030-01-01", "column: d, not_null: true")
    assert [(rule["match"], rule["type_mismatch"], rule["null"]) for rule in found] == [(1, 1, 0)] * 3 + [(2, 0, 0)]


@pytest.mark.parametrize(
    ("engine", "type", "value"),
    [
        ("mariadb", "timestamp", "2024-07-01 10:00:00"),
        *((e, "timestamptz", "2024-07-01 10:00:00+00") for e in SERVERS[:2]),
    ],
)
def test_an_instant_meets_a_time_in_the_suites_zone(judge, engine, type, value):
    sql = f"create table t (at_ {type}); insert into t values ('{value}');"
    rules = ["eq: 2024-07-01 05:00", "eq: 2024-07-01T12:00:00+02:00", "lt: 9999-12-31 23:59:59", "eq: 2024-07-01 10:00"]
    found = judge(engine, sql, *(f"column: at_, {rule}" for rule in rules), top="timezone: America/Chicago")
    assert matches(found) == [1, 1, 1, 0]
    assert found[-1]["samples"][0]["row"] == {"at_": "2024-07-01 10:00:00+00:00"}


def test_a_time_in_the_repeated_hour_is_the_earlier_one(judge, engine):
    sql = "create table t (m $timestamp); insert into t values ('2024-10-27 02:45:00'), ('2024-10-27 03:00:00');"
    rules = ["eq: 2024-10-27T02:45+02:00", "eq: 2024-10-27T02:45+01:00", "lt: 2024-10-27T02:15+01:00"]
    assert matches(judge(engine, sql, *(f"column: m, {r}" for r in rules), top="timezone: Europe/Paris")) == [1, 0, 1]


def test_letter_case_is_ignored_alike(judge, engine):
    sql = "create table t (v varchar(9)); insert into t values ('ÄRGER'), ('ärger'), ('arger'), ('ΟΔΟΣ'), ('οδος');"
    rules = ["in: [Ärger, οδοσ]", "contains: ä", "unique: true", "matches: är.*"]
    assert matches(judge(engine, sql, *(f"column: v, ignore_case: true, {rule}" for rule in rules))) == [4, 2, 1, 2]


def test_long_text_is_told_apart_by_its_end(judge, engine):
    rows = ", ".join(f"('{'x' * 20_000}{end}')" for end in "abb")
    assert matches(
        judge(engine, f"create table t (v text); insert into t values {rows};", "column: v, unique: true")
    ) == [1]


def test_booleans_and_times_of_day(judge, engine):
    sql = "create table t (b boolean, opens time); insert into t values (true, '07:00:00'), (false, '19:30:00');"
    rules = ["column: b, eq: true", "column: b, type: boolean", "column: opens, lte: '7:00'"]
    assert matches(judge(engine, sql, *rules, "metric: max, column: opens, eq: '19:30'"))[:3] == [1, 2, 1]


@pytest.mark.parametrize("engine", SERVERS)
def test_a_uuid_has_no_letter_case(judge, engine):
    one = "0a000000-0000-4000-8000-00000000000a"
    sql = f"""create table t (u uuid); insert into t values ('{one}');
        create table p (u varchar(36)); insert into p values ('{one.upper()}');"""
    assert matches(judge(engine, sql, f"column: u, eq: {one.upper()}", "column: u, references: p")) == [1, 1]


def test_blanks_match_only_where_every_key_asks_for_them(judge, engine):
    sql = "create table t (v varchar(3)); insert into t values (null), (''), ('a');"
    rules = ["in: [a, null]", "eq: null", "eq: ''", "in: ['null']", "in: [a, ''], length: 1", "ne: b", "not_in: ['']"]
    found = judge(engine, sql, *(f"column: v, {rule}" for rule in rules))
    assert [(rule["match"], rule["null"], rule["empty"]) for rule in found] == [
        (2, 0, 1),
        (1, 0, 1),
        (1, 1, 0),
        (0, 1, 1),
        *[(1, 1, 1)] * 3,
    ]


def test_the_ends_of_a_doubles_range_are_numbers(judge, engine):
    texts = ["5e-324", "1.7976931348623157e308", "-1.7976931348623157E+308", "1e+003", "1e999", "9e308"]
    sql = f"create table t (v varchar(40)); insert into t values {', '.join(f'({text!r})' for text in texts)};"
    rules = ["type: float", "gt: 0", "gte: 1.7976931348623157e308", "type: float, eq: 5e-324", "type: integer"]
    found = judge(engine, sql, *(f"column: v, {rule}" for rule in rules))
    assert matches(found) == [4, 3, 1, 1, 3]
    assert found[0]["type_mismatch"] == 2


def test_an_offset_may_have_seconds(judge, engine):
    sql = """create table t (v varchar(40));
        insert into t values ('1930-05-01 12:00:00+01:19:32'), ('1930-05-01 09:55:58-00:44:30');"""
    rules = ["eq: 1930-05-01T10:40:28Z", "eq: 1930-05-01 12:00:00+01:19:32", "gt: 1930-05-01T10:40:28Z"]
    assert matches(judge(engine, sql, *(f"column: v, type: timestamp, {rule}" for rule in rules))) == [2, 2, 0]


@pytest.mark.parametrize("engine", RICHLY_TYPED)
@pytest.mark.parametrize("type", ["date", "timestamp", "timestamptz"])
def test_infinity_is_beyond_every_time(judge, engine, type):
    sql = f"create table t (m {type}); insert into t values ('2026-02-01'), ('infinity'), ('infinity'), ('-infinity');"
    sql += "insert into t values (null);"
    rows = ["gt: 9999-12-31", "lt: 0001-01-02", "eq: infinity", "lt: infinity", "not_in: [infinity, -infinity]"]
    metrics = ["max, gt: 9999-12-31 23:59:59.999999", "min, lt: 0001-01-01", "max, eq: infinity", "max, lt: 2030-01-01"]
    found = judge(engine, sql, *(f"column: m, {r}" for r in rows), *(f"column: m, metric: {m}" for m in metrics))
    assert matches(found[:5]) == [2, 1, 2, 2, 1]
    assert [rule["status"] for rule in found[5:]] == ["pass", "pass", "pass", "fail"]
    assert found[-1]["value"] == "infinity"


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_a_value_takes_the_type_of_an_interval(judge, engine):
    spans = ["-90 minutes", "0.5 seconds", "2 hours", "1 day -2 hours", "23 hours", "1 year 1 month"]
    sql = f"create table t (wait interval); insert into t values {', '.join(f'({span!r})' for span in spans)};"
    rows = ["lte: '02:00:00'", "gt: 22h", "in: [-1h30m, 500ms, 390 days]", "between: [1 day -02:00, 1d]", "gt: 5"]
    metrics = ["min, eq: '-01:30'", "max, eq: 391d, tolerance: 1d", "max, lt: 1 year"]
    found = judge(engine, sql, *(f"column: wait, {r}" for r in rows), *(f"column: wait, metric: {m}" for m in metrics))
    assert matches(found[:4]) == [3, 2, 3, 2]
    assert "`5` is not an interval" in found[4]["message"]
    assert [rule["status"] for rule in found[5:]] == ["pass", "pass", "fail"]


@pytest.mark.parametrize("engine", SERVERS)
def test_a_value_takes_the_type_of_a_uuid(judge, engine):
    sql = "create table t (u uuid); insert into t values ('00000000-0000-0000-0000-000000000000');"
    no_dashes, mistyped = judge(engine, sql, f"column: u, ne: {'0' * 32}", f"column: u, ne: {'0' * 31}")
    assert no_dashes["not_match"] == 1
    assert "is not a UUID" in mistyped["message"]


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_no_metric_passes_over_nan(judge, engine):
    sql = "create table t (x float8); insert into t values ('NaN'), (1), (2);"
    found = judge(engine, sql, *(f"metric: {m}, column: x, type: float, gt: 0" for m in ("min", "median", "sum")))
    assert {(rule["status"], rule["value"]) for rule in found} == {("fail", None)}


def test_a_bit_string_is_no_decimal_number(judge):
    sql = "create table t (f bit(4)); insert into t values (B'0010');"
    *refused, as_text = judge(
        "postgresql", sql, *(f"column: f, {r}" for r in ("gt: 3", "metric: sum, gt: 3", "eq: 0010"))
    )
    assert all("is a bit string" in rule["message"] for rule in refused)
    assert as_text["match"] == 1


@pytest.mark.parametrize(
    ("engine", "type"), [("duckdb", "timestamp_ns"), *((engine, "varchar(40)") for engine in SERVERS)]
)
def test_times_are_judged_to_the_nanosecond(judge, engine, type):
    times = ["1960-01-31 23:59:59.999999999", "1960-02-01 00:00:00", "1960-02-01 00:00:00.0000001"]
    sql = f"""create table t (m {type}); insert into t values {", ".join(f"({time!r})" for time in times)}, (null);
        create table p (m $timestamp); insert into p values ('1960-02-01 00:00:00');"""
    rules = [f"{key}: {limit}" for limit in times[1:] for key in ("eq", "ne", "gt", "gte", "lt", "lte")]
    rules += [f"in: [{times[0]}, 1960-02-01]", "unique: true", "references: p", "metric: distinct, eq: 3"]
    found = judge(engine, sql, *(f"column: m, type: timestamp, {rule}" for rule in rules))
    assert matches(found) == [1, 2, 1, 2, 1, 2, 1, 2, 0, 1, 2, 3, 2, 3, 1, "is 3"]


def test_a_time_of_day_in_nanoseconds(judge):
    sql = "create table t (v time_ns); insert into t values ('07:00:00'), ('07:00:00.000000001');"
    assert matches(judge("duckdb", sql, "column: v, lte: '07:00'")) == [1]


def test_a_code_references_no_number_unless_the_rule_says_so(judge, engine):
    sql = """create table t (code varchar(9), n integer); insert into t values ('007', 7), ('+3120', 8), ('8', 9);
        create table p (code integer, n varchar(9)); insert into p values (7, '007'), (3120, '8'), (8, '+9');"""
    found = judge(engine, sql, "each: [code, n], references: p", "each: [code, n], references: p, type: integer")
    assert matches(found) == [1, 1, 3, 3]


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_a_month_is_not_the_same_value_as_30_days(judge, engine):
    sql = """create table t (v interval); insert into t values ('1 month'), ('30 days'), ('720 hours'), (null);
        create table p (v interval, spelt text); insert into p values ('30 days', '720:00:00');"""
    rules = ["unique: true", "references: p", "references: {dataset: p, column: spelt}", "metric: distinct, eq: 2"]
    assert matches(judge(engine, sql, *(f"column: v, {rule}" for rule in rules))) == [1, 2, 2, "is 2"]


@pytest.mark.parametrize("source", ["sqlite", "t.jsonl", "*.ndjson", "t.xlsx", "pandas"])
def test_a_number_among_text_is_a_type_mismatch(suite, load, tmp_path, source):
    cells = ["a", 12, "12", 1.5, True, None]
    rows = [{"id": n, "v": cell, "s": "12"} for n, cell in enumerate(cells)]
    (tmp_path / "t.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    for row in rows:
        (tmp_path / f"{row['id']}.ndjson").write_text(json.dumps(row))
    frame = pd.DataFrame(rows)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    values = "(0, 'a'), (1, 12), (2, '12'), (3, 1.5), (4, true), (5, null)"
    url = load("sqlite", f"create table t (id, v, s default '12'); insert into t (id, v) values {values};")
    text = f"""
        datasets: {{t: {"{connection: db, table: t}" if source == "sqlite" else f"{{file: '{source}'}}"}}}
        checks:
          c:
            kind: rules
            dataset: t
            rules:
              - {{each: [v, s], type: text}}
              - {{column: v, type: text, unique: true, where: id < 3}}
              - {{column: v, in: [a, 12]}}
              - {{has_columns: {{v: text}}}}
              - {{has_columns: {{s: text}}}}
    """
    result = tieout.run(suite(text, db=url), data={"t": frame} if source == "pandas" else None)
    *found, mixed, plain = result.to_dict()["checks"][0]["rules"]
    assert [(rule["match"], rule["type_mismatch"]) for rule in found] == [(2, 3), (6, 0), (2, 1), (3, 0)]
    assert [sample["row"]["id"] for sample in found[0]["samples"]] == ["1", "3", "4"]
    assert (mixed["status"], plain["status"]) == ("fail", "pass")


def test_columns_that_differ_only_in_case_stay_apart(checks, load):
    sql = """create table t (id int, "ID" int); insert into t values (1, 5), (2, 5), (3, 6), (4, 7);
        create table p as select 5 as "ID" union select 6"""
    text = """
        datasets: {t: {connection: db, table: t}, p: {connection: db, table: p}}
        checks:
          c:
            kind: rules
            dataset: t
            show: []
            rules: [{column: id, gt: 0}, {column: ID, unique: true, references: p}]
    """
    assert matches(checks(text, db=load("postgresql", sql))["c"]["rules"]) == [4, 1]
