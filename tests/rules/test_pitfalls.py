"""Rules that could pass, or show a value, where they must not."""

import json

import pytest
from engines import RICHLY_TYPED

import tieout

TRIPS = """
create table t (id integer, code varchar(9), paid boolean, left_at $timestamp, back_at $timestamp, n decimal(5,2));
insert into t values (1, '01', true, '2024-01-01 00:00:00', '2024-01-11 03:00:00', -1),
  (2, '1', false, '2024-01-02 00:00:00', '2024-01-02 01:00:00', -1.5), (3, '9.0', true, null, null, 2);
create table p (code integer, paid integer);
insert into p values (1, 1), (9, 1), (9, 0);
"""


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_an_interval_is_not_ordered_as_text(judge, engine):
    rules = (f"metric: sql, sql: max(back_at - left_at), lt: {limit}" for limit in ("2d", "11d"))
    assert [rule["status"] for rule in judge(engine, TRIPS, *rules)] == ["fail", "pass"]


def test_a_sql_metric_is_read_as_what_its_limit_is(judge, engine):
    rules = ["sql: max(code), lt: 10", "sql: max(code), gt: 10", "sql: count(*) > 2, eq: true"]
    found = judge(engine, TRIPS, *(f"metric: sql, {rule}" for rule in rules))
    assert [rule["status"] for rule in found] == ["pass", "fail", "pass"]


def test_a_negative_decimal_can_be_an_integer(judge, engine):
    (rule,) = judge(engine, TRIPS, "column: n, type: integer")
    assert (rule["match"], rule["type_mismatch"]) == (2, 1)


def test_a_list_of_numbers_on_text_is_one_look_up(judge, engine):
    (rule,) = judge(engine, TRIPS, f"column: code, type: decimal, in: {[1, *range(10, 300), '9.000000000000000001']}")
    assert (rule["match"], rule["not_match"]) == (2, 1)
    assert rule["sql"].count("code") < 20  # not once for each number


def test_segments_pair_by_value_and_none_is_lost(judge, engine):
    by_boolean, by_code = judge(
        engine, TRIPS, "metric: row_count, by: paid, same_as: p", "metric: row_count, by: code, same_as: p"
    )
    assert by_boolean["message"] == "holds in 2 segments"
    assert (by_code["status"], "two ways" in by_code["message"]) == ("error", True)


@pytest.fixture
def run(tmp_path, suite):
    (tmp_path / "t.csv").write_text("day,who,n\n2024-01-31,ann@x.org,4711\n2024-02-01,bob@x.org,1\n")
    (tmp_path / "p.csv").write_text("day,who\n31-01-2024,ann@x.org\n01-02-2024,cy@x.org\n13-02-2024,di@x.org\n")

    def run(rule, dataset="t", **options):
        datasets = "{t: {file: t.csv}, p: {file: p.csv, mask: who}}"
        text = f"datasets: {datasets}\nchecks: {{c: {{kind: rules, dataset: {dataset}, rules: [{{{rule}}}]}}}}"
        return tieout.run(suite(text), **options)

    return run


def test_segments_pair_through_a_files_own_spelling(run, checks, load):
    run("metric: row_count, gt: 0")
    url = load("duckdb", "create table t as select unnest(['2024-01-31', '2024-02-01', '2024-02-13'])::date as day")
    text = """
        datasets: {t: {connection: db, table: t}, p: {file: p.csv}}
        checks: {c: {kind: rules, dataset: t, rules: [{metric: row_count, by: day, same_as: p}]}}
    """
    assert checks(text, db=url)["c"]["rules"][0]["message"] == "holds in 3 segments"


def test_a_mask_on_the_other_side_hides_segments_without_merging_them(run):
    result = run("metric: row_count, by: who, same_as: p")
    assert "3 of 4 segments" in result.message
    assert "x.org" not in json.dumps(result.to_dict())


def test_a_sql_metric_that_picks_a_row_is_a_data_value(run):
    rule = 'metric: sql, sql: "max(n::int)", lt: 5'
    assert "is 4711" in run(rule).message
    assert run(rule, samples=False).to_dict()["checks"][0]["rules"][0]["value"] == "***"


def test_a_dry_run_finds_a_metrics_limit_of_the_wrong_type(run):
    assert "`many` is not a number" in run("metric: sum, column: n, gt: many", dry_run=True).message


@pytest.mark.parametrize("limit", ["5k", "2h", "3 days", ".inf", "None", "99e307", "9" * 1200])
def test_a_limit_that_is_no_usable_number_is_refused(run, limit):
    result = run(f"column: n, lt: {limit}")
    assert (result.status, "fault" in result.message) == ("error", False)


def test_failing_segments_name_optional(judge):
    (rule,) = judge("duckdb", TRIPS, "column: left_at, gt: 2020-01-01, by: paid")
    assert "`optional: true`" in rule["message"]


def test_a_pattern_or_name_from_the_environment_is_not_shown(judge, engine, monkeypatch):
    monkeypatch.setenv("KEY_OF_TEST", "sk-live-abcdef")
    (rule,) = judge(engine, TRIPS, 'column: code, matches: "${KEY_OF_TEST}", name: "is ${KEY_OF_TEST}"')
    assert rule["not_match"] == 3
    assert "abcdef" not in json.dumps(rule)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("metric: row_count, gte: 5", "is 2"),
        ("metric: row_count, gte: 5, name: enough", "is 2, needs >= 5"),
        ("metric: row_count, eq: 5, tolerance: 1", "is 2, needs = 5 within 1"),
        ("metric: max, column: day, gte: '${today}'", "is 2024-02-01 00:00:00, needs >= 2024-03-01"),
    ],
)
def test_a_metric_says_what_it_needs_if_its_name_does_not(run, rule, message):
    assert run(rule, now="2024-03-01").checks["c"].rules[0].message == message


def test_the_result_of_a_wide_table_grows_with_its_columns_not_their_square(judge):
    names = [f"column_{number}" for number in range(500)]
    sql = f"create table t as select {', '.join(f'1 as {name}' for name in names)}"
    assert max(len(rule["sql"]) for rule in judge("duckdb", sql, f"each: {names}, gt: 0")) < 300


def test_zerofill_is_not_part_of_a_number(judge):
    sql = "create table t (n int(5) zerofill, d decimal(6,2) zerofill); insert into t values (7, 0.5)"
    (rule,) = judge("mariadb", sql, "column: n, gt: 7")
    assert rule["samples"][0]["row"] == {"n": "7", "d": "0.50"}


def test_an_option_that_is_none_is_not_given(run, tmp_path):
    assert tieout.profile(tmp_path / "t.csv", where=None).to_dict()["checks"][0]["rows"] == 2
