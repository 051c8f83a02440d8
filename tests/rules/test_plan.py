"""Rules stay in a server where it can do them, and otherwise run in DuckDB with the same counts."""

import json

import pytest
from engines import DATABASES, PUSHDOWN, SERVERS

import tieout


@pytest.fixture
def check(checks, load):
    """`check(engine, sql, rule, ...)` is the JSON of a check on table `t`. Table `p` is a dataset too."""

    def check(engine, sql, *rules):
        datasets = {name: {"connection": "db", "table": name} for name in "tp"}
        text = (
            f"datasets: {json.dumps(datasets)}\nchecks: {{c: {{kind: rules, dataset: t, rules: {json.dumps(rules)}}}}}"
        )
        return checks(text, db=load(engine, sql))["c"]

    return check


def counts(check):
    return [rule.get("value") or rule.get("match", rule["message"]) for rule in check["rules"]]


@pytest.mark.parametrize("engine", SERVERS)
def test_plain_keys_stay_in_the_server(check, engine):
    sql = """create table t (n int, s text); insert into t values (1, 'a'), (1, 'a '), (2, 'A');
        create table p (n bigint, s text); insert into p values (1, 'a');"""
    tests = [{"unique": True}, {"references": "p"}, {"metric": "distinct", "gt": 0}]
    found = check(engine, sql, *({"each": ["n", "s"], **test} for test in tests))
    assert (counts(found), found["notes"]) == ([1, 3, 2, 1, "2", "3"], [])


@pytest.mark.parametrize("engine", SERVERS)
def test_only_the_rules_that_need_it_move_and_a_note_names_them(check, engine):
    sql = "create table t (s text, n int); insert into t values ('01', 1), ('1.0', 2), ('a b', 3);"
    rules = [{"column": "n", "gt": 1}, {"name": "words", "column": "s", "matches": r"a\b.*"}]
    rules += [{"name": "ids", "column": "s", "type": "integer", "unique": True, "where": "n < 3"}]
    rules += [{"column": "s", "type": "integer", "metric": "distinct", "where": "n < 3", "eq": 1}]
    found = check(engine, sql, *rules)
    assert counts(found) == [2, 1, 0, "1"]
    assert [note.partition(" ran in DuckDB")[0] for note in found["notes"]] == ["`words`", "`ids` and 1 more rule"]
    assert found["rules"][1]["samples"][0]["row"] == {"s": "01", "n": "1"}


@pytest.mark.parametrize("engine", SERVERS)
def test_a_parent_that_is_copied_keeps_values_that_its_collation_calls_equal(checks, load, engine, tmp_path):
    (tmp_path / "t.csv").write_text('s\na\nA\n"a "\nb\n')
    text = """
        datasets: {t: {file: t.csv}, p: {connection: db, table: p}}
        checks: {c: {kind: rules, dataset: t, rules: [{column: s, references: p}]}}
    """
    url = load(engine, "create table p (s varchar(5)); insert into p values ('a'), ('A'), ('a '), ('a')")
    assert counts(checks(text, db=url)["c"]) == [3]


@pytest.mark.parametrize("engine", PUSHDOWN)
def test_a_value_that_could_not_be_found_is_of_another_type(check, engine):
    sql = """create table t (s text, d date); insert into t values ('1.0', null), ('2', null), ('x', null);
        create table p (n int); insert into p values (1);"""
    text, day = check(engine, sql, {"each": ["s", "d"], "references": {"dataset": "p", "column": "n"}})["rules"]
    assert (text["match"], text["not_match"], text["type_mismatch"]) == (1, 1, 1)
    assert "no value could be found" in day["message"]


def test_a_rule_that_moved_keeps_its_other_tests(check):
    sql = """create table t (v interval, j json); create table p (j json); insert into p values ('[1]'), ('[1.0]');
        insert into t values ('1 day', '{"a": 1, "b": 2}'), ('24 hours', '{"b":2,"a":1.0}'), ('2 hours', '[]'),
        ('1 hour', null);"""
    rules = [{"column": "v", "unique": True, "gt": "90m"}, {"columns": ["v", "j"], "unique": True}]
    rules += [{"metric": "distinct", "column": "j", "same_as": "p"}]
    found = check("postgresql", sql, *rules)
    assert counts(found) == [1, 2, "2"]
    assert found["rules"][2]["expected"] == "1"


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252"])
def test_a_postgresql_database_that_is_not_utf8(checks, postgresql, encoding):
    name = f"rules_in_{encoding.lower()}"
    with postgresql.admin() as connection:
        connection.execute(
            f"create database {name} encoding '{encoding}' template template0 locale 'C' locale_provider libc"
        )
    with postgresql.admin(name) as connection:
        connection.execute("create table t (s text); insert into t values ('Ärger'), ('äRGER'), ('z')")
    rules = [{"eq": "ärger", "ignore_case": True}, {"unique": True, "ignore_case": True}, {"not_in": ["z", "恒"]}]
    rules += [{"contains": "R", "ignore_case": True}, {"lt": "€"}, {"metric": "max", "type": "text", "ne": "z"}]
    rules = json.dumps([{"column": "s", **rule} for rule in rules], ensure_ascii=False)
    text = f"datasets: {{t: {{connection: db, table: t}}}}\nchecks: {{c: {{kind: rules, dataset: t, rules: {rules}}}}}"
    found = checks(text, db=postgresql.url(name))["c"]
    assert counts(found) == [2, 1, 2, 2, 3, "äRGER"]
    assert "in DuckDB" in found["notes"][0]


@pytest.mark.parametrize("width", [341, 1000])
def test_a_wide_table_on_mariadb(check, width):
    names = [f"c{n}" for n in range(width)]
    rows = ", ".join(f"({', '.join([value] * width)})" for value in ("'a'", "'a'", "'b'"))
    sql = f"create table t ({', '.join(f'{name} text' for name in names)}) engine=Aria; insert into t values {rows};"
    rules = [{"columns": names, "unique": True}, {"each": names, "eq": "a"}, {"each": names[:2], "unique": True}]
    found = check("mariadb", sql, *rules)
    assert counts(found) == [1, *[2] * width, 1, 1]
    assert found["rules"][0]["samples"][0]["row"] == dict.fromkeys(names, "a")
    assert {len(rule["samples"]) for rule in found["rules"][1:-2]} == {1}


@pytest.mark.parametrize("length", [9000, 9_000_000])
@pytest.mark.parametrize("type", ["longblob", "longtext"])
def test_long_values_that_differ_only_at_the_end(check, type, length):
    """MariaDB sorts by the first 8,192 bytes, and cannot print 9 MB as hex."""
    rows = ", ".join(f"({n}, concat(repeat('x', {length}), '{end}'))" for n, end in enumerate("aab"))
    sql = f"""create table t (id int, v {type}); insert into t values {rows};
        create table p as select * from t where id = 2;"""
    tests = [{"unique": True}, {"references": "p"}, {"metric": "distinct", "gt": 0}]
    found = check("mariadb", sql, *({"column": "v", **test} for test in tests))
    assert counts(found) == [1, 1, "2"]
    assert sorted(sample["row"]["id"] for sample in found["rules"][0]["samples"]) == ["0", "1"]
    assert None not in [sample["row"]["v"] for sample in found["rules"][0]["samples"]]


@pytest.mark.parametrize("engine", DATABASES)
def test_a_dry_run_reads_no_row(engine, load, suite):
    """Any row of this view raises an error when it is read."""
    fault = {"sqlite": "abs(-9223372036854775807 - n)", "mariadb": "(select n from one union all select 2 * t.n)"}
    value = fault.get(engine, "cast(cast(n as text) || 'x' as int)")
    sql = f"""create table one (n int); insert into one values (1), (1);
        create view broken as select n as id, n from one t where {value} > 0;
        create view p as select * from broken;"""
    text = """
        datasets: {t: {connection: db, table: broken}, p: {connection: db, table: p}}
        checks:
          scan: {kind: rules, dataset: t, rules: [{column: n, gt: 0}]}
          joins: {kind: rules, dataset: t, rules: [{column: n, unique: true, references: p}]}
          compare: {kind: compare, source: t, target: p, key: id}
    """
    path = suite(text, db=load(engine, sql))
    assert {check.status for check in tieout.run(path).run.checks} == {"error"}
    for check in tieout.run(path, dry_run=True).run.checks:
        assert (check.status, bool(check.sql)) == ("pass", True), check.message
