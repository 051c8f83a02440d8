import json

import pytest

import tieout


def schema(tables):
    return "".join(
        f"create table {name} (id integer primary key, v varchar(9)); insert into {name} values {rows};"
        for name, rows in tables.items()
    )


def test_fifty_tables_between_two_servers_in_one_command(cli, load):
    tables = {f"t{number:02}": f"(1, 'a'), (2, 'n{number}')" for number in range(50)}
    moved = {**tables, "t07": "(1, 'A'), (2, 'n7')", "t31": "(1, 'a')", "audit": "(1, 'x')"}
    del moved["t49"]
    source = load("mariadb", schema(tables).replace("t00", "T00"))
    done = cli("diff", source, load("postgresql", schema(moved)), "--jobs", "3", "--json", "-")
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == 1
    assert len(checks) == 51
    unsound = {name: check["status"] for name, check in checks.items() if check["status"] != "pass"}
    assert unsound == {"t07": "fail", "t31": "fail", "t49": "fail", "audit": "warn"}
    assert (checks["T00"]["matched"], checks["t07"]["changed"], checks["t31"]["missing"]) == (2, 1, 1)
    assert "the target lacks this table" in done.stderr


def test_schemas_are_named_by_a_pattern(load):
    tables = {"old.a": "(1, 'x')", 'old."b.${c}"': "(1, 'x')", "old.tmp_1": "(1, 'x')"}
    tables |= {"new.a": "(1, 'x')", 'new."b.${c}"': "(1, 'y')"}
    url = load("postgresql", "create schema old; create schema new;" + schema(tables))
    result = tieout.diff(f"{url}#OLD.*", f"{url}#new.*", exclude="tmp_*")
    assert {name: check.status for name, check in result.checks.items()} == {"a": "pass", "b.${c}": "fail"}


def test_an_ignored_or_masked_column_need_not_be_in_every_table(load):
    sql = "create table a (id integer, loaded integer); insert into a values (1, {});"
    sql += "create table b (id integer, pin text); insert into b values (1, 'hush{}'); create table c (id integer);"
    source, target = load("sqlite", sql.format(1, 1)), load("duckdb", sql.format(2, 2))
    result = tieout.diff(source, target, ignore=["loaded"], mask="PIN")
    assert [check.status for check in result.checks.values()] == ["pass", "fail", "pass"]
    assert "hush" not in json.dumps(result.to_dict())
    assert "did you mean `pin`?" in tieout.diff(source, target, mask="pinn").message


@pytest.mark.parametrize(("sql", "status"), [("select 1", "error"), ("create table a (id integer)", "fail")])
def test_two_empty_schemas_do_not_pass(load, sql, status):
    assert tieout.diff(load("duckdb", sql), load("duckdb", sql)).status == status
