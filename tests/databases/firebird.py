"""A throwaway Firebird server on loopback: a database that tieout has no code for."""

import os
import subprocess
from contextlib import closing
from pathlib import Path

from servers import PASSWORD, NotInstalled, Server


class Firebird(Server):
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
