"""A file or dataframe once DuckDB can read it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from tieout.core.types import Kind
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB


@dataclass(frozen=True)
class Spelling:
    """How a text column writes its numbers or dates. By default, as `sql.reading` expects them."""

    rewrite: Callable[[str], str] = lambda value: value  # SQL for a value, to SQL for it in the portable spelling
    keys: Mapping[str, str] = field(default_factory=dict)  # the dataset's keys that would state it
    note: str = ""  # what was found out without being told
    doubt: str = ""  # if the column reads two ways: how, and the key to set


# Given an engine to ask, a text column's name, SQL for its value and the kind that it is wanted as: SQL for
# the same value in the portable spelling of `sql.reading`. It raises if the column reads two ways.
Respell = Callable[[DuckDB, str, str, Kind], str]


@dataclass(frozen=True)
class Loaded:
    relation: Relation
    notes: list[str] = field(default_factory=list)  # what was skipped or found out, for the report
    blank_is_null: bool = False  # the format cannot tell NULL from ''
    respell: Respell | None = None
    # What `respell` goes by, for an engine, a text column's name and a kind. It adds no note and never raises a doubt.
    spelling: Callable[[DuckDB, str, Kind], Spelling] = lambda engine, name, wanted: Spelling()
    stored: bool = True  # False if every scan parses text again
    verify: Callable[[], None] = lambda: None  # raises if a file that is read where it lies has changed
    paths: list[str] = field(default_factory=list)  # the files that were read: absolute paths, or URLs
    left_out: list[str] = field(default_factory=list)  # files and folders below a wildcard, such as _SUCCESS
    lacking: Mapping[str, list[str]] = field(default_factory=dict)  # by column, the files of a glob that lack it
    unreadable: Mapping[str, str] = field(default_factory=dict)  # by casefolded column: the error for any use of it
    # `relation.sql` with only these columns. For a wide file, it is much quicker to plan.
    narrow: Callable[[Collection[str]], str] | None = None
    # Given an engine and the columns that a check has read, it raises if the file is damaged in any other.
    decode_rest: Callable[[DuckDB, Collection[str]], None] = lambda engine, read: None
