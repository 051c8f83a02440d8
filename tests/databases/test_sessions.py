"""Connections only read, see one snapshot, and stop when told."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import servers
from engines import SERVERS
from loaders import ask, wait_until

from tieout.core.errors import DataError, QueryError, TieoutError
from tieout.local import printed
from tieout.local.load import load as load_rows

TABLE = "create table t (id integer); insert into t values (1), (2);"
ENDLESS = {
    "postgresql": "select 1 as id from pg_sleep(600)",
    "mariadb": "select id from t where sleep(600) = 0",
    "sqlite": "with recursive n(id) as (select 1 union all select id + 1 from n) select max(id) as id from n",
}


@pytest.mark.parametrize("engine", SERVERS)
def test_one_snapshot_outlives_a_refused_query(engine, load, dataset, streamed, request):
    url = load(engine, TABLE)
    data = dataset(f"{url}#t")
    assert data.connection.rows("SELECT COUNT(*) FROM t") == [(2,)]
    ask(request.getfixturevalue(engine), url, "insert into t values (3)")
    for refused in ("SELECT nothing FROM t", "SELECT (SELECT id FROM t)"):
        with pytest.raises(QueryError):
            data.connection.rows(refused)
    with pytest.raises(QueryError):
        load_rows(data.connection, "SELECT (SELECT id FROM t) AS id", data.columns, data.local)
    assert streamed(data)["id"][1] == ["1", "2"]
    assert data.connection.rows("SELECT COUNT(*) FROM t") == [(2,)]


def test_sqlite_is_read_in_one_snapshot(load, dataset, streamed):
    url = load("sqlite", f"pragma journal_mode = wal; {TABLE}")
    data = dataset(f"{url}#t")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as writer:
        writer.execute("insert into t values (3)")
    assert streamed(data)["id"][1] == ["1", "2"]


@pytest.mark.parametrize("engine", SERVERS)
def test_writes_are_refused(engine, load, dataset, streamed, request):
    server = request.getfixturevalue(engine)
    file = server.home / "written"
    function, to_file = {
        "postgresql": ("language sql as 'delete from t; select 1'", f"select lo_export(1, '{file}')"),
        "mariadb": ("begin delete from t; return 1; end", f"select id from t into outfile '{file}'"),
    }[engine]
    url = load(engine, f"{TABLE} create function wipe() returns integer {function}; create sequence s")
    next_value = "select nextval('s')" if engine == "postgresql" else "select nextval(s)"
    hidden = "with d as (delete from t returning id) select * from d"
    for query in ("delete from t", "select 1; delete from t", hidden, "select wipe() as w", next_value, to_file):
        with pytest.raises(TieoutError):
            streamed(dataset(url, query=query))
    with pytest.raises(QueryError):
        dataset(f"{url}#t").connection.rows("SELECT 1; COMMIT; DELETE FROM t")
    assert ask(server, url, "select count(*) from t") == [(2,)]
    assert not file.exists()


def test_sqlite_is_never_written(load, dataset, streamed, tmp_path):
    url = load("sqlite", TABLE)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for query in ("delete from t returning id", f"vacuum into '{tmp_path}/copy'", f"attach '{tmp_path}/new' as n"):
        with pytest.raises(TieoutError):
            streamed(dataset(url, query=query))
    with pytest.raises(DataError, match="there is no database file"):
        dataset(f"sqlite:///{tmp_path}/gone.db#t")
    streamed(dataset(f"{url}#t"))
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("engine", list(ENDLESS))
def test_a_slow_query_times_out(engine, load, dataset, streamed):
    slow = {"query": ENDLESS[engine], "connection": {"timeout": timedelta(seconds=1)}}
    with pytest.raises(DataError, match="longer than the connection's `timeout`"):
        streamed(dataset(load(engine, TABLE), **slow))


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.parametrize(
    ("stop", "check"),
    [
        (signal.SIGINT, "{kind: rules, dataset: d, rules: [{column: id, gt: 0}]}"),
        (signal.SIGTERM, "{kind: compare, source: d, target: f, key: [id]}"),
    ],
    ids=["ctrl-c while counting", "sigterm while streaming"],
)
def test_a_signal_cancels_the_query_and_leaves_no_files(engine, stop, check, load, suite, tmp_path, request):
    url, server = load(engine, TABLE), request.getfixturevalue(engine)
    (tmp_path / "f.csv").write_text("id\n1\n")
    datasets = f"{{d: {{connection: db, query: '{ENDLESS[engine]}'}}, f: {{file: f.csv}}}}"
    path = suite(f"datasets: {datasets}\nchecks: {{c: {check}}}", db=url)
    sleeping = {
        "postgresql": "select 1 from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()",
        "mariadb": "select 1 from information_schema.processlist where state = 'User sleep' and db = database()",
    }[engine]
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [Path(sys.executable).with_name("tieout"), "run", path],
        env={**os.environ, "TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        try:
            wait_until(lambda: process.poll() is not None or ask(server, url, sleeping))
            assert list(temporary.iterdir())
            process.send_signal(stop)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 2
    wait_until(lambda: not ask(server, url, sleeping))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        (servers.Postgres, "select generate_series(1, 1000000000)"),
        (servers.MariaDB, "select * from seq_1_to_1000000000"),
    ],
    ids=SERVERS,
)
def test_a_server_killed_in_mid_stream_is_an_error(kind, rows, dataset, streamed, monkeypatch):
    try:
        server = kind()
    except servers.NotInstalled as reason:
        pytest.skip(str(reason))
    load = printed.load_printed

    def killing(batches):
        yield next(batches)
        server.kill()
        yield from batches

    monkeypatch.setattr(printed, "load_printed", lambda batches, *rest, **more: load(killing(batches), *rest, **more))
    try:
        with pytest.raises(DataError, match="was lost"):
            streamed(dataset(server.load("select 1"), query=rows))
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("engine", "query"),
    [("postgresql", "select cast(timestamptz '2020-01-01 00:00Z' as timestamp) as t"),
     ("mariadb", "select from_unixtime(1577836800) as t")],
)  # fmt: skip
def test_users_sql_runs_in_the_suites_zone(engine, query, load, dataset, streamed):
    data = dataset(load(engine, TABLE), query=query, timezone="Asia/Tokyo")
    assert streamed(data)["t"][1] == ["2020-01-01 09:00:00"]


def test_postgresql_defaults_do_not_change_values(load, postgresql, dataset, streamed):
    url = load("postgresql", TABLE)
    odd = (
        "datestyle = 'German'",
        "extra_float_digits = -5",
        "standard_conforming_strings = off",
        "client_encoding = latin1",
    )
    for setting in odd:
        ask(postgresql, url, f"alter database {url.rpartition('/')[2]} set {setting}")
    found = streamed(dataset(url, query=r"select date '2020-03-04' a, 0.1::float8 + 0.2 b, '恒\n' c"))
    assert [values[0] for _, values in found.values()] == ["2020-03-04", "0.30000000000000004", r"恒\n"]


def test_mariadb_keeps_only_the_harmless_modes(load, mariadb, dataset, streamed):
    url = load("mariadb", TABLE)
    modes = "ANSI,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL"
    ask(mariadb, url, f"set global sql_mode = '{modes}', global sql_select_limit = 1")
    try:
        found = streamed(dataset(url, query=r"select 'a' || '\\' as joined, '' as blank from t"))
    finally:
        ask(mariadb, url, "set global sql_mode = default, global sql_select_limit = default")
    assert found == {"joined": ("text", ["a\\"] * 2), "blank": ("text", [""] * 2)}


@pytest.mark.parametrize("value", ["concat(repeat('a', 40), 'b') regexp '^(a+)+$'", "length(repeat('x', id * 1e8))"])
def test_a_warning_that_means_a_wrong_answer_is_an_error(value, load, dataset, streamed):
    data = dataset(load("mariadb", TABLE), query=f"select {value} as v from t")
    with pytest.raises(QueryError, match="incomplete"):
        data.connection.rows(f"SELECT {value} FROM t")
    with pytest.raises(QueryError, match="incomplete"):
        streamed(data)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://127.0.0.1:1/d?charset=latin1", "only be utf8mb4"),
        ("mysql://127.0.0.1:1/d?ssl_mode=preferred&ssl_ca=ca.pem", "`ssl_ca` has no effect"),
        ("mysql://127.0.0.1:1/d?ssl_mode=required&ssl_ca=ca.pem", "`ssl_ca` has no effect"),
        ("mysql://127.0.0.1:1/d?ssl_key=key.pem", "without `ssl_cert`"),
        ("mysql://127.0.0.1:1/d?unix_socket=none", "would go unused"),
        ("postgresql://127.0.0.1:1/d?client_encoding=latin1", "only be UTF8"),
        ("postgresql://127.0.0.1:1/d?options=-c%20TimeZone%3DUTC", "set the connection's `timezone`"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(url, message, dataset):
    with pytest.raises(DataError, match=message):
        dataset(f"{url}#t")
