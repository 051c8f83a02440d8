import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import servers

import tieout
from tieout.core.errors import Cancelled
from tieout.history import store as stores
from tieout.history.location import Server
from tieout.suite.sources import ConnectionSpec

# Records runs of three checks as fast as it can, once it is told to start. Its copies are forked, to import only once.
WRITER = """
import os, sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tieout.core.results.base import CheckResult, Status, error_result
from tieout.history.repository import Repository
from tieout.history.location import locate
from tieout.suite.model import Suite

suite = Suite(name="sales", path=Path("tieout.yml"), now=datetime.now(UTC))
checks = [CheckResult(name=name, status=Status.PASS, message="x" * 5000) for name in "abc"]
repository = Repository(suite, locate(suite, sys.argv[1]))
if "://" in sys.argv[1]:
    import psycopg
for _ in range(int(sys.argv[3]) - 1):
    if not os.fork():
        break
os.write(1, b"ready\\n")
sys.stdin.read()
for _ in range(int(sys.argv[2])):
    repository.record(replace(error_result("sales", "none"), checks=checks), {})
    os.write(1, b"recorded\\n")
"""


def writer(store, runs, copies=1):
    command = [sys.executable, "-c", WRITER, store, str(runs), str(copies)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_twenty_runs_at_once_on_a_new_store_lose_nothing(store, query):
    with writer(store, 3, copies=20) as writers:
        assert [writers.stdout.readline() for _ in range(20)] == ["ready\n"] * 20
        writers.stdin.close()
        assert writers.stdout.read() == "recorded\n" * 60
    assert query(store, "select count(distinct run_id), min(run), max(run) from tieout_runs") == [(60, 1, 60)]
    assert query(store, "select count(*) from tieout_checks") == [(180,)]
    assert query(store, "select * from tieout_format") == [(1,)]


def test_a_run_killed_at_any_moment_leaves_the_store_whole(store, query):
    moments, acknowledged = random.Random(1), 0
    for turn, process in enumerate([writer(store, 10**6) for _ in range(8)]):
        process.stdout.readline()
        process.stdin.close()
        if turn > 2:  # the first few die while the tables are made
            acknowledged += bool(process.stdout.readline())
        time.sleep(moments.uniform(0, 0.03))
        process.kill()
        acknowledged += len(process.stdout.readlines())
        process.wait()
    [(runs,)] = query(store, "select count(*) from tieout_runs")
    assert runs >= acknowledged >= 5
    assert query(store, "select count(*) from tieout_checks") == [(3 * runs,)]
    assert query(store, "select runs from tieout_series") == [(runs,)]
    if "://" not in store:
        assert query(store, "pragma integrity_check") == [("ok",)]


def test_a_write_that_fails_halfway_leaves_nothing(one_rule, orders, store, query, capsys):
    orders(1)
    tieout.run(one_rule(), history=store)
    query(store, "drop table tieout_days")
    assert tieout.run(one_rule(), history=store).status == "pass"
    assert "this run is not recorded" in capsys.readouterr().err
    assert query(store, "select count(*) from tieout_runs") == [(1,)]


def test_the_stored_sample_of_format_1_opens(one_rule, night, history, tmp_path):
    """The sample has runs of 100, 90 and 110 rows on 1 to 3 March 2026, the last with a negative amount."""
    (tmp_path / ".tieout").mkdir()
    shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path / ".tieout/history.db")
    path = one_rule("{metric: row_count, baseline: 7d, tolerance: 20%}")
    [series] = history()["series"]
    [check] = series["checks"]
    assert [run["status"] for run in series["runs"]] == ["fail", "warn", "warn"]
    assert (check["since"], check["trends"]["rows"]["values"]) == ("2026-03-03T07:00:00+00:00", [100, 90, 110])
    assert night(path, 100, "2026-03-04")["expected"] == "100"


def test_a_newer_format_is_refused_and_left_alone(one_rule, orders, store, query, cli):
    orders(1)
    tieout.run(one_rule(), history=store)
    query(store, "update tieout_format set version = 2")
    run, shown = cli("run", "--history", store), cli("history", "--history", store)
    assert (run.returncode, shown.returncode) == (0, 2)
    for done in (run, shown):
        assert "it has format 2, and this tieout knows only format 1; upgrade tieout" in done.stderr
        assert servers.PASSWORD not in done.stderr
    assert query(store, "select count(*) from tieout_runs") == [(1,)]


@pytest.mark.parametrize(("amount", "status"), [(1, "pass"), (-1, "fail")])
@pytest.mark.parametrize("where", ["orders.csv/history.db", "orders.csv", ".", "mysql://me:pa55word@127.0.0.1/db"])
def test_an_unusable_store_is_said_and_leaves_the_verdict(one_rule, orders, capsys, where, amount, status):
    orders([amount])
    assert tieout.run(one_rule(top=f"history: {where}")).status == status
    said = capsys.readouterr()
    assert said.err.startswith("tieout: this run is not recorded: ")
    assert (said.out, said.err.count("\n"), "pa55word" in said.err) == ("", 1, False)


@pytest.mark.parametrize("password", ["pa55word", "pa55@word", "pa55/word", "pa55%zzword", "pa55 word?#"])
def test_a_server_that_refuses_is_said_without_the_password(one_rule, orders, postgresql, capsys, password):
    orders(1)
    url = f"postgresql://tester:{password}@127.0.0.1:{postgresql.port}/postgres"
    assert tieout.run(one_rule(), history=url).status == "pass"
    said = capsys.readouterr().err
    assert "authentication failed" in said
    assert "pa55" not in said


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql:/tester:pa55@127.0.0.1/db",
        "postgresql//tester:pa55@127.0.0.1/db",
        "tester:pa55@127.0.0.1/db",
        "postgresql://tester:pa55/db",
        "postgresql://127.0.0.1/db;password=pa55",
        "host=127.0.0.1 password=pa55",
    ],
)
def test_a_mistyped_url_is_no_path_and_keeps_its_password(one_rule, orders, tmp_path, monkeypatch, capsys, typed):
    orders(1)
    monkeypatch.chdir(tmp_path)
    assert tieout.run(one_rule(), history=typed).status == "pass"
    said = capsys.readouterr().err
    assert "a URL such as" in said and "pa55" not in said + str([*tmp_path.rglob("*")])


def test_a_server_that_stops_answering_is_given_up_once(load, monkeypatch):
    store = stores.Store.at(Server("postgresql://", ConnectionSpec.model_construct(url=load("postgresql", "select 1"))))
    with store.transaction():
        monkeypatch.setattr(stores, "TIMEOUT_S", 0.1)
        monkeypatch.setattr(stores, "GRACE_S", 0)
    with pytest.raises(stores.HistoryError, match="no answer within"), store.transaction():
        store.rows("SET LOCAL statement_timeout = 0; SELECT pg_sleep(1)")
    with pytest.raises(stores.HistoryError, match="no answer within"), store.transaction():
        pass


def test_a_cancel_ends_the_wait_for_a_locked_store(tmp_path):
    store, looks = stores.Store.at(tmp_path / "history.db"), iter(range(8))

    def stop_if_cancelled():
        if next(looks, None) is None:
            raise Cancelled

    with store.transaction():
        pass
    with closing(sqlite3.connect(tmp_path / "history.db")) as other:
        other.execute("begin exclusive")
        with pytest.raises(Cancelled), store.transaction(stop_if_cancelled=stop_if_cancelled):
            store.rows("SELECT * FROM tieout_runs")


def test_a_store_that_is_busy_for_too_long_leaves_the_verdict_and_its_baselines(
    one_rule, night, tmp_path, capsys, monkeypatch
):
    path = one_rule("{metric: row_count, baseline: 7d, tolerance: 20%}")
    for day in (1, 2, 3):
        night(path, 10, f"2026-03-0{day}")
    monkeypatch.setattr(stores, "TIMEOUT_S", 0.05)
    with closing(sqlite3.connect(tmp_path / ".tieout/history.db")) as other:
        other.execute("begin immediate")
        assert night(path, 1, "2026-03-04")["status"] == "fail"
    assert "cannot be written: database is locked" in capsys.readouterr().err


def test_a_store_that_may_only_be_read_still_gives_baselines_and_history(one_rule, night, load, history, capsys):
    path, url = one_rule("{metric: row_count, baseline: 7d, tolerance: 20%}"), load("postgresql", "select 1")
    for day in (1, 2, 3):
        night(path, 10, f"2026-03-0{day}", history=url)
    url += "?options=-c%20default_transaction_read_only%3Don"
    assert night(path, 10, "2026-03-04", history=url)["status"] == "pass"
    assert "cannot be written: cannot execute INSERT in a read-only transaction" in capsys.readouterr().err
    assert history("--history", url)["series"][0]["total_runs"] == 3


def test_the_flag_outranks_the_environment_which_outranks_the_suite(one_rule, orders, tmp_path, monkeypatch):
    orders(1)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")

    def made(top="", **options):
        before = {*tmp_path.rglob("*.db")}
        tieout.run(one_rule(top=top), **options)
        return [path.relative_to(tmp_path).as_posix() for path in {*tmp_path.rglob("*.db")} - before]

    assert made("history: off") == made("history: false") == made(history=False) == made(history="OFF") == []
    assert made() == [".tieout/history.db"]
    assert made("history: kept/suite.db") == ["kept/suite.db"]
    assert made("history: sqlite:///url.db") == ["url.db"]
    monkeypatch.setenv("TIEOUT_HISTORY", "environment.db")
    assert made("history: other.db") == ["elsewhere/environment.db"]
    assert made("history: other.db", history=Path("flag.db")) == ["elsewhere/flag.db"]
    assert sorted(os.listdir()) == ["environment.db", "flag.db"]  # noqa: PTH208


def test_only_a_real_run_of_a_suite_is_recorded(one_rule, orders, tmp_path, monkeypatch):
    orders(1)
    monkeypatch.chdir(tmp_path)
    path = one_rule("{metric: row_count, baseline: 7d, tolerance: 20%}")
    assert tieout.run(path, dry_run=True).status == "pass"
    assert (
        tieout.diff("orders.csv", "orders.csv", source_where="true").status
        == tieout.profile("orders.csv").status
        == "pass"
    )
    assert tieout.run(path, only="nothing").status == tieout.run(path, tags="nothing").status == "error"
    assert not (tmp_path / ".tieout").exists()


def test_no_cell_value_or_secret_is_stored(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "t0ken-value")
    (tmp_path / "a.csv").write_text("id,name,pay\n1,Zelda,7654321\n2,Quentin,7654321\n")
    (tmp_path / "b.csv").write_text("id,name,pay\n1,ZELDA,7654321\n")
    path = suite("""
        datasets:
          a: {file: a.csv, where: "name <> ${API_TOKEN}"}
          b: {file: b.csv}
          broken: {file: a.csv, where: "cast(name as integer) > 0"}
        checks:
          values:
            kind: rules
            dataset: a
            rules:
              - {column: name, in: [x], by: [name]}
              - {column: name, eq: "${API_TOKEN}"}
              - {metric: max, column: pay, lt: 5}
          copy: {kind: compare, source: a, target: b, key: [id]}
          shape: {kind: profile, dataset: a}
          error: {kind: profile, dataset: broken}
    """)
    result = tieout.run(path)
    assert [check.status for check in result.checks.values()] == ["fail", "fail", "pass", "error"]
    stored = (tmp_path / ".tieout/history.db").read_bytes().lower()
    assert not [word for word in (b"zelda", b"quentin", b"7654321", b"t0ken") if word in stored]


def test_any_text_can_be_a_name(suite, orders, store, history):
    orders(1)
    name = "'); 100%s ? 訂單"
    path = suite(f"""
        name: "{name}"
        datasets: {{orders: {{file: orders.csv}}, unread: {{file: "${{x}}"}}}}
        checks: {{"{name}": {{kind: profile, dataset: orders}}}}
    """)
    tieout.run(path, history=store, vars={"x": "nul\0 and half \udc80"})
    assert history("--history", store)["series"][0]["checks"][0]["name"] == name


def test_no_store_is_made_in_a_database_that_the_suite_reads(cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("create table t (id int); insert into t values (1)")
    before = (tmp_path / "shop.db").read_bytes()
    (tmp_path / "tieout.yml").write_text(
        "history: shop.db\nconnections: {db: 'sqlite:///shop.db'}\nchecks: {c: {kind: profile, dataset: 'db#t'}}"
    )
    for command, status in (("run", 0), ("history", 2)):
        done = cli(command)
        assert (done.returncode, (tmp_path / "shop.db").read_bytes()) == (status, before)
        assert "the suite reads this database" in done.stderr
