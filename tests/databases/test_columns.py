"""Columns that `SELECT *` hides or refuses, rows that a policy hides, and SQL that reads a masked column."""

import json
from uuid import uuid4

import pytest
from engines import SERVERS
from servers import PASSWORD

INVISIBLE = """
create table a (id int, cost int invisible, v int); insert into a (id, v, cost) values (1, 1, 10), (2, 2, -1);
create table b like a; insert into b (id, v, cost) values (1, 1, 10), (2, 2, 99);
"""


def test_an_invisible_column_is_a_column(load, checks):
    found = checks(
        """
        datasets: {a: {connection: db, table: a}, b: {connection: db, table: b}}
        checks:
          same: {kind: compare, source: a, target: b, key: [id]}
          shape: {kind: profile, dataset: a}
          values: {kind: rules, dataset: a, rules: [{has_columns: {cost: integer}}, {column: cost, gt: 0}]}
        """,
        db=load("mariadb", INVISIBLE),
    )
    assert found["same"]["columns"]["cost"]["changed"] == 1
    assert list(found["shape"]["columns"]) == ["id", "cost", "v"]
    assert [rule["status"] for rule in found["values"]["rules"]] == ["pass", "fail"]
    assert "-1" in json.dumps(found["values"]["rules"][1]["samples"])


def test_the_key_that_mysql_generates_is_no_data(load, checks):
    table = "create table {} (my_row_id bigint unsigned not null auto_increment invisible primary key, v int);"
    rows = "insert into a values (1), (-2); insert into b values (-2), (1); create table plain as select * from a"
    found = checks(
        """
        datasets: {a: {connection: db, table: a}, b: {connection: db, table: b}, plain: {connection: db, table: plain}}
        checks:
          both: {kind: compare, source: a, target: b}
          one: {kind: compare, source: a, target: plain}
          values: {kind: rules, dataset: a, rules: [{column: v, gt: 0}]}
        """,
        db=load("mariadb", table.format("a") + table.format("b") + rows),
    )
    assert [check["status"] for check in found.values()] == ["pass", "pass", "fail"]
    assert found["values"]["rules"][0]["samples"]


def as_new_login(load, engine, sql):
    """`sql` names the login CLERK."""
    name = f"clerk_{uuid4().hex[:8]}"
    login = name if engine == "postgresql" else f"{name}@'127.0.0.1'"
    password = "password" if engine == "postgresql" else "identified by"
    url = load(engine, f"create user {login} {password} '{PASSWORD}'; {sql.replace('CLERK', login)}")
    return url.replace("//tester:", f"//{name}:")


@pytest.mark.parametrize("engine", SERVERS)
def test_a_column_grant_serves_what_names_that_column(engine, load, checks, tmp_path):
    table = (
        "create table t (id int primary key, salary int, v decimal(5,2)); insert into t values (1, 5, 1), (2, 6, -1);"
    )
    (tmp_path / "t.csv").write_text("v\n1\n-1\n")
    found = checks(
        """
        datasets: {t: {connection: db, table: t}, f: {file: t.csv}}
        checks:
          granted: {kind: rules, dataset: t, rules: [{column: v, gt: 0}, {sql: v < 5}, {metric: row_count, eq: 2}]}
          some: {kind: profile, dataset: t, columns: [v]}
          denied: {kind: rules, dataset: t, rules: [{column: salary, gt: 0}]}
          whole: {kind: profile, dataset: t}
          same: {kind: compare, source: t, target: f}
        """,
        db=as_new_login(load, engine, f"{table} grant select (v) on t to CLERK"),
    )
    assert [rule["status"] for rule in found["granted"]["rules"]] == ["fail", "pass", "pass"]
    assert "-1.00" in json.dumps(found["granted"]["rules"][0]["samples"])
    assert found["some"]["status"] == "pass"
    for name in ("denied", "whole"):
        assert found[name]["status"] == "error"
        assert "this login may" in json.dumps(found[name])
    assert found["same"]["status"] == {"postgresql": "fail", "mariadb": "error"}[engine]


SECURED = """
create table t (id int); insert into t values (1), (2); create table open as table t;
alter table t enable row level security; create policy own on t using (id = 1);
create view as_owner as table t; create view as_reader with (security_invoker) as table t;
create view as_clerk as table t; alter view as_clerk owner to CLERK;
create function ids() returns setof int language plpgsql as 'begin return query table t; end';
grant select on t, open, as_owner, as_reader to CLERK
"""


def test_row_level_security_is_named_where_it_hides_rows(load, dataset, streamed):
    clerk = as_new_login(load, "postgresql", SECURED)
    owner = "postgresql://tester:" + clerk.split(":", 2)[2]
    for url, query, is_limited in [
        (clerk, "table t", True),
        (clerk, "table as_reader", True),
        (clerk, "select * from open where id in (table t)", True),
        (clerk, "select ids() as id", True),
        (clerk, "table as_owner", False),
        (clerk, "table open", False),
        (owner, "table t", False),
        (owner, "table as_clerk", True),
    ]:
        data = dataset(url, query=query)
        assert streamed(data)["id"][1] == (["1"] if is_limited else ["1", "2"])
        assert data.session.restricted_tables() == ["public.t"] * is_limited
        assert streamed(data)["id"][1] == (["1"] if is_limited else ["1", "2"])


def test_schemas_that_a_bare_name_does_not_reach(load, dataset):
    tables = "create table t (a int); create schema pay; create table pay.t (a int); create schema unused;"
    url = load("postgresql", f"{tables} create schema x; create extension pg_stat_statements schema x")
    assert dataset(f"{url}#t").connection.other_schemas() == ["pay"]


INDIRECT = {
    "duckdb": [
        "max(#2)",
        "max(t)::text",
        "max(columns('e.*'))",
        "max(concat(*columns(*)))",
        "max(concat(unpack(columns(*))))",
        "(select max(x::text) from t x)",
        "(from t x(a, b) select max(b))",
        'max("EMAIL")',
    ],
    "postgresql": [
        "max(t::text)",
        "max(t.row_to_json::text)",
        "max(row(t.*)::text)",
        r'max(U&"\0065mail")',
        "(select max(b) from t x (a, b))",
        "query_to_xml('table t', true, true, '')::text",
    ],
    "mariadb": [
        "replace(max(email), '?', '')",
        "max(`EMAIL`)",
        "(with x (a, b) as (select * from t) select max(b) from x)",
    ],
    "sqlite": ["max([email])", "max(t.'email')"],
}


@pytest.mark.parametrize("engine", INDIRECT)
def test_sql_that_reads_a_masked_column_without_its_name_is_masked(engine, load, checks):
    url = load(engine, "create table t (id int, email text); insert into t values (7, 'zoe@example.com')")
    plain = ["max(id) * count(*)", "max(t.id)", *["max(#1)"] * (engine == "duckdb")]
    rules = json.dumps([{"metric": "sql", "sql": sql, "eq": "0"} for sql in [*plain, *INDIRECT[engine]]])
    text = "datasets: {t: {connection: db, table: t%s}}\nchecks: {c: {kind: rules, dataset: t, rules: %s}}"
    shown, masked = (checks(text % (mask, rules), db=url)["c"] for mask in ("", ", mask: [email]"))
    assert ["zoe@" in json.dumps(rule) for rule in shown["rules"][len(plain) :]] == [True] * len(INDIRECT[engine])
    assert "zoe@" not in json.dumps(masked)
    assert [rule["value"] for rule in masked["rules"][: len(plain)]] == ["7"] * len(plain)


@pytest.mark.parametrize("engine", SERVERS)
def test_a_functions_own_error_keeps_a_masked_value(engine, load, checks):
    body = {
        "postgresql": "language plpgsql as $$ begin raise 'bad %', e using errcode = '42000'; end $$",
        "mariadb": "begin signal sqlstate '45000' set message_text = e; return 1; end",
    }[engine]
    table = "create table t (email text); insert into t values ('zoe at example');"
    url = load(engine, f"{table} create function vet(e text) returns int {body}")
    text = """
    datasets: {t: {connection: db, table: t%s}}
    checks: {c: {kind: rules, dataset: t, rules: [{sql: vet(email) = 1}]}}
    """
    shown, masked = (json.dumps(checks(text % mask, db=url)) for mask in ("", ", mask: [email]"))
    assert "zoe" in shown
    assert "zoe" not in masked
    assert "a stored function raised an error" in masked
