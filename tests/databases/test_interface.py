"""What every connection gets from its base class, and an engine from another package."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import servers
from engines import PUSHDOWN
from loaders import ask, wait_until

import tieout
from tieout.core.errors import Cancelled, DataError
from tieout.engines.log import Purpose
from tieout.engines.worker import Worker

TABLE = "create table t (id integer, name text); insert into t values (1, 'a'), (2, 'b'), (3, null);"
PLUGIN = """
import sqlite3

from tieout.core.errors import QueryError
from tieout.core.types import TEXT, Column
from tieout.engines.base import Connection
from tieout.engines.rows import SAMPLE_ROWS, guess_types, to_batches
from tieout.sql.basic_dialect import BasicDialect


class Tiny(Connection):
    dialect = BasicDialect()
    driver_errors = (sqlite3.Error,)

    def __init__(self, settings):
        super().__init__(settings.log, settings.spec.timeout)
        self._path = settings.spec.url.removeprefix("tiny:///")

    def open(self):
        self._db = self._call(lambda: sqlite3.connect(f"file:{self._path}?mode=ro", uri=True))

    def _describe(self, select):
        cursor = self._db.execute(f"SELECT * FROM ({select}) LIMIT {SAMPLE_ROWS}")
        return guess_types([Column(name, TEXT) for name, *_ in cursor.description], cursor.fetchall())

    def _fetch(self, statement):
        return self._db.execute(statement).fetchall()

    def _stream(self, select, columns):
        yield from to_batches(self._db.execute(select).fetchmany, columns)

    def _classify(self, error):
        return QueryError(str(error))

    def _interrupt(self):
        self._db.interrupt()

    def _close(self):
        self._db.close()

    def tables(self, schema=None):
        return self._names("SELECT name FROM sqlite_master")
"""
SIXTEEN_RULES = """
datasets: {t: {connection: db, table: t}}
checks:
  c:
    kind: rules
    dataset: t
    rules:
      - {column: id, gt: 0}
      - {column: id, unique: true}
      - {column: id, type: integer}
      - {column: name, optional: true, in: [a, b]}
      - {column: name, where: id < 3, matches: "[a-z]"}
      - {column: name, where: id = 1, eq: a}
      - {column: name, where: id = 2, eq: b}
      - {column: id, where: name is null, gte: 3}
      - {sql: id < 4}
      - {sql: id * 2 > id}
      - {sql: name <> 'x', where: name is not null}
      - {metric: row_count, eq: 3}
      - {metric: sum, column: id, eq: 6}
      - {metric: max, column: id, eq: 3}
      - {metric: min, column: name, eq: a}
      - {metric: avg, column: id, eq: 2}
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Installs a package with the engine of tiny://, and an entry point that leads nowhere."""
    (info := tmp_path / "site" / "tiny-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tieout.engines]\ntiny = tiny:Tiny\ngone = tiny:Gone\nsqlite = tiny:Gone\n")
    (info.parent / "tiny.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    yield
    sys.modules.pop("tiny", None)


def test_an_engine_of_another_package_is_found_and_gets_every_check(plugin, load, dataset):
    url = load("sqlite", f"{TABLE} create table u as select id, replace(name, 'b', 'c') as name from t")
    tiny = url.replace("sqlite:", "tiny:")
    (check,) = tieout.diff(f"{tiny}#t", f"{url}#u", key=["id"]).to_dict()["checks"]
    assert (check["matched"], check["changed"]) == (2, 1)
    assert tieout.profile(f"{tiny}#t").to_dict()["checks"][0]["columns"]["id"]["max"] == "3"
    with pytest.raises(DataError, match="cannot load tiny:Gone"):
        dataset("gone://host#t")


def test_an_engine_of_another_package_gets_the_timeout(plugin, load, checks):
    endless = "with recursive n(id) as (select 1 union all select id + 1 from n) select max(id) as id from n"
    check = checks(
        f"datasets: {{d: {{connection: db, query: '{endless}'}}}}\nchecks: {{c: {{kind: profile, dataset: d}}}}",
        db={"url": load("sqlite", TABLE).replace("sqlite:", "tiny:"), "timeout": "1s"},
    )["c"]
    assert "longer than the connection's `timeout`" in check["message"]


@pytest.mark.parametrize("engine", PUSHDOWN)
def test_each_statement_is_logged_with_its_purpose_and_a_description_is_asked_once(engine, load, dataset):
    connection = dataset(f"{load(engine, TABLE)}#t").connection
    for _ in range(2):
        connection.describe("SELECT id FROM t")
    connection.rows("SELECT MIN(id) FROM t")
    with connection.log.purpose(Purpose.DETAIL):
        connection.rows("SELECT MAX(id) FROM t")
    assert [statement for statement in connection.log.statements if re.search(r"id\)? FROM t$", statement.sql)] == [
        ("SELECT id FROM t", Purpose.CATALOG),
        ("SELECT MIN(id) FROM t", Purpose.CHECK),
        ("SELECT MAX(id) FROM t", Purpose.DETAIL),
    ]
    assert connection.log.shown() == ["SELECT MIN(id) FROM t"]


@pytest.mark.parametrize("is_closing", [False, True])
def test_cancelling_frees_the_caller_and_interrupts_though_the_server_is_silent(is_closing):
    started, interrupted, answer = threading.Event(), threading.Event(), threading.Event()
    worker = Worker(lambda: (interrupted.set(), answer.wait()))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(worker.call, lambda: (started.set(), answer.wait(60)))
        started.wait()
        if is_closing:
            worker.finish(lambda: None, seconds=0)
        worker.stop(Cancelled())
        assert isinstance(waiting.exception(30), Cancelled)
        assert interrupted.wait(30)
    answer.set()


@pytest.mark.external
def test_sixteen_rules_send_under_fifteen_statements_to_postgresql(checks):
    try:
        server = servers.Postgres("logging_collector=on", "log_filename=sent.log", "log_statement=all")
    except servers.NotInstalled as reason:
        pytest.skip(str(reason))
    try:
        url, log = server.load(TABLE), server.home / "data" / "log" / "sent.log"
        assert checks(SIXTEEN_RULES, db=url)["c"]["status"] == "pass"
        ask(server, url, "select 'the end'")
        wait_until(lambda: "the end" in log.read_text())
        sent = re.findall(r"LOG:  (?:statement|execute [^:]*): (.*)", log.read_text().partition(TABLE)[2])[:-1]
    finally:
        server.stop()
    assert 5 < len(sent) < 15, "\n".join(sent)


def test_sixteen_rules_send_under_fifteen_statements_to_mariadb(mariadb, checks):
    url = mariadb.load(TABLE)
    with mariadb.admin(url) as admin, admin.cursor() as cursor:
        cursor.execute("set global log_output = 'TABLE', global general_log = 1")
        try:
            assert checks(SIXTEEN_RULES, db=url)["c"]["status"] == "pass"
        finally:
            cursor.execute("set global general_log = 0")
        cursor.execute(
            "select argument from mysql.general_log where command_type = 'Query' and thread_id <> connection_id()"
        )
        sent = [statement for (statement,) in cursor]
    assert 5 < len(sent) < 15, "\n".join(sent)
