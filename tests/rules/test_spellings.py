"""One value in several spellings: a rule gives each the same verdict."""

import json

import pytest

import tieout


def on_file(checks, tmp_path, cells, *rules, keys=""):
    (tmp_path / "t.csv").write_text("id;v\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))
    listed = ", ".join(f"{{column: v, {rule}}}" for rule in rules)
    text = f"datasets: {{t: {{file: t.csv, {keys}}}}}\nchecks: {{c: {{kind: rules, dataset: t, rules: [{listed}]}}}}"
    return checks(text)["c"]["rules"]


@pytest.mark.parametrize(
    ("rule", "forbidden", "allowed"),
    [
        ("ne: 0", ["0", "0.00", "-0.0", " 0"], ["0.01", "n/a"]),
        ("not_in: [0, -1, n/a]", ["0,00", "-1,0", "n/a"], ["1,5", "x"]),
        ("ne: 7", ["7.0"], ["007", "+7"]),
        ("ne: 007", ["007"], ["7", "7.0"]),
        ("ne: 0, type: text", ["0"], ["0.00"]),
        ("not_in: [1900-01-01, 0000-00-00]", ["1900-01-01 00:00:00", "0000-00-00"], ["1900-01-01 00:00:01", "x"]),
        ("ne: 1999-12-31", ["31.12.1999"], ["30.12.1999"]),
        ("ne: '00:00'", ["00:00:00"], ["00:00:01", "x"]),
        ("ne: false", ["FALSE", "False"], ["TRUE", "x"]),
        ("ne: NO", ["NO"], ["no", "false"]),
    ],
)
def test_a_forbidden_value_is_forbidden_in_any_spelling(checks, tmp_path, rule, forbidden, allowed):
    (found,) = on_file(checks, tmp_path, [*forbidden, *allowed], rule)
    assert [sample["row"]["v"] for sample in found["samples"]] == forbidden
    assert (found["not_match"], found["match"]) == (len(forbidden), len(allowed))


def test_text_in_a_database_is_exact(judge):
    (rule,) = judge("duckdb", "create table t as select '0.00' as v", "column: v, ne: 0")
    assert rule["status"] == "pass"


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"])
def test_json_goes_by_its_value(judge, engine):
    sql = """create table t (v json, n int);
        insert into t values ('{"a":1,"b":2}', 1), ('{"b": 2.0, "a": 1}', -1), ('[]', 1);
        create table p (v json, n int);
        insert into p values ('{"b":2,"a":1.0}', 1), ('{"b":2,"a":1.0}', 3), ('[ ]', 1);"""
    value = """'{"a": 1, "b": 2}'"""
    tests = [f"eq: {value}", f"not_in: [{value}, x]", "in: ['[ ]']", "type: text, eq: '[ ]'"]
    rules = [f"column: v, {test}" for test in tests]
    rules += ["column: n, gt: 0, by: v, rate: 50%", "metric: row_count, by: v, same_as: p"]
    rules += ["metric: row_count, by: v, eq: 1", "metric: median, column: n, by: v, gte: 0"]
    found = judge(engine, sql, *rules)
    assert [rule["match"] for rule in found[:4]] == [2, 1, 1, 0]
    assert [rule["status"] for rule in found[4:]] == ["pass", "pass", "fail", "pass"]


def test_an_address_goes_by_its_value(judge):
    sql = "create table t (m macaddr, i inet); insert into t values ('aa:bb:cc:00:00:01', '::1'), (null, '::2');"
    found = judge("postgresql", sql, "column: m, ne: AA-BB-CC-00-00-01", "column: i, in: ['0:0:0:0:0:0:0:1']")
    assert [(rule["match"], rule["not_match"]) for rule in found] == [(0, 1), (1, 1)]


def test_bit_strings_are_referenced_as_a_compare_reads_them(checks, load):
    bits = "create table t (f bit(4)); insert into t values (b'0010'), (b'1010'), (b'0111');"
    others = r"""create table numbers as select unnest(array[2, 111, 1010]) as f;
        create table bytes as select '\x0a'::bytea as f; create table texts as select '0111' as f;"""
    text = """
        datasets:
          pg: {connection: pg, table: t}
          my: {connection: my, table: t}
          numbers: {connection: pg, table: numbers}
          bytes: {connection: pg, table: bytes}
          texts: {connection: pg, table: texts}
        checks:
          pg: {kind: rules, dataset: pg, rules: [RULES, {column: f, references: my}]}
          my: {kind: rules, dataset: my, rules: [RULES, {column: f, references: pg}]}
          back: {kind: rules, dataset: numbers, rules: [{column: f, references: pg}, {column: f, references: my}]}
    """.replace("RULES", ", ".join(f"{{column: f, references: {name}}}" for name in ("numbers", "bytes", "texts")))
    found = checks(text, pg=load("postgresql", bits + others), my=load("mariadb", bits))
    matches = {name: [rule.get("match", rule["message"]) for rule in check["rules"]] for name, check in found.items()}
    assert matches == {"pg": [1, 1, 1, 3], "my": [1, 1, 1, 3], "back": [1, 1]}


@pytest.mark.parametrize(("mask", "samples"), [("", True), ("mask: v", True), ("", False)])
def test_a_sum_names_the_side_and_the_value_that_it_cannot_read(suite, tmp_path, mask, samples):
    (tmp_path / "bad.csv").write_text("v\n1\nk.A.\n")
    (tmp_path / "good.csv").write_text("v\n1\n")
    text = f"""
        datasets: {{bad: {{file: bad.csv}}, good: {{file: good.csv, {mask}}}}}
        checks:
          ours: {{kind: rules, dataset: bad, rules: [{{metric: sum, column: v, same_as: good}}]}}
          theirs: {{kind: rules, dataset: good, rules: [{{metric: sum, column: v, same_as: bad}}]}}
    """
    found = tieout.run(suite(text), samples=samples).to_dict()
    is_shown = samples and not mask
    reason = "1 value cannot be read as decimal" + (", such as `k.A.`" if is_shown else "")
    ours, theirs = (check["rules"][0]["message"] for check in found["checks"])
    assert ours == f"no value in bad: {reason}"
    assert theirs.endswith(f"but bad has no value: {reason}")
    assert ("k.A." in json.dumps(found)) == is_shown
