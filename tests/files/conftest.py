"""Reads files as a check would, and hands back plain values."""

from pathlib import Path

import pytest

from tieout.authoring.arguments import SuiteBuilder
from tieout.core.errors import TieoutError
from tieout.core.privacy import reveal
from tieout.core.types import Kind
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace


class Opened:
    def __init__(self, dataset):
        self.dataset = dataset
        self.names = [column.name for column in dataset.columns]
        self.relation = dataset.select(self.names)

    @property
    def notes(self):
        return reveal("\n".join(self.dataset.loaded.notes))

    @property
    def rows(self):
        values = ", ".join(map(self.relation.to_text, self.names))
        return self.relation.engine.rows(f"SELECT {values} FROM {self.relation.sql} t")

    def typed(self, name, kind):
        """Each value as text in the portable spelling, or None where it is not of that kind."""
        reading = self.dataset.cast(self.relation, name, Kind(kind))
        rows = self.relation.engine.rows(f"SELECT CAST({reading.guarded} AS VARCHAR) FROM {self.relation.sql} t")
        return [value for (value,) in rows]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """`read(content, **keys)` writes t.csv, or the file `name`, and opens it. With no content it only opens."""
    monkeypatch.chdir(tmp_path)
    workspaces = []

    def read(content=None, name="t.csv", **keys):
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        builder = SuiteBuilder("test")
        builder.dataset("t", name, keys)
        workspaces.append(Workspace(builder.suite))
        session = Session(workspaces[-1])
        workspaces[-1].callback(session.close)
        return Opened(session.dataset("t"))

    yield read
    for workspace in workspaces:
        workspace.close()


@pytest.fixture
def refusal(read):
    """The error that reading every row gives."""

    def refusal(*arguments, **keys):
        with pytest.raises(TieoutError) as raised:
            _ = read(*arguments, **keys).rows
        return reveal(str(raised.value))

    return refusal
