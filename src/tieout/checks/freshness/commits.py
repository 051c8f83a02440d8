"""Runs from the commits of a Delta or Iceberg table. A commit has one time, which is both its start and its end."""

from itertools import islice

from tieout.core.errors import DataError, SuiteError
from tieout.datasets.session import Session
from tieout.files.lakes import LakeTable, find_table
from tieout.services.runs import ListedRun, Pages, status_map

STATUSES = status_map(success="committed")
_PAGE = 50


def pages(name: str, session: Session, notes: list[str]) -> Pages:
    """Only the table's log is read."""
    spec = session.suite.datasets[name]
    if spec.where or spec.query:
        key = "where" if spec.where else "query"
        raise SuiteError(f"`commits` are those of a whole table, so `{name}` can have no `{key}`", spec.place(key))
    table = next(iter(find_table(spec, session.local, notes)), None) if spec.file else None
    if not isinstance(table, LakeTable):
        raise DataError(f"`commits` needs a Delta or Iceberg table, and `{name}` is not one")
    log = table.log()
    notes.append(f"{table.name}: {log.description}")
    commits = log.commits()
    while page := list(islice(commits, _PAGE)):
        session.local.stop_if_cancelled()
        yield [ListedRun("committed", at, at, None if is_load else "skipped") for at, is_load in page]
