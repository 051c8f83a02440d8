"""`recheck`, on sources and replicas that are being written."""

import itertools
import queue
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

import tieout
from tieout.checks.compare import recheck


def diff(source, target, **options):
    (check,) = tieout.diff(f"{source}#t", f"{target}#t", **options).to_dict()["checks"]
    assert check["status"] != "error", check["message"]
    return check


def counts(check):
    return [check[name] for name in ("source_rows", "target_rows", "matched", "changed", "missing", "extra", "settled")]


@pytest.fixture
def staged(load, monkeypatch):
    """`staged(source, target, *rounds)` compares two SQLite tables. A pair of scripts runs before each round."""

    def staged(source, target, *rounds, columns="id int, v decimal", key="id", **options):
        urls = [load("sqlite", f"create table t ({columns}); insert into t values {rows}") for rows in (source, target)]
        scripts, clock = iter(rounds), [0]

        def write(self, seconds):
            clock[0] += 1
            for url, sql in zip(urls, next(scripts), strict=True):
                with closing(sqlite3.connect(urlsplit(url).path[1:], timeout=0)) as connection:
                    connection.executescript(sql)

        monkeypatch.setattr(recheck._Recheck, "_sleep", write)
        monkeypatch.setattr(recheck, "monotonic", lambda: clock[0])
        return diff(*urls, key=key, recheck=f"{len(rounds)}s", **options)

    return staged


def test_a_key_settles_in_any_state_that_the_source_was_seen_in(staged):
    check = staged(
        "(1, 10), (2, 21), (3, 30), (5, 50), (6, 60), (7, 70)",
        "(1, 10), (2, 20), (4, 40), (7, 71)",
        ("update t set v = 22.125 where id = 2; delete from t where id = 5", "insert into t values (3, 30)"),
        ("update t set v = 23 where id = 2; update t set v = 61 where id = 6", "delete from t where id = 4"),
        ("update t set v = 24 where id = 2", "update t set v = 22.125 where id = 2"),
        totals="v",
    )
    assert counts(check) == [5, 4, 3, 1, 1, 0, 4]
    assert [(row["kind"], row["source"]) for row in check["samples"]] == [
        ("changed", {"id": "7", "v": "70"}),
        ("missing", {"id": "6", "v": "61"}),
    ]
    assert check["totals"]["v"] == {
        "source": "193.125",
        "target": "133.125",
        "missing": "61",
        "extra": "0",
        "changed": "1",
        "within_tolerance": "0",
    }
    assert not [sql for sql in check["sql"] if "`id` IN (" in sql]


def test_a_state_that_only_the_target_was_in_does_not_settle(staged):
    check = staged("(1, 10)", "(1, 11)", ("", "delete from t"), ("", "insert into t values (1, 12)"))
    assert counts(check) == [1, 1, 0, 1, 0, 0, 0]


def test_a_number_is_looked_up_whatever_is_normalized(staged):
    rounds = ("", "insert into t values (2, 'B ')")
    options = {"columns": "id int, v text", "normalize": ["trim", "case", "zero_date_is_null"]}
    check = staged("(1, 'a'), (2, 'b')", "(1, 'a')", rounds, **options)
    assert (check["status"], check["settled"]) == ("pass", 1)
    assert not any("whole" in note for note in check["notes"])


def test_a_tolerance_holds(staged):
    check = staged(
        "(1, 10), (2, 5)", "(1, 20), (2, 5.01)", ("", "update t set v = 10.01 where id = 1"), tolerance="0.01"
    )
    assert (check["status"], check["within_tolerance"], check["settled"]) == ("pass", 2, 1)


@pytest.mark.parametrize("key", [["id", "v"], []])
def test_copies_and_null_keys_settle_only_as_a_whole(staged, key):
    source, target = (
        "(1, 1), (1, 1), (2, 2), (2, 2), (2, 2), (null, 3), (9, 9), (9, 9)",
        "(1, 1), (2, 2), (9, 9), (9, 9)",
    )
    check = staged(source, target, ("", "insert into t values (1, 1), (2, 2), (null, 3)"), key=key)
    assert counts(check) == [8, 7, 7, 0, 1, 0, 2]
    assert check["duplicate_keys"] == (3 if key else 0)


@pytest.mark.parametrize(
    ("columns", "key", "options"),
    [
        ("id text, v int", "'it''s \\ ;'", {}),
        ("id text, v int", "'A'", {"normalize": "case"}),
        ("id uuid, v int", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", {}),
    ],
)
def test_a_key_that_is_hard_to_look_up_is_not_taken_for_gone(staged, columns, key, options):
    check = staged(f"({key}, 1)", f"({key}, 2)", ("", ""), ("", "update t set v = 1"), columns=columns, **options)
    assert (check["matched"], check["settled"]) == (1, 1)


def test_accepted_differences_are_not_waited_for(load, tmp_path):
    urls = [load("sqlite", f"create table t (id int, v int); insert into t values (1, {v})") for v in (1, 2)]
    diff(*urls, key="id", write_accept=tmp_path / "ok.csv")
    assert diff(*urls, key="id", accept=tmp_path / "ok.csv", recheck="1d")["accepted"] == 1


def test_two_files_cannot_be_rechecked(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("id,v\n1,1\n")
    result = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", recheck="1s").to_dict()
    assert "`recheck` would have no effect" in result["message"]


@contextmanager
def replicating(source, replica, lag):
    """Ten writes a second, which reach the replica later. Half of them go to one key."""
    stop, log = threading.Event(), queue.SimpleQueue()

    def write():
        with source.cursor() as cursor:
            for n in itertools.count():
                others = [f"insert into t values ({10_000 + n}, {n})", f"delete from t where id = {100 + n}"]
                sql = "update t set v = v + 1 where id = 1" if n % 2 else others[n // 2 % 2]
                cursor.execute(sql)
                log.put((time.monotonic() + lag, sql))
                if stop.wait(0.1):
                    return

    def replay():
        with replica.cursor() as cursor:
            while not stop.wait(max((entry := log.get())[0] - time.monotonic(), 0)):
                cursor.execute(entry[1])

    threads = [threading.Thread(target=task) for task in (write, replay)]
    for thread in threads:
        thread.start()
    time.sleep(lag)
    try:
        yield
    finally:
        stop.set()
        log.put((0, ""))
        for thread in threads:
            thread.join()


def test_a_replica_that_lags_passes_and_one_that_lost_a_row_fails(mariadb, postgresql):
    rows = ", ".join(f"({n}, {n})" for n in range(1, 3001))
    urls = [
        server.load(f"create table t (id int primary key, v int); insert into t values {rows}")
        for server in (mariadb, postgresql)
    ]
    with mariadb.admin(urls[0]) as source, postgresql.admin(urls[1]) as replica, replicating(source, replica, lag=1.5):
        check = diff(*urls, recheck="2m", totals="v")
        assert (check["status"], check["changed"], check["missing"], check["extra"]) == ("pass", 0, 0, 0)
        assert check["settled"] > 3
        assert check["totals"]["v"]["source"] == check["totals"]["v"]["target"]
        assert not any("whole" in note for note in check["notes"])
        replica.execute("delete from t where id = 2999")
        check = diff(*urls, recheck="5s")
    assert check["status"] == "fail"
    assert {"id": "2999", "v": "2999"} in [row["source"] for row in check["samples"] if row["kind"] == "missing"]
    assert check["settled"] > 3
