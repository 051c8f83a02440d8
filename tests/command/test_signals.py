"""A signal ends a run within seconds, with no query, temporary file or older verdict left behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

TIEOUT = Path(sys.executable).with_name("tieout")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def started(tmp_path, *arguments, **how):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "r.json").write_text('{\n"status": "pass"}')
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    command = [TIEOUT, *arguments, "--json", "r.json"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL, **how) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stuck_on_a_pipe(tmp_path, **how):
    """The run has copied a line from a pipe that stays open, and no cancel can end its wait for more."""
    os.mkfifo(tmp_path / "pipe.csv")
    with started(tmp_path, "profile", "pipe.csv", **how) as process, (tmp_path / "pipe.csv").open("w") as pipe:
        print("id\n1", file=pipe, flush=True)
        yield process, pipe


def ended_cleanly(process, tmp_path):
    assert process.wait(30) == 2
    assert json.loads((tmp_path / "r.json").read_text())["errors"] == ["interrupted"]
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_stuck_thread_and_a_second_signal_do_not_stop_the_clean_up(tmp_path):
    with stuck_on_a_pipe(tmp_path) as (process, _):
        process.send_signal(signal.SIGHUP)
        time.sleep(0.3)
        process.send_signal(signal.SIGTERM)
        ended_cleanly(process, tmp_path)


def test_a_killed_run_leaves_no_older_verdict(tmp_path):
    with stuck_on_a_pipe(tmp_path) as (process, _):
        process.kill()
    assert not (tmp_path / "r.json").exists()


def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    with stuck_on_a_pipe(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as (process, pipe):
        process.send_signal(signal.SIGHUP)
        pipe.close()
        assert process.wait(30) == 0


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1], ids=lambda ending: ending.name)
def test_the_query_is_cancelled_on_its_server(postgresql, tmp_path, ending):
    url = postgresql.load("create view slow as select pg_sleep(600)::text as v")
    sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    with postgresql.admin(url) as admin, started(tmp_path, "profile", f"{url}#slow") as process:
        wait_until(lambda: admin.execute(sleepers).fetchone()[0])
        process.send_signal(ending)
        ended_cleanly(process, tmp_path)
        wait_until(lambda: not admin.execute(sleepers).fetchone()[0])
