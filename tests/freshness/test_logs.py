"""Runs that are read from a table or a file."""

from datetime import datetime, timedelta

import pytest

SUITE = """
timezone: Europe/Amsterdam
datasets: {{log: {{{origin}}}}}
checks: {{c: {{kind: freshness, max_age: 12h, stages: [{{name: load, runs: log, {keys}}}]}}}}
"""


@pytest.fixture
def log(checks, tmp_path):
    def log(*rows, keys="", origin="file: log.csv", now="2025-10-26T09:00"):
        (tmp_path / "log.csv").write_text("\n".join(["Started At,ended_at,STATUS", *rows]))
        return checks(SUITE.format(origin=origin, keys=keys), now=now)["c"]

    return log


@pytest.mark.parametrize("type", ["$timestamp", "varchar(40)"])
def test_a_long_log_is_fetched_only_as_far_as_needed(engine, load, checks, type):
    starts = [datetime(2026, 2, 1) - timedelta(hours=hours) for hours in range(2100)]
    rows = [f"('{start}', '{start + timedelta(minutes=5)}', {int(index >= 200)})" for index, start in enumerate(starts)]
    db = load(
        engine,
        f"create table log (started_at {type}, ended_at {type}, status integer);"
        f"insert into log values {', '.join(rows)}, (null, null, 7);",
    )
    text = SUITE.format(origin="connection: db, table: log", keys="statuses: {1: success, 0: failed}")
    found = checks(text, now="2026-02-01T00:30", db=db)["c"]
    assert (found["age_s"], found["cause"]["kind"]) == (200.5 * 3600, "failed")
    assert sum("LIMIT 200001" in statement for statement in found["sql"]) == 2


def test_a_run_may_end_in_the_second_pass_of_the_repeated_hour(log):
    assert log("2025-10-26 02:50,2025-10-26 02:10,OK")["stages"][0]["duration_s"] == 1200


def test_statuses_add_to_the_known_words_and_override_them(log):
    rows = ["2025-10-26 05:00,2025-10-26 05:10,All Done", "2025-10-26 06:00,2025-10-26 06:10,Completed"]
    assert log(*rows, keys="statuses: {all done: success}")["age_s"] == 3 * 3600
    assert log(*rows, keys="statuses: {all done: success, completed: failed}")["age_s"] == 4 * 3600


@pytest.mark.parametrize("row", ["2025-10-26 05:00,,ok", "2025-10-26 05:00,,", "2025-10-26 05:00,,whatever"])
def test_no_end_is_running_whatever_the_status(log, row):
    assert log(row)["cause"] == {"kind": "running", "stage": "load"}


def test_an_empty_log_has_not_run(log):
    found = log()
    assert (found["status"], found["age_s"], found["cause"]["kind"]) == ("fail", None, "not_run")


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("2020-01-01 05:00,2020-01-01 05:10,sortof", "unknown status `sortof`; in `statuses`"),
        ("2025-10-26 05:00,2025-10-26 05:10,", "has ended but has no status"),
        ("2025-10-26 05:00,n/a,ok", "`ended_at` of `log` is not a time in 1 row, such as `n/a`"),
        ("2025-10-26 05:00,2025-10-26 04:00,ok", "ends before it starts"),
        (",2025-10-26 04:00,ok", "has no `started_at`"),
    ],
)
def test_a_run_that_cannot_be_read_is_an_error(log, row, says):
    found = log("2025-10-26 06:00,2025-10-26 06:10,ok", row)
    assert found["status"] == "error"
    assert says in found["message"] and "stage `load`" in found["message"]


def test_masks_hold(log):
    row = "2025-10-26 06:00,2025-10-26 06:10,classified"
    assert "classified" not in log(row, origin="file: log.csv, mask: status")["message"]
    assert "cannot be masked" in log(row, origin="file: log.csv, mask: ended_at")["message"]
