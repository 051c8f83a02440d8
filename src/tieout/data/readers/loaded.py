"""A file or dataframe once DuckDB can read it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tieout.core.types import Kind
from tieout.data.database import Relation
from tieout.data.engines.duckdb import DuckDB

# Given an engine to ask, a text column's name, SQL for its value and the kind that it is wanted as: SQL for
# the same value in the portable spelling of `sql.reading`. It raises if the column reads two ways.
Respell = Callable[[DuckDB, str, str, Kind], str]


@dataclass(frozen=True)
class Loaded:
    relation: Relation
    notes: list[str] = field(default_factory=list)  # what was skipped or found out, for the report
    blank_is_null: bool = False  # the format cannot tell NULL from ''
    respell: Respell | None = None
