"""One check's access to data: its own connections, each in one snapshot."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from tieout.core.errors import Cancelled, TieoutError
from tieout.data.connect import connect
from tieout.data.database import Database, Relation
from tieout.data.dataset import Dataset
from tieout.data.workspace import Workspace
from tieout.suite.sources import ConnectionSpec

T = TypeVar("T")


class Session:
    def __init__(self, workspace: Workspace, *, dry_run: bool = False) -> None:
        self.workspace, self.suite, self.dry_run = workspace, workspace.suite, dry_run
        self.log: list[str] = []
        self.local = workspace.engine(self.log)
        self.datasets: dict[str, Dataset] = {}
        self._databases: dict[str, Database] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def dataset(self, name: str) -> Dataset:
        if name not in self.datasets:
            spec = self.suite.datasets[name]
            try:
                dataset = self._open(str(name))
                dataset.masked  # noqa: B018 - a misspelt mask must stop the check before any value is shown
            except TieoutError as error:
                error.at = error.at or spec.place()
                raise
            self.datasets[name] = dataset
        return self.datasets[name]

    def _open(self, name: str) -> Dataset:
        spec, zone = self.suite.datasets[name], self.suite.timezone
        if name in self.suite.frames:
            from tieout.data.readers.frames import open_frame

            return open_frame(name, spec, self)
        if spec.connection is None:
            loaded = self.workspace.file(spec, self.local)
            return Dataset(name, spec, self, self.local, zone, loaded)
        connection = self.suite.connections[spec.connection]
        database = self.database(connection)
        table = database.find_table(spec.table, spec.table.at) if spec.table else None
        return Dataset(name, spec, self, database, connection.timezone or zone, table=table)

    def database(self, spec: ConnectionSpec) -> Database:
        """Connections with the same settings are one, so their datasets are on one engine."""
        opener = partial(connect, spec, spec.timezone or self.suite.zone, self.workspace.folder, self.log)
        try:
            return self.shared(repr([*spec, spec.folder]), opener)
        except TieoutError as error:
            error.at = error.at or spec.place()
            raise

    def shared(self, key: str, opener: Callable[[], Database]) -> Database:
        """The one database of this key, which is cancelled and closed with the session."""
        with self._locks[key]:
            if key not in self._databases:
                self._databases[key] = opener()
                self.workspace.callback(self._databases[key].end_run)
        self.local.stop_if_cancelled()
        return self._databases[key]

    def localize(self, relation: Relation) -> Relation:
        """The same rows in this session's DuckDB. Some types may have become `as_text`."""
        if relation.engine is self.local:
            return relation
        select = f"SELECT {', '.join(map(relation.ref, relation.types))} FROM {relation.sql} t"
        copied = relation.engine.copy(select, relation.columns, self.local.sibling())
        return replace(copied, engine=self.local)

    def at_once(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Run tasks that use different connections side by side. The first to fail stops the others."""
        with ThreadPoolExecutor(len(tasks)) as pool:
            futures = [pool.submit(task) for task in tasks]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                if (error := future.exception()) and not isinstance(error, Cancelled):
                    self.cancel()
                    raise error
            return [future.result() for future in futures]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for d in self.datasets.values() if d.loaded for note in d.loaded.notes))

    def verify(self) -> None:
        """Raise if a file changed while the check read it."""
        for dataset in self.datasets.values():
            if dataset.loaded:
                dataset.loaded.verify()

    def cancel(self) -> None:
        for database in [self.local, *self._databases.values()]:
            with suppress(Exception):  # it may have been closed meanwhile
                database.cancel()

    def close(self) -> None:
        for database in [*self._databases.values(), self.local]:
            with suppress(Exception):  # nothing was written, so a connection that is already lost costs nothing
                database.close()
