import csv
import json

import pytest
from engines import PUSHDOWN, RICHLY_TYPED

import tieout

ORDERS = """
create table t (id integer, land varchar(2), amount decimal(9,2), n integer, code varchar(9), day date);
insert into t values (1, 'NL', 10.50, 2, '9', '2024-01-01'), (2, 'NL', 20.00, 0, '10', '2024-01-02'),
  (3, 'nl', -1.00, 1, 'x', '2024-01-03'), (4, null, null, 5, null, null), (5, 'NL', 0.25, 1, '10', '2024-01-02');
create table p (land varchar(2), amount decimal(9,3), day $timestamp);
insert into p values ('NL', 30.75, '2024-01-02 00:00:00'), ('nl', -1.001, '2024-01-03 00:00:01'), ('BE', 0, null);
"""


def statuses(rules):
    return " ".join(rule["status"] for rule in rules)


def test_levels(judge):
    levels = [
        "rate: 60",
        "rate: 60.000000000000000001",
        "max_failures: 2",
        "max_failures: 1",
        "rate: 50, warn_rate: 61",
    ]
    levels += ["optional: true, rate: 75", "on_fail: warn", "rate: 0%"]
    found = judge("duckdb", ORDERS, *(f"column: amount, gt: 0, {level}" for level in levels))
    assert statuses(found) == "pass fail pass fail warn pass warn pass"
    assert [rule["rate"] for rule in found[4:6]] == [60, 75]
    assert len({rule["name"] for rule in found}) == len(levels)


def test_failing_by_nulls_alone_names_optional(judge):
    nulls_alone, not_alone = judge("duckdb", ORDERS, "column: amount, gt: -5", "column: amount, gt: 0")
    assert "`optional: true`" in nulls_alone["message"]
    assert "optional" not in not_alone["message"]


def test_every_segment_must_reach_the_rate(judge, engine):
    (rule,) = judge(engine, ORDERS, "column: amount, gt: 1, rate: 40, by: [land]")
    assert (rule["status"], rule["rate"]) == ("fail", 40)
    assert {segment["values"]["land"] for segment in rule["segments"]} == {"nl", None}


def test_where_narrows_a_rule_and_guards_its_sql(judge, engine):
    found = judge(
        engine, ORDERS, "sql: 10 / n > 3, where: n <> 0", "column: id, gt: 0, where: id > 9", "sql: amount > 0"
    )
    assert [(rule["status"], rule["total"], rule["match"], rule["null"]) for rule in found] == [
        ("fail", 4, 3, 0),
        ("warn", 0, 0, 0),
        ("fail", 5, 3, 1),
    ]


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_a_broken_rule_takes_no_neighbour_with_it(judge, engine):
    found = judge(
        engine,
        ORDERS,
        "column: amout, gt: 0",
        "column: id, gt: 0",
        "sql: cast(code as integer) > 0",
        "column: id, gt: soon",
        "column: code, matches: '(?=a)'",
        "sql: nowhere > 0",
        "column: id, references: {dataset: p, column: lnd}",
        "metric: avg, column: day, gt: 0",
        "column: id, gt: 1",
    )
    assert statuses(found) == "error pass error error error error error error fail"
    assert found[0]["message"] == "tieout.yml:7: no column `amout`; did you mean `amount`?"
    assert [rule["message"].split(":")[1] for rule in found[2:8]] == ["9", "10", "11", "12", "13", "14"]


def test_metrics(judge, engine):
    found = judge(
        engine,
        ORDERS,
        "metric: avg, column: amount, eq: 7.4375",
        "metric: median, column: amount, eq: 5.375",
        "metric: sql, sql: sum(n) - count(*), eq: 4",
        "metric: max, column: code, where: id <> 3, eq: 10",
        "metric: min, column: day, between: [2024-01-01, 2024-01-01]",
        "metric: sum, column: amount, same_as: p, tolerance: 0.001",
        "metric: sql, sql: count(*), by: land, lte: 3",
        "metric: sum, column: amount, same_as: p, tolerance: 0.0009",
        "metric: sum, column: code, gt: 0",
        "metric: max, column: amount, where: id = 4, gt: 0",
        "metric: sum, column: amount, same_as: p, by: land",
    )
    assert statuses(found) == "pass " * 7 + "fail fail fail fail"
    assert found[8]["message"] == "no value: 1 value cannot be read as decimal, such as `x`"
    assert {segment["values"]["land"] for segment in found[-1]["segments"]} == {None, "nl", "BE"}


def test_has_columns(judge, engine):
    rules = [
        "has_columns: [ID, land]",
        "has_columns: {id: int, amount: decimal, day: date}",
        "has_columns: {code: int}",
    ]
    found = judge(engine, ORDERS, *rules, "has_columns: [lands]")
    assert statuses(found) == "pass pass fail fail"
    assert "did you mean `land`?" in found[-1]["message"]


def test_a_date_references_its_midnight(judge, engine):
    assert judge(engine, ORDERS, "column: day, references: p")[0]["match"] == 2


@pytest.mark.parametrize("other", PUSHDOWN)
def test_references_and_same_as_reach_across_connections(checks, load, engine, other):
    text = """
        datasets: {t: {connection: a, table: t}, p: {connection: b, table: p}}
        checks:
          c:
            kind: rules
            dataset: t
            rules: [{column: land, references: p}, {metric: sum, column: amount, same_as: p, tolerance: 1%}]
    """
    found = checks(text, a=load(engine, ORDERS), b=load(other, ORDERS.replace("'nl', -1.001", "'Nl', -1.001")))
    references, same = found["c"]["rules"]
    assert (references["match"], references["not_match"], references["null"]) == (3, 1, 1)
    assert (same["status"], same["value"], same["expected"]) == ("pass", "29.75", "29.749")


def test_no_rows_fails_unless_that_is_what_is_asked(checks, load):
    found = checks(
        """
        datasets: {t: {connection: db, table: t, where: id > 9}}
        checks:
          plain: {kind: rules, dataset: t, rules: [{column: id, gt: 0}]}
          columns: {kind: rules, dataset: t, rules: [{has_columns: [id]}]}
          subset: {kind: rules, dataset: t, rules: [{metric: row_count, where: id = 1, eq: 0}]}
          asked: {kind: rules, dataset: t, rules: [{metric: row_count, eq: 0}]}
          allowed: {kind: rules, dataset: t, allow_empty: true, rules: [{column: id, gt: 0}]}
        """,
        db=load("duckdb", ORDERS),
    )
    assert statuses(found.values()) == "fail fail fail pass pass"


def test_more_rules_than_one_select_can_hold(judge):
    found = judge("postgresql", ORDERS, *(f"column: id, gt: -{bound}" for bound in range(1700)))
    assert {rule["match"] for rule in found} == {5}


def test_rows_holds_whole_rows_with_the_rule_that_each_broke(load, engine, suite, tmp_path):
    text = """
        datasets: {t: {connection: db, table: t, mask: day}}
        checks:
          a/b:
            kind: rules
            dataset: t
            rules: [{column: amount, gt: 0, rate: 10}, {name: one, column: code, unique: true}]
    """
    url = load(engine, ORDERS.replace("'x'", "'=1+1'"))
    tieout.run(suite(text, db=url), rows=tmp_path / "out")
    with (tmp_path / "out/a%2Fb.failing.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["tieout_rule", "tieout_bucket", "id", "land", "amount", "n", "code", "day"]
    assert sorted(row[:3] for row in rows) == [
        ["amount > 0", "not_match", "3"],
        ["amount > 0", "null", "4"],
        ["one", "not_match", "2"],
        ["one", "not_match", "5"],
        ["one", "null", "4"],
    ]
    assert [(float(row[4]), *row[6:]) for row in rows if row[2] == "3"] == [(-1, "'=1+1", "***")]
    tieout.run(suite(text.replace("mask: day", "where: id = 1"), db=url), rows=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(("mask", "samples"), [("mask: [SECRET]", True), ("", False)])
def test_hidden_values_appear_nowhere(load, engine, suite, mask, samples):
    url = load(
        engine, "create table t (secret varchar(9), n integer); insert into t values ('hush-1', 1), ('hush-2', 2);"
    )
    text = f"""
        datasets: {{t: {{connection: db, table: t, {mask}}}}}
        checks:
          c:
            kind: rules
            dataset: t
            rules:
              - {{column: secret, length: 2}}
              - {{column: n, gt: 1, by: secret}}
              - {{metric: max, column: secret, eq: a}}
              - {{metric: sql, sql: min(secret), eq: a}}
              - {{metric: sum, column: n, by: secret, eq: 0}}
              - {{sql: cast(secret as integer) > 0}}
    """
    result = tieout.run(suite(text, db=url), samples=samples)
    assert statuses(result.to_dict()["checks"][0]["rules"][:5]) == "fail fail fail fail fail"
    assert "hush" not in json.dumps(result.to_dict()) + str(result)


@pytest.mark.parametrize("limit", ["1 Feb 2026", "February 1, 2026", "01/02/2026", "1,5", "€5", "5%", "today"])
def test_a_limit_in_another_spelling_is_not_ordered_as_text(judge, limit):
    refused, asked_for = judge(
        "duckdb", ORDERS, f"column: code, lte: '{limit}'", f"column: code, type: text, lte: '{limit}'"
    )
    assert "would be ordered as text" in refused["message"]
    assert asked_for["total"] == 5


def test_our_own_words_take_any_letter_case(judge):
    assert (
        statuses(judge("duckdb", ORDERS, "metric: Row_Count, eq: 1, on_fail: WARN", "column: code, gt: A1"))
        == "warn fail"
    )


def test_times_are_referenced_as_instants(checks, load):
    url = load(
        "postgresql",
        "create table t (m timestamp);"
        "insert into t values ('2024-01-01 10:00'), ('2024-01-01 10:00'), ('2024-01-01 19:00');"
        "create table p (m timestamptz); insert into p values ('2024-01-01 11:00+01');",
    )
    text = """
        datasets: {t: {connection: utc, table: t}, p: {connection: far, table: p}, far: {connection: far, table: t}}
        checks: {c: {kind: rules, dataset: t, rules: [{column: m, references: p}, {column: m, references: far}]}}
    """
    instant, other_zone = checks(text, utc=url, far={"url": url, "timezone": "Asia/Tokyo"})["c"]["rules"]
    assert (instant["match"], instant["not_match"]) == (2, 1)
    # In Tokyo those clock times are 01:00 and 10:00 UTC.
    assert (other_zone["match"], other_zone["not_match"]) == (2, 1)


@pytest.mark.parametrize("sql", ["max(t::varchar)", "max(columns('lan.'))"])
def test_a_mask_holds_for_sql_that_reads_the_whole_row(judge, sql):
    (rule,) = judge("duckdb", ORDERS, f'metric: sql, sql: "{sql}", eq: x', dataset="mask: land")
    assert (rule["status"], rule["value"]) == ("fail", "***")


@pytest.mark.parametrize("level", ["rate: 50%", "rate: 0%, warn_rate: 50%"])
def test_samples_come_from_the_segments_that_fall_short(suite, load, engine, level):
    rows = ["('hush-a', 1, -1)"] * 6 + ["('hush-a', 1, 1)"] * 7 + ["('HUSH-A', 2, -1)", "(null, 3, null)"]
    url = load(engine, f"create table t (seg varchar(9), id integer, v integer); insert into t values {','.join(rows)}")
    text = f"""
        datasets: {{t: {{connection: db, table: t, mask: seg}}}}
        checks: {{c: {{kind: rules, dataset: t, rules: [{{column: v, gt: 0, by: seg, {level}}}]}}}}
    """
    found = tieout.run(suite(text, db=url)).to_dict()
    samples = found["checks"][0]["rules"][0]["samples"]
    assert [(sample["bucket"], sample["row"]["id"]) for sample in samples] == [("not_match", "2"), ("null", "3")]
    assert "hush" not in json.dumps(found).lower()


def test_has_columns_names_the_file_that_lacks_one(checks, tmp_path):
    (tmp_path / "a.csv").write_text("id,amount\n1,5\n")
    (tmp_path / "b.csv").write_text("id\n2\n")
    text = """
        datasets: {t: {file: "*.csv"}}
        checks: {c: {kind: rules, dataset: t, rules: [{has_columns: [id]}, {has_columns: [id, AMOUNT]}]}}
    """
    found = checks(text)["c"]["rules"]
    assert statuses(found) == "pass fail"
    assert found[1]["message"].endswith("b.csv")


def test_text_with_an_offset_is_not_taken_for_local_time(judge):
    """10:00 UTC is 11:00 in Paris."""
    sql = """create table t as select '2024-01-01 10:00:00Z' as m, unnest([m, '2024-01-01 11:00']) as mixed;
        create table p as select timestamp '2024-01-01 10:00' as wall, timestamptz '2024-01-01 11:00:00+01' instant"""
    rules = [f"column: m, references: {{dataset: p, column: {name}}}" for name in ("instant", "wall")]
    rules += [f"column: mixed, type: timestamp, {test}" for test in ("unique: true", "metric: distinct, eq: 2")]
    *row_rules, distinct = judge("duckdb", sql, *rules, top="timezone: Europe/Paris")
    assert [(rule["match"], rule["not_match"]) for rule in row_rules] == [(2, 0), (0, 2), (0, 2)]
    assert distinct["value"] == "1"


def test_samples_do_without_columns_that_the_login_may_not_read(judge):
    sql = """create table t (salary int, id int, name text); insert into t values (5, -1, 'ann');
        create role sampler; grant select (id, name) on t to sampler;
        do $$ begin execute format('alter role tester in database %I set role sampler', current_database()); end $$;"""
    allowed, refused = judge("postgresql", sql, "column: id, gt: 0", "column: salary, gt: 0")
    assert allowed["samples"][0]["row"] == {"id": "-1", "name": "ann"}
    assert (refused["status"], "may not read" in refused["message"]) == ("error", True)


def test_segments_that_are_not_listed_are_counted(judge):
    sql = "create table t as select range as v from range(14)"
    found = judge("duckdb", sql, "column: v, lt: 1, by: v", "metric: max, column: v, lt: 2, by: v", "column: v, lt: 1")
    assert [(len(rule["segments"]), rule["segments_left_out"]) for rule in found] == [(10, 3), (10, 2), (0, 0)]
