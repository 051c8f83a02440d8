"""A link that goes silent outlasts neither the time-out nor a cancel."""

import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from engines import SERVERS

from tieout.authoring.arguments import SuiteBuilder
from tieout.core.errors import Cancelled, DataError
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace

TABLE = "create table t (id integer); insert into t values (1), (2);"
MANY = {"postgresql": "select generate_series(1, 300000) as id", "mariadb": "select seq from seq_1_to_300000"}
PATIENCE = 30  # far less than the default time-out, so only a hang misses it


class Proxy:
    """Passes bytes to and from a server until it is `silent`, and then drops them, as a dead router does."""

    def __init__(self, url):
        self._port = int(re.search(r":(\d+)/", url)[1])
        self._sockets = [socket.create_server(("127.0.0.1", 0))]
        self.url = url.replace(f":{self._port}/", f":{self._sockets[0].getsockname()[1]}/")
        self.silent, self.dropped = False, threading.Event()
        self.silent_from = None  # bytes, in either direction
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self._port))
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    threading.Thread(target=self._pass, args=way, daemon=True).start()

    def _pass(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.silent |= bool(self.silent_from and self.silent_from in data)
                self.dropped.set() if self.silent else target.sendall(data)

    def close(self):
        for one in self._sockets:
            with one, suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


@pytest.fixture
def proxy(engine, load, pool):  # it closes before the pool does, which ends any hang
    proxy = Proxy(load(engine, TABLE))
    yield proxy
    proxy.close()


@pytest.mark.parametrize(
    ("engine", "step"),
    [*((engine, step) for engine in SERVERS for step in ("query", "stream")), ("postgresql", "rollback")],
)
def test_the_timeout_holds(engine, step, proxy, pool, dataset, streamed):
    data = dataset(proxy.url, query=MANY[engine], connection={"timeout": timedelta(seconds=2)})
    proxy.silent_from, work = {
        "query": (b"SELECT 77", lambda: data.connection.rows("SELECT 77")),
        "stream": (b"2999", lambda: streamed(data)),
        "rollback": (b"ROLLBACK TO", lambda: data.connection.rows("SELECT nothing")),
    }[step]
    with pytest.raises(DataError, match="longer than the connection's `timeout`"):
        pool.submit(work).result(PATIENCE)
    assert proxy.dropped.is_set()
    for last in (data.session.verify, data.session.restricted_tables, data.session.close):
        pool.submit(last).result(PATIENCE)


@pytest.mark.parametrize("engine", SERVERS)
def test_a_cancel_frees_the_thread_that_waits(engine, proxy, pool, dataset):
    data = dataset(f"{proxy.url}#t")
    proxy.silent = True
    waiting = pool.submit(data.connection.rows, "SELECT 1")
    assert proxy.dropped.wait(PATIENCE)
    pool.submit(data.session.cancel).result(PATIENCE)
    with pytest.raises(Cancelled):
        waiting.result(PATIENCE)


@pytest.mark.parametrize("engine", SERVERS)
def test_a_cancel_frees_the_thread_that_connects(engine, proxy, pool):
    builder = SuiteBuilder("test")
    builder.dataset("data", f"{proxy.url}?connect_timeout=600#t", {})
    proxy.silent = True
    with Workspace(builder.suite) as workspace:
        session = Session(workspace)
        waiting = pool.submit(session.dataset, "data")
        assert proxy.dropped.wait(PATIENCE)
        session.cancel()
        with pytest.raises(Cancelled):
            waiting.result(PATIENCE)
        session.close()


@pytest.mark.parametrize("engine", SERVERS)
def test_closing_waits_for_no_answer(engine, proxy, pool, dataset):
    data = dataset(f"{proxy.url}#t")
    proxy.silent = True
    pool.submit(data.session.close).result(PATIENCE)
    assert proxy.dropped.wait(PATIENCE)
