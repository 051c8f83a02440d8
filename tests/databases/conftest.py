import os
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from servers import PASSWORD, NotInstalled, Server

from tieout.adhoc import Adhoc
from tieout.data.session import Session
from tieout.data.workspace import Workspace
from tieout.sql.printing import tidy


@pytest.fixture
def dataset():
    """`dataset("URL#table")` opens data as a check would. `connection` holds more keys of its connection."""
    with ExitStack() as stack:

        def dataset(data, *, connection=None, timezone=None, **keys):
            adhoc = Adhoc("test", timezone=timezone)
            adhoc.dataset("data", data, keys)
            if connection:
                adhoc.suite.connections["data"] = adhoc.suite.connections["data"].model_copy(update=connection)
            session = Session(stack.enter_context(Workspace(adhoc.suite)))
            stack.callback(session.close)
            return session.dataset("data")

        yield dataset


@pytest.fixture
def streamed():
    """`streamed(dataset)` copies it into DuckDB: for each column its kind (starred if `as_text`) and values."""

    def streamed(dataset):
        local = dataset.session.localize(dataset.select(column.name for column in dataset.columns))
        rows = local.engine.rows(f"SELECT {', '.join(map(local.printed, local.types))} FROM {local.sql} t")
        return {
            name: (type.kind + "*" * type.as_text, [tidy(row[n], type) for row in rows])
            for n, (name, type) in enumerate(local.types.items())
        }

    return streamed


class Firebird(Server):
    """A throwaway server on loopback, of a database that tieout has no code for."""

    stop_signal = 9

    def __init__(self):
        installed = max(Path("/usr/lib").glob("*/firebird/3.0"), default=None)
        if not installed or not Path("/usr/sbin/firebird").exists():
            raise NotInstalled("needs Firebird: apt-get install firebird3.0-server")
        super().__init__()
        for part in ("intl", "plugins", "firebird.msg", "plugins.conf"):
            (self.home / part).symlink_to(installed / part)
        users = self.home / "security.fdb"
        settings = {"RemoteBindAddress": "127.0.0.1", "RemoteServicePort": self.port, "SecurityDatabase": users}
        (self.home / "firebird.conf").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        env = {**os.environ, "FIREBIRD": str(self.home), "FIREBIRD_LOCK": str(self.home)}
        script = f"create database '{users}'; create user sysdba password '{PASSWORD}'; commit;"
        subprocess.run(["isql-fb", "-q", "-b", "-user", "sysdba"], input=script, text=True, env=env, check=True)
        self.process = subprocess.Popen(["/usr/sbin/firebird"], env=env, stdin=subprocess.DEVNULL)
        self._count = 0
        self._wait_for(lambda: self._open("first", create=True))

    def _open(self, name, *, create=False):
        import firebirdsql

        opener = firebirdsql.create_database if create else firebirdsql.connect
        path = str(self.home / f"{name}.fdb")
        return opener(host="127.0.0.1", port=self.port, database=path, user="sysdba", password=PASSWORD, charset="UTF8")

    def admin(self, url):
        return self._open(Path(url).stem)

    def load(self, sql):
        self._count += 1
        with closing(self._open(f"db{self._count}", create=True)) as connection:
            for statement in filter(str.strip, sql.split(";\n")):
                connection.cursor().execute(statement)
                connection.commit()
        return f"firebirdsql://sysdba:{PASSWORD}@127.0.0.1:{self.port}/{self.home}/db{self._count}.fdb"


@pytest.fixture(scope="session")
def firebird():
    try:
        server = Firebird()
    except NotInstalled as reason:
        pytest.skip(str(reason))
    yield server
    server.stop()
