"""A compare of two schemas in a suite, which becomes a check for each table."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import tieout
from tieout.local.export import rows_file
from tieout.runner.options import Options
from tieout.runner.progress import Progress, seconds_left
from tieout.runner.selection import selected
from tieout.runner.threads import open_sessions
from tieout.suite.load import load_suite

CONNECTIONS = "connections: {old: 'sqlite:///old.db', new: 'sqlite:///new.db'}\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def execute(side, sql):
    with closing(sqlite3.connect(f"{side}.db")) as database:
        database.executescript(sql)


def table(name, rows="(1, 5)", columns="id integer primary key, v int"):
    return f"create table {name} ({columns}); insert into {name} values {rows};"


def write(old, new, keys="", top=CONNECTIONS, others=""):
    execute("old", old)
    execute("new", new)
    check = f"shop: {{kind: compare, source: 'old#*', target: 'new#*', {keys}}}"
    Path("tieout.yml").write_text(f"{top}checks:\n  {check}\n  {others}\n")


def run(**options):
    return tieout.run(**{"history": False, **options})


def statuses(result):
    return {name: str(check.status) for name, check in result.checks.items()}


def test_tables_pair_up_by_loose_names_and_by_their_exceptions():
    old = table("OrderLines", "(1, 2, 3)", "OrderID integer primary key, UnitPrice int, LoadedAt int")
    old += table("film") + table("tmp_x") + table("tmpl") + "create view recent as select 1 as x;"
    new = table("order_lines", "(1, 2, 9)", "order_id integer primary key, unit_price int, loaded_at int")
    new += table("movies", "(1, 6)") + table("film") + table("tmpl")
    keys = "names: loose, exclude: 'tmp_*', views: false, ignore: loaded_at, owner: Ann,"
    write(old, new, keys + "tables: {film: {target: movies, ignore: v, owner: Bo}}")
    result = run()
    assert statuses(result) == {
        "shop.OrderLines": "pass",
        "shop.film": "pass",
        "shop.tmpl": "pass",
        "shop.film (target)": "warn",
    }
    assert [check.owner for check in result.checks.values()] == ["Ann", "Bo", "Ann", "Ann"]
    assert {check.group for check in result.checks.values()} == {"shop"}
    assert result.checks["shop.film"].target == "movies"
    assert result.checks["shop.OrderLines"].compared_columns == ["OrderID", "UnitPrice"]
    assert result.run.scope.tables_left_out == result.run.schemas[0].tables_left_out == ["recent", "tmp_x"]


def test_a_loose_name_with_two_partners_is_that_tables_error():
    new = table("order_lines") + table("orderlines") + table("t", "(1, 1)", "a_b int, ab int") + table("ok")
    write(table("Order_Line_s") + table("t", "(1)", '"a b" int') + table("ok"), new, "names: loose")
    checks = run().checks
    assert [checks[f"shop.{name}"].status for name in ("Order_Line_s", "t", "ok")] == ["error", "error", "pass"]
    assert "`order_lines` or `orderlines`" in checks["shop.Order_Line_s"].message
    assert "`a_b` or `ab`" in checks["shop.t"].message


def test_a_filter_and_a_tolerance_hold_for_the_tables_that_they_suit():
    dated, text = "id integer primary key, day int, n int", "id integer primary key, s text"
    old = table("a", "(1, 1, 5), (2, 9, 5)", dated) + table("b", "(1, 'x')", text)
    write(old, table("a", "(1, 1, 6)", dated) + table("b", "(1, 'y')", text), """where: '"day" < 5', tolerance: 1""")
    a, b = run().checks.values()
    assert (a.status, a.scope.where, a.scope.tolerances) == ("pass", '"day" < 5', ["1"])
    assert (b.status, b.scope.where, b.scope.tolerances) == ("fail", None, [])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("only: [a, bb]", "no table for `only` is named `bb`"),
        ("tables: {aa: {ignore: v}}", "no table in the source is named `aa`"),
        ("ignore: a.w", "no table has the column `a.w`"),
        ("mask: w", "no table has the column `w`"),
        ("where: w > 1", "`where` suits no table"),
        ("tolerance: 2s", "`tolerance: 2s` suits no column of any table"),
        ("tables: {a: {tolerance: 2s}}", "`tolerance: 2s` would have no effect on this table"),
        ("exclude: '*'", "the source has no tables to compare"),
        ("columns: {v: w}", "put it under `tables`"),
    ],
)
def test_a_setting_that_would_do_nothing_is_an_error(keys, message):
    write(table("a") + table("b"), table("a") + table("b"), keys)
    result = run()
    assert result.status == "error"
    assert message in result.message


def test_a_key_or_an_ignored_column_may_name_its_table():
    columns = "no int, v int"
    write(*(table("a", f"(1, {v})", columns) + table("b", f"(1, {v})", columns) + table("c") for v in (5, 6)))
    a, b, c = tieout.diff("old#*", "new#*", key="a.no", ignore="b.v").checks.values()
    assert (a.key, a.changed, b.key, b.status, c.key) == (["no"], 1, [], "pass", ["id"])


def test_checks_are_selected_by_group_table_and_tag():
    write(table("a") + table("b") + table("c"), table("a") + table("b"), "on_fail: warn, tables: {b: {tags: late}}")
    assert statuses(run(only="shop")) == {"shop.a": "pass", "shop.b": "pass", "shop.c": "warn"}
    assert run(only="shop.a").run.scope.checks_left_out == ["shop.b", "shop.c"]
    assert list(run(tags="late").checks) == ["shop.b"]
    assert "no check `shop.d`" in run(only="shop.d").message
    assert statuses(run(dry_run=True))["shop.c"] == "warn"


def test_a_schema_that_cannot_be_listed_does_not_stop_other_checks():
    others = "count: {kind: rules, dataset: 'old#a', rules: [{metric: row_count, eq: 1}]}"
    write(table("a"), "", top=CONNECTIONS.replace("new.db", "absent.db"), others=others)
    assert statuses(run()) == {"shop": "error", "count": "pass"}
    assert statuses(run(only="shop.a")) == {"shop": "error"}


def test_failed_in_runs_what_failed_and_any_new_table(in_process):
    write(table("a") + table("b"), table("a") + table("b", "(1, 6)"))
    assert in_process("run", "--json", "first.json").returncode == 1
    execute("old", table("c"))
    execute("new", "update b set v = 5")
    assert in_process("run", "--failed-in", "first.json", "--json", "second.json").returncode == 1
    second = json.loads(Path("second.json").read_text())
    assert [(check["name"], check["status"]) for check in second["checks"]] == [("shop.b", "pass"), ("shop.c", "fail")]
    execute("new", table("c"))
    last = in_process("run", "--failed-in", "second.json").stdout.splitlines()[-1]
    assert last == "Passed: shop.c: the one row matches (--failed-in left out 2 other checks)."
    assert in_process("run", "--failed-in", "second.json", "--json", "second.json").returncode == 2
    assert json.loads(Path("second.json").read_text()) == second
    assert "a result of `tieout.yml`" in tieout.diff("old#*", "new#*", failed_in="first.json").message


def test_a_datasets_mask_holds_wherever_its_table_is_named():
    columns = "id integer primary key, pin text"
    datasets = "datasets: {people: {connection: old, table: Staff, mask: pin, where: 'id > ${least:-0}'}}\n"
    others = "pins: {kind: rules, dataset: 'old#staff', rules: [{column: pin, in: [x]}]}"
    old, new = (table("staff", f"(1, 'hush{n}')", columns) + table("t", f"(1, 'hush{n}')", columns) for n in (1, 2))
    write(old, new, "mask: t.pin", CONNECTIONS + datasets, others)
    results = run(), tieout.diff("old#staff", "new#staff"), tieout.diff("old#*", "new#*", only="staff")
    assert [result.status for result in results] == ["fail"] * 3
    for result in (*results, tieout.profile("old#main.staff"), tieout.profile("new#t")):
        assert "hush" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("keys", ["mask: CardNo", "mask: PayCards.CardNo", "tables: {PayCards: {mask: CardNo}}"])
def test_a_mask_holds_for_a_loosely_spelt_copy(keys):
    old = table("PayCards", "(1, 'hush')", "id integer primary key, CardNo text")
    write(old, old.replace("PayCards", "pay_cards").replace("CardNo", "card_no"), f"names: loose, {keys}")
    result = tieout.profile("new#pay_cards")
    assert result.status == "pass"
    assert "hush" not in json.dumps(result.to_dict())


def test_every_schema_is_compared_with_its_namesake():
    for side, v in (("old", 5), ("new", 6)):
        with duckdb.connect(f"{side}.duckdb") as database:
            database.execute("create schema hr; create schema sales;" + table("hr.t") + table("sales.t", f"(1, {v})"))
    old, new = "duckdb:///old.duckdb", "duckdb:///new.duckdb"
    assert statuses(tieout.diff(f"{old}#*.*", f"{new}#*.*")) == {"hr.t": "pass", "sales.t": "fail"}
    assert statuses(tieout.diff(f"{old}#*.*", f"{new}#*.*", exclude="sales.*")) == {"hr.t": "pass"}
    assert statuses(tieout.diff(f"{old}#*.*", f"{new}#hr.*"))["sales.t"] == "error"


def test_older_scripts_and_rows_go_but_a_users_own_script_stays():
    write(table("a"), table("a"))
    Path("out").mkdir()
    for name in ("shop.a.sql", "shop.gone.sql", rows_file(Path(), "shop.a", "changed", "parquet")):
        Path("out", name).write_text("-- by tieout\n")
    assert run(repair="out", rows="out").status == "pass"
    assert not list(Path("out").iterdir())
    Path("out/a.sql").write_text("create table a (id int);")
    assert "which tieout did not write" in tieout.diff("old#*", "new#*", repair="out").message
    Path("out/b.sql").write_text("-- by tieout\n")
    assert tieout.diff("old#*", "new#absent.*", repair="out").status == "error"
    assert [path.name for path in Path("out").iterdir()] == ["a.sql"]


def test_no_output_replaces_the_accept_file(in_process):
    write(table("a"), table("a", "(1, 6)"))
    assert run(write_accept="ok.csv").status == "fail"
    signed = Path("ok.csv").read_bytes()
    assert in_process("diff", "old#*", "new#*", "--accept", "ok.csv").returncode == 0
    for flag in ("--write-accept", "--html"):
        assert in_process("diff", "old#*", "new#*", "--accept", "ok.csv", flag, "ok.csv").returncode == 2
    assert Path("ok.csv").read_bytes() == signed


def test_no_document_is_left_standing_when_its_flag_is_given_twice(in_process):
    Path("a.json").write_text("older")
    assert in_process("run", "--json", "a.json", "--json=b.json").returncode == 2
    assert json.loads(Path("a.json").read_text())["status"] == "error"


def test_progress_counts_tables_and_rows():
    write(table("a") + table("b"), table("a") + table("b"))
    suite = load_suite(Path("tieout.yml"))
    names = selected(suite, Options())
    with open_sessions(suite) as sessions:
        with sessions.open("shop.a") as session:
            session.dataset("source shop.a").select(["id"])
        with sessions.open("shop.b"):
            assert str(Progress(sessions, names)) == "1 of 2 tables done, 1 row read; running shop.b"


def test_the_time_left_follows_the_pace_so_far():
    assert [seconds_left(10, 0.5), seconds_left(100, 0.25), seconds_left(1, 0.5)] == [10, 300, None]
