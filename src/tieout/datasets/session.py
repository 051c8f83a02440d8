"""One check's access to data: its own connections, each in one snapshot."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from tieout.core.errors import Cancelled, QueryError, SuiteError, TieoutError
from tieout.datasets.dataset import Dataset
from tieout.datasets.workspace import Workspace
from tieout.engines.base import Database, Relation
from tieout.engines.registry import connect
from tieout.suite.fields import CheckSpec, Spec, UserSql
from tieout.suite.sources import ConnectionSpec

T = TypeVar("T")


def _key(spec: ConnectionSpec) -> str:
    return repr([*spec, spec.folder])


def _users_sql(part: object) -> Iterator[UserSql]:
    """All SQL in a part of the suite."""
    from tieout.suite.compare import PairSpec

    if isinstance(part, UserSql):
        yield part
    elif isinstance(part, PairSpec):  # each end is a name or SQL
        yield from (UserSql(end.parts, end.at) for end in (part.source, part.target) if end)
    elif isinstance(part, Spec | dict | list):
        for inner in part if isinstance(part, list) else dict(part).values():
            yield from _users_sql(inner)


class Session:
    def __init__(self, workspace: Workspace, *, dry_run: bool = False, check: CheckSpec | None = None) -> None:
        self.workspace, self.suite, self.dry_run = workspace, workspace.suite, dry_run
        self.log: list[str] = []
        self.local = workspace.engine(self.log)
        self.datasets: dict[str, Dataset] = {}
        self._check = check
        self._held: set[Database] = set()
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
            if dataset.database.holds_tables and dataset.database not in self._held and not self.dry_run:
                self._held.add(dataset.database)
                dataset.database.hold(self._table_reads(dataset))
        return self.datasets[name]

    def _table_reads(self, first: Dataset) -> list[str]:
        """SELECTs that open every table which the check will read on this dataset's connection."""
        selects, fragments = [], list(_users_sql(self._check))
        for name in dict.fromkeys([first.name, *(self._check.datasets() if self._check else [])]):
            if self._key_of(name) == self._key_of(first.name):
                with suppress(SuiteError, QueryError):  # it is reported where the dataset is used
                    selects += self.dataset(name).table_reads(fragments)
        return selects

    def _key_of(self, name: str) -> str | None:
        connection = self.suite.datasets[name].connection
        return _key(self.suite.connections[connection]) if connection and name not in self.suite.frames else None

    def _open(self, name: str) -> Dataset:
        spec, zone = self.suite.datasets[name], self.suite.timezone
        if name in self.suite.frames:
            from tieout.datasets.frames import open_frame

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

        def opener() -> Database:
            database = connect(spec, spec.timezone or self.suite.zone, self.workspace.folder, self.log)
            database.set_clock(self.suite.now)
            return database

        try:
            return self.shared(_key(spec), lambda: self._unless_cancelled(opener))
        except TieoutError as error:
            error.at = error.at or spec.place()
            raise

    def _unless_cancelled(self, opener: Callable[[], Database]) -> Database:
        """No driver can be stopped while it connects, so that happens in a thread which can be left behind."""
        opened: Future[Database] = Future()

        def run() -> None:
            try:
                opened.set_result(opener())
            except BaseException as error:
                opened.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            while wait([opened], timeout=0.1).not_done:
                self.local.stop_if_cancelled()
        except BaseException:
            opened.add_done_callback(lambda late: late.exception() or late.result().close())
            raise
        return opened.result()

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
        """Raise if a file or a table was replaced while the check read it, or a file is damaged in another column."""
        for database in self._databases.values():
            database.verify()
        for dataset in self.datasets.values():
            if dataset.loaded:
                dataset.loaded.verify()
                if not self.dry_run:
                    dataset.loaded.decode_rest(self.local, dataset.read_columns)

    def restricted_tables(self) -> list[str]:
        """The tables that the check has read, through views and queries too, that row-level security limits."""
        return sorted({table for database in self._databases.values() for table in database.restricted_tables()})

    def cancel(self) -> None:
        for database in [self.local, *self._databases.values()]:
            with suppress(Exception):  # it may have been closed meanwhile
                database.cancel()

    def close(self) -> None:
        for database in [*self._databases.values(), self.local]:
            with suppress(Exception):  # nothing was written, so a connection that is already lost costs nothing
                database.close()
