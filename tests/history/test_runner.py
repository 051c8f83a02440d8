import json
import sqlite3
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tieout
from tieout.cli.run import command
from tieout.core.errors import DataChanged
from tieout.datasets.session import Session
from tieout.runner import retry


class Clock:
    """Stands in for `time` in the waiting loop, and does the next of `steps` during each pause."""

    def __init__(self):
        self.pauses, self.steps = [], []

    def monotonic(self):
        return sum(self.pauses)

    def sleep(self, seconds):
        self.pauses.append(seconds)
        if self.steps:
            self.steps.pop(0)()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(retry, "time", Clock())
    return retry.time


@pytest.fixture
def hook():
    """A webhook's receiver: `.url`, and the statuses that it has `.heard`."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["status"])
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_wait_tries_until_it_passes_and_only_the_last_try_is_recorded_and_told(one_rule, orders, clock, hook, history):
    path = one_rule(top=f"alerts: [{{webhook: '{hook.url}', when: always}}]")
    clock.steps = [lambda: orders([-1]), lambda: orders([1])]  # at first, there is no file at all
    assert tieout.run(path, wait="1h").status == "pass"
    assert (clock.pauses, hook.heard) == ([1, 2], ["pass"])
    assert [run["status"] for run in history()["series"][0]["runs"]] == ["pass"]


def test_wait_makes_its_last_try_when_time_is_up(one_rule, orders, clock, history, capsys):
    orders(["Zelda"])
    assert tieout.run(one_rule(), wait=timedelta(minutes=3)).status == "fail"
    assert clock.pauses == [1, 2, 4, 8, 16, 32, 60, 57]
    assert history()["series"][0]["total_runs"] == 1
    said = capsys.readouterr().err
    assert "tieout: trying again in 57 s, for volume: " in said
    assert "Zelda" not in said


def test_a_warning_ends_the_wait_unless_warnings_fail(one_rule, orders, clock):
    orders([-1])
    path = one_rule("{column: amount, gt: 0, on_fail: warn}")
    assert tieout.run(path, wait="1h").status == "warn"
    assert not clock.pauses
    assert command.main([str(path), "--wait", "4s", "--fail-on", "warn"], standalone_mode=False) == 1
    assert clock.pauses == [1, 2, 1]


def test_the_clock_and_its_variables_move_on_between_tries(suite, orders, clock):
    orders(1)
    path = suite("""
        datasets: {orders: {file: orders.csv}}
        checks:
          later: {kind: rules, dataset: orders, rules: [{sql: "'${now:%Y-%m-%d %H:%M:%S.%f}' > '${start}'"}]}
    """)
    start = datetime.now(UTC) + timedelta(seconds=1)
    clock.steps = [lambda: time.sleep(2)]
    assert tieout.run(path, wait="1s", vars={"start": f"{start:%Y-%m-%d %H:%M:%S.%f}"}).status == "pass"


PROMISE = """
    timezone: UTC
    datasets: {loads: {file: loads.csv}, orders: {file: orders.csv}}
    checks:
      morning: {kind: freshness, watermark: {dataset: loads, column: at, loaded_at: at}, max_age: 2h, at: "07:00"}
      volume: {kind: rules, dataset: orders, rules: [{column: amount, gt: 0}]}
"""


def test_a_daily_promise_is_judged_once(suite, orders, clock, tmp_path):
    loads = tmp_path / "loads.csv"
    loads.write_text("at\n2026-03-01 01:00:00\n")
    orders([-1])
    clock.steps = [lambda: (loads.write_text("at\n2026-03-01 06:00:00\n"), orders([1]))]
    result = tieout.run(suite(PROMISE), wait="1h", now="2026-03-01 08:00")
    assert [(check.name, check.status) for check in result.run.checks] == [("morning", "fail"), ("volume", "pass")]
    assert clock.pauses == [1]


def test_nothing_waits_on_a_dry_run_or_a_mistake(one_rule, clock):
    assert tieout.run(one_rule(), wait="1h", dry_run=True).status == "error"
    assert tieout.run(one_rule("{colum: x}"), wait="1h").status == "error"
    assert "--wait: `30` is not a duration" in tieout.run(one_rule(), wait="30").message
    assert not clock.pauses


def test_no_alert_on_a_dry_run_or_when_told_not_to(one_rule, orders, hook):
    orders(1)
    path = one_rule(top=f"alerts: [{{webhook: '{hook.url}', when: always}}]")
    tieout.run(path, dry_run=True)
    tieout.run(path, alerts=False)
    assert not hook.heard


def test_what_was_told_is_remembered_for_each_series(one_rule, orders, hook, store):
    path = one_rule("{column: amount, gt: '${least}'}", f"alerts: [{{webhook: '{hook.url}', when: change}}]")
    for amount, least in [(-1, 0), (-1, 0), (-1, 1), (5, 0), (5, 0)]:
        orders([amount])
        tieout.run(path, vars={"least": least}, history=store)
    assert hook.heard == ["fail", "fail", "pass"]


def test_a_suite_that_cannot_be_loaded_still_alerts(one_rule, hook):
    path = one_rule("{column: amount, gt: '${unset}'}", f"alerts: [{{webhook: '{hook.url}'}}]")
    assert tieout.run(path).status == "error"
    assert hook.heard == ["error"]


@pytest.mark.parametrize("jobs", [1, 3])
def test_checks_run_side_by_side_on_at_most_jobs_connections(suite, postgresql, jobs):
    """Each check waits for a lock that the test holds, so the server can count them."""
    url = postgresql.load("create table t as select 1 as id")
    check = "{kind: rules, dataset: t, rules: [{column: id, eq: 1}]}"
    checks = "".join(f"  c{n}: {check}\n" for n in range(7))
    path = suite(f"datasets: {{t: {{connection: db, table: t}}}}\nchecks:\n{checks}", db=url)
    count = "select count(*), count(*) filter (where wait_event_type = 'Lock') from pg_stat_activity where datname = %s"
    results = []
    run = threading.Thread(target=lambda: results.append(tieout.run(path, jobs=jobs)))
    with postgresql.admin() as watcher, postgresql.admin(url) as holder:
        with holder.transaction():
            holder.execute("lock table t")
            run.start()
            deadline, seen = time.monotonic() + 60, []
            while seen.count((jobs + 1, jobs)) < 20 and time.monotonic() < deadline:
                seen.append(watcher.execute(count, [url.rpartition("/")[2]]).fetchone())
                time.sleep(0.01)
        run.join()
    assert max(seen) == (jobs + 1, jobs)  # the holder's is one more
    assert [(name, check.status) for name, check in results[0].checks.items()] == [(f"c{n}", "pass") for n in range(7)]


def test_a_check_whose_data_was_not_stable_leaves_no_metric_for_baselines(one_rule, orders, monkeypatch, tmp_path):
    def verify(session):
        raise DataChanged("the table was replaced")

    orders(5)
    monkeypatch.setattr(Session, "verify", verify)
    assert tieout.run(one_rule("{metric: sum, column: amount, baseline: 7d, tolerance: 5%}")).status == "error"
    with closing(sqlite3.connect(tmp_path / ".tieout" / "history.db")) as store:
        assert store.execute("SELECT metrics FROM tieout_days").fetchall() == [("{}",)]
