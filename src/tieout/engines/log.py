"""The statements that a check sends, each with its purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import NamedTuple


class Purpose(StrEnum):
    CHECK = "check"  # gives the verdict; the result shows these alone
    DETAIL = "detail"  # samples, explanations and follow-up queries, whose SQL may hold values from the data
    CATALOG = "catalog"  # tables, columns and types
    INTERNAL = "internal"  # session settings, and housekeeping in DuckDB


class Statement(NamedTuple):
    sql: str
    purpose: Purpose


_purpose = ContextVar("purpose", default=Purpose.CHECK)


class StatementLog:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.rows_read = 0  # so far, for a display of progress

    def add(self, sql: str, purpose: Purpose | None = None) -> None:
        self.statements.append(Statement(sql, purpose or _purpose.get()))

    @contextmanager
    def purpose(self, purpose: Purpose) -> Iterator[None]:
        """Within this block, queries that read rows are logged with this purpose."""
        token = _purpose.set(purpose)
        try:
            yield
        finally:
            _purpose.reset(token)

    def shown(self) -> list[str]:
        """The SQL for the result."""
        return [sql for sql, purpose in self.statements if purpose is Purpose.CHECK]
