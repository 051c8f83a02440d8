from contextlib import ExitStack

import pytest

from tieout.authoring.arguments import SuiteBuilder
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace
from tieout.sql.display import display_text


@pytest.fixture
def dataset():
    """`dataset("URL#table")` opens data as a check would. `connection` holds more keys of its connection."""
    with ExitStack() as stack:

        def dataset(data, *, connection=None, timezone=None, **keys):
            builder = SuiteBuilder("test", timezone=timezone)
            builder.dataset("data", data, keys)
            if connection:
                builder.suite.connections["data"] = builder.suite.connections["data"].model_copy(update=connection)
            session = Session(stack.enter_context(Workspace(builder.suite)))
            stack.callback(session.close)
            opened = session.dataset("data")
            opened.session = session
            return opened

        yield dataset


@pytest.fixture
def streamed():
    """`streamed(dataset)` copies it into DuckDB: for each column its kind (starred if `as_text`) and values."""

    def streamed(dataset):
        local = dataset.session.localize(dataset.select(column.name for column in dataset.columns))
        rows = local.engine.rows(f"SELECT {', '.join(map(local.to_text, local.types))} FROM {local.sql} t")
        return {
            name: (type.kind + "*" * type.as_text, [display_text(row[n], type) for row in rows])
            for n, (name, type) in enumerate(local.types.items())
        }

    return streamed
