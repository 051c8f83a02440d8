"""A verdict says what it covers, and a flag either takes effect or is refused."""

import json
from html import unescape
from xml.etree import ElementTree

import pytest

import tieout

PAID = "create table paid (id integer, amount integer, iban text, grade text, land text); insert into paid values "


@pytest.fixture
def cli(in_process):
    return in_process


@pytest.fixture
def lenient(load, suite):
    old = load("sqlite", PAID + "(1, 100, 'a', 'A', 'NL'), (2, 5, 'b', 'B', 'DE'), (3, 7, 'c', 'B', 'NL')")
    new = load("duckdb", PAID + "(1, 96, 'z', '1', 'nl'), (3, 7, 'c', '2', 'nl')")
    return suite(
        """
        vars: {land: NL}
        datasets:
          a: {connection: old, table: paid, where: "land = ${land} and ${today} is not null"}
          b: {connection: new, query: "select * from paid"}
        checks:
          moved:
            kind: compare
            source: a
            target: b
            key: id
            ignore: iban
            tolerance: 4.25
            normalize: case
            where: id < 77
            columns: {grade: {map: {A: 1, B: 2}}}
          skipped: {kind: profile, dataset: a}
        """,
        old=old,
        new=new,
    )


def test_every_output_says_what_a_pass_let_through(cli, lenient, tmp_path):
    flags = ["--json=r.json", "--html=r.html", "--markdown=r.md", "--junit=r.xml"]
    done = cli("run", "--only", "moved", "--now", "2026-03-05", *flags, env={"COLUMNS": "900"})
    assert done.returncode == 0
    properties = ElementTree.parse(tmp_path / "r.xml").iterfind(".//property")
    outputs = {
        "terminal": done.stdout,
        "html": unescape((tmp_path / "r.html").read_text()).replace("<pre", "\0").partition("\0")[0],
        "markdown": (tmp_path / "r.md").read_text(),
        "junit": " ".join(each.get("value") for each in properties),
    }
    wanted = ["sqlite", "table paid", "duckdb", "select * from paid", "land = ${land}", "id < 77", "iban", "4.25"]
    wanted += ["case", "A to 1", "land = NL", "today = 2026-03-05", "skipped"]
    assert [(name, word) for name, text in outputs.items() for word in wanted if word not in text] == []
    assert sum(line.lstrip().startswith("scope:") for line in done.stdout.splitlines()) == 1
    assert "| 2 | 2 | 1 | 1 | 0 | 0 | 0 |" in outputs["markdown"]
    assert "differ within the tolerance" in outputs["html"]

    document = json.loads((tmp_path / "r.json").read_text())
    scope = document["checks"][0]["scope"]
    assert document["scope"]["variables"] == {"land": "NL", "today": "2026-03-05"}
    assert document["scope"]["checks_left_out"] == ["skipped"]
    assert [(data["role"], data["engine"]) for data in scope["data"]] == [("source", "sqlite"), ("target", "duckdb")]
    assert (scope["tolerances"], scope["ignored_columns"], scope["where"]) == (["4.25"], ["iban"], "id < 77")
    assert scope["columns"]["grade"]["map"] == {"A": "1", "B": "2"}


def test_a_server_is_named_without_its_login(postgresql):
    url = postgresql.load("create table t (id int); insert into t values (1)")
    (data,) = tieout.profile(f"{url}#t").to_dict()["checks"][0]["scope"]["data"]
    assert (data["engine"], data["host"], data["table"]) == ("postgresql", f"127.0.0.1:{postgresql.port}", "t")
    assert data["database"] == url.rpartition("/")[2]


def test_a_file_says_how_it_was_read_and_what_was_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\nNA\n")
    (tmp_path / "_half_written.csv").write_text("n\n2\n")
    (data,) = tieout.profile(tmp_path / "*.csv", null_values=["NA"]).to_dict()["checks"][0]["scope"]["data"]
    assert data["read_with"] == {"null_values": "NA"}
    assert [name.rpartition("/")[2] for name in data["files_left_out"]] == ["_half_written.csv"]


def test_a_masked_columns_codes_stay_out_of_the_scope(tmp_path):
    (tmp_path / "a.csv").write_text("id,illness\n1,measles\n")
    (tmp_path / "b.csv").write_text("id,illness\n1,B05\n")
    terms = {"illness": {"map": {"measles": "B05"}}}
    result = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", "id", columns=terms, mask="illness")
    assert (result.status, "measles" in str(result)) == ("pass", False)


def test_tables_and_schemas_that_were_left_out_are_named(load):
    sql = "create table t (id int); insert into t values (1); create table pay (id int);"
    source = load("duckdb", f"{sql} create schema payroll; create table payroll.t (id int); create schema bare")
    target = load("duckdb", sql)
    result = tieout.diff(source, target, exclude="pay")
    assert {name: check.status for name, check in result.checks.items()} == {"t": "pass", "payroll.*": "warn"}
    assert (result.run.scope.tables_left_out, result.run.scope.schemas_left_out) == (["pay"], ["payroll"])
    assert tieout.diff(f"{source}#main.*", target).status == "pass"


def test_over_two_schemas_a_tolerance_holds_for_the_tables_that_it_suits(load):
    sql = "create table a (id int primary key, n int); insert into a values (1, {});"
    sql += "create table b (id int primary key, ok boolean); insert into b values (1, true)"
    source, target = load("duckdb", sql.format(5)), load("duckdb", sql.format(6))
    result = tieout.diff(source, target, tolerance=1)
    assert {name: check.scope.tolerances for name, check in result.checks.items()} == {"a": ["1"], "b": []}
    assert result.status == "pass"
    assert "suits no column" in tieout.diff(source, target, tolerance="2s").message


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run --days 7", "--days replays freshness checks"),
        ("run --var lnad=DE", "did you mean `land`?"),
        ("run --var land=DE --var land=NL", "two values"),
        ("diff a.csv b.csv --where id>1 --where id<5", "--where is given 2 times"),
        ("diff a.csv b.csv --suite tieout.yml", "only for CONNECTION#table"),
        ("profile a.csv --rows out", "no failing rows"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(cli, lenient, arguments, said):
    done = cli(*arguments.split())
    assert (done.returncode, said in done.stdout + done.stderr) == (2, True)


@pytest.mark.parametrize("name", ['"po#lines"', '"a@b"'])
def test_a_tables_name_may_hold_the_signs_of_a_url(load, name):
    url = load("sqlite", f"create table {name} (id integer); insert into {name} values (1)")
    assert tieout.profile(f"{url}#{name}").status == "pass"


def test_a_variable_named_as_a_secret_is_in_no_output(suite, tmp_path):
    (tmp_path / "keys.csv").write_text("id\n1\n")
    path = suite("""
        datasets: {d: {file: keys.csv, where: "id <> ${access_key}"}}
        checks: {c: {kind: rules, dataset: d, rules: [{column: id, not_null: true}]}}
    """)
    result = tieout.run(path, vars={"access_key": "AKIA-s3cret"}, history=False)
    assert result.to_dict()["scope"]["variables"] == {"access_key": "***"}
    assert "${access_key}" in result.checks["c"].sql[0]
    assert "s3cret" not in json.dumps(result.to_dict()) + result.to_html() + str(result)


def test_a_diff_gives_the_dates_that_it_used(tmp_path):
    (tmp_path / "days.csv").write_text("day\n2001-01-01\n")
    result = tieout.diff(tmp_path / "days.csv", tmp_path / "days.csv", where="day < '${today}'").to_dict()
    assert list(result["scope"]["variables"]) == ["today"]
