import json
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

import pytest

import tieout
from tieout.core.errors import SuiteError
from tieout.core.privacy import Secrets, conceal, driver_message, reveal
from tieout.suite.document import Scalar
from tieout.suite.load import load_suite
from tieout.suite.variables import Variables

COUNT = "checks: {c: {kind: rules, dataset: t, allow_empty: true, rules: [{metric: row_count, gte: 0}]}}"
HOSTILE = ["x' or '1'='1", "a\\", "\\' or 1=1 -- ", '"', "${HOME}", "50%s", "?", ":a", "/* */", "line\nbreak", "臺北"]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("${today}", "2026-03-29"),
        ("${yesterday}", "2026-03-28"),
        ("${today-7d:%Y%m%d}", "20260322"),
        ("${today+1w}", "2026-04-05"),
        ("${now}", "2026-03-29 03:05:00+02:00"),
        ("${now-10m}", "2026-03-29 01:55:00+01:00"),
        ("${now:%H:%M}", "03:05"),
        ("${both}", "given"),
        ("${declared}", "d2026-03-28"),
        ("${FROM_OUTSIDE}", "outside"),
        ("${UNSET_IN_TEST:-${today}}", "2026-03-29"),
        ("${UNSET_IN_TEST:-}", ""),
        ("$${today}", "${today}"),
    ],
)
def test_values(monkeypatch, typed, text):
    monkeypatch.setenv("FROM_OUTSIDE", "outside")
    monkeypatch.setenv("declared", "outside")
    now = datetime(2026, 3, 29, 3, 5, tzinfo=ZoneInfo("Europe/Amsterdam"))
    declared = {"both": Scalar.of("declared"), "declared": Scalar.of("d${yesterday}")}
    assert Variables({"both": "given"}, declared, now, Secrets()).fill(Scalar.of(typed)) == text


def test_any_character_works_in_a_url(suite):
    password = "p@ss:/w#r?d %41'"
    path = suite(f"datasets: {{t: {{file: t.csv}}}}\n{COUNT}", db="postgresql://u:${pw}@${host}/db")
    url = urlsplit(load_suite(path, given={"pw": password, "host": "db1:5433"}).connections["db"].url)
    assert (unquote(url.password), url.hostname, url.port, url.path) == (password, "db1", 5433, "/db")


def test_a_variable_in_sql_is_data(load, engine, suite):
    rows = ", ".join("('" + value.replace("'", "''") + "')" for value in HOSTILE)
    url = load(engine, f"create table t (v varchar(30)); insert into t values {rows}, ('other');")
    for where in ("v = ${x}", "v = '${x}' -- or ${x}", "/* ${x} */ v in (${x});"):
        path = suite(f"datasets: {{t: {{connection: db, table: t, where: {json.dumps(where)}}}}}\n{COUNT}", db=url)
        for value in HOSTILE:
            assert tieout.run(path, vars={"x": value}, history="off").checks["c"].rows == 1, (where, value)


@pytest.mark.parametrize(
    ("where", "value", "rows"), [("n = 1-${x}", "-1", 1), ("v = ${x}", "007", 1), ("n < ${x}", "2.5", 1)]
)
def test_a_bare_variable_is_a_number_if_it_spells_one(load, engine, suite, where, value, rows):
    url = load(engine, "create table t (n integer, v varchar(3)); insert into t values (2, '007'), (3, '7');")
    path = suite(f'datasets: {{t: {{connection: db, table: t, where: "{where}"}}}}\n{COUNT}', db=url)
    assert tieout.run(path, vars={"x": value}).checks["c"].rows == rows


def test_now_in_sql_is_in_the_zone_of_the_database(load, engine, checks):
    url = load(
        engine,
        "create table t (seen $timestamp); insert into t values ('2026-06-01 17:49:00'), ('2026-06-01 17:51:00');",
    )
    text = f'datasets: {{t: {{connection: db, table: t, where: "seen < ${{now-10m}}"}}}}\n{COUNT}'
    assert checks(text, now="2026-06-01T10:00:00Z", db={"url": url, "timezone": "Asia/Taipei"})["c"]["rows"] == 1


@pytest.mark.parametrize(
    ("where", "says"),
    [
        ("1 = 1) or (1 = 1", "do not pair up"),
        ("v = 'open", "not closed"),
        ("1 = 1; drop table t", "holds a `;`"),
        ("t_${today} = 1", "not in a name"),
        ("1 = 1 /*! ) or (1 */", "/*! comment"),
    ],
)
def test_sql_cannot_leave_its_place(load, checks, where, says):
    url = load("duckdb", "create table t (v text)")
    check = checks(f'datasets:\n  t: {{connection: db, table: t, where: "{where}"}}\n{COUNT}', db=url)["c"]
    assert check["status"] == "error"
    assert check["message"].startswith("tieout.yml:2: ")
    assert says in check["message"]


def test_values_from_the_environment_are_shown_by_name(load, engine, suite, monkeypatch):
    monkeypatch.setenv("TENANT", "it's-private")
    monkeypatch.setenv("N", "2")
    url = load(engine, "create table t (v varchar(30), n integer); insert into t values ('it''s-private', 2);")
    text = """
        datasets: {t: {connection: db, table: t, where: "v = ${TENANT} and n = ${N}"}}
        checks: {c: {kind: rules, dataset: t, rules: [{column: v, eq: "${TENANT}"}]}}
    """
    result = tieout.run(suite(text, db=url))
    assert result.status == "pass"
    assert "s-private" not in json.dumps(result.to_dict())
    assert "v = '${TENANT}' and n = '${N}'" in " ".join(result.checks["c"].sql)


def test_a_slip_in_a_name_from_the_caller_is_told(suite, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("n\n1\n")
    path = suite(f'vars: {{day: 1}}\ndatasets: {{t: {{file: t.csv, where: "${{day}} = 1"}}}}\n{COUNT}')
    slip = tieout.run(path, vars={"dya": 2, "day": None})
    assert (slip.status, "does not use the variable `dya`; did you mean `day`?" in slip.message) == ("error", True)
    assert tieout.run(path, vars={"region": 2})
    assert "does not use the variable `region`" in capsys.readouterr().err
    assert "no dataset for the dataframe `tt`; did you mean `t`?" in tieout.run(path, data={"tt": object()}).message


def test_a_variable_named_today_does_not_leave_its_offsets_behind(suite):
    path = suite(f'datasets: {{t: {{file: "${{today-1d}}.csv"}}}}\n{COUNT}')
    assert "follows the clock" in tieout.run(path, vars={"today": "2020-01-01"}).message


@pytest.mark.parametrize(
    ("tags", "says"),
    [
        (f'"{"${a}" * 100_000}"', "longer than 1,000,000"),
        (str(["${a}"] * 1000), "longer than 50,000,000"),
        (f"[{'*a, ' * 1000}]", "more than 50,000,000"),
    ],
    ids=["in one value", "in many values", "by aliases"],
)
def test_a_suite_cannot_grow_to_fill_the_memory(suite, tags, says):
    text = f"vars: {{a: &a {'x' * 900_000}}}\nchecks: {{c: {{kind: profile, dataset: t, tags: {tags}}}}}"
    assert says in "".join(tieout.run(suite(text)).run.errors)


def test_a_secret_in_a_drivers_words_is_found_whole():
    secrets = Secrets()
    secrets.add("abc123xyz")
    message = driver_message("unknown option abc123xyz given")
    assert (reveal(secrets.scrub(message)), conceal(message)) == ("unknown option *** given", "unknown option ***")


def test_a_variable_that_holds_a_date_takes_a_format(suite):
    path = suite("""
        timezone: Pacific/Auckland
        name: night of ${today}
        datasets: {t: {file: "sales_${day:%d-%m-%Y}.csv"}}
        checks: {c: {kind: profile, dataset: t}}
    """)
    loaded = load_suite(path, given={"day": "2026-06-09"}, now=datetime(2026, 6, 9, 23, tzinfo=UTC))
    assert loaded.datasets["t"].file.endswith("sales_09-06-2026.csv")
    assert loaded.name == "night of 2026-06-10"
    with pytest.raises(SuiteError, match="must be a date such as"):
        load_suite(path, given={"day": "monday"})
