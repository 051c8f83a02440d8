"""Delimited text, parsed by DuckDB's strict reader with nothing left to its guessing."""

import itertools
import re
import threading
from dataclasses import replace

from tieout.core.errors import DataError
from tieout.core.types import TEXT, Column
from tieout.engines.duckdb.connection import DuckDB, UnreadableText
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.header import named, without_empty_rows
from tieout.files.records import Punctuation, Table, rewrite
from tieout.files.sniff import find_table
from tieout.files.source import CHUNK, Part, Source, path_literal
from tieout.files.text import check_utf8
from tieout.suite.files import MAX_LINE_BYTES

# Storing a file costs as much as parsing it three times, and more once it spills.
LARGEST_STORED = 64 * 2**20
_numbers = itertools.count(1)


def read_csv(sources: list[Source]) -> list[Part]:
    return [_read(source, ",") for source in sources]


def read_tsv(sources: list[Source]) -> list[Part]:
    return [_read(source, "\t") for source in sources]


def _read(source: Source, usual: str) -> Part:
    table, names = find_table(source, usual)
    delimiter = table.punctuation.delimiter
    if table.wraps or _duckdb_misreads(source, table):
        table = rewrite(source, table)
    stored = table.path.stat().st_size <= LARGEST_STORED
    sql = store_table(source, table) if stored else _View(source, table).name
    values = {Column(f"c{index}", TEXT): f"c{index}" for index in range(table.width)}
    part = Part(source.name, sql, values, stored, delimiter)
    return without_empty_rows(source, named(source, part, names, table.lines_above + 1))


class _View:
    """A large file, parsed by each query that reads it. The first query to meet a fault has it looked into."""

    def __init__(self, source: Source, table: Table) -> None:
        self.name = f"memory.main.file{next(_numbers)}_rows"
        self._source, self._table = source, table
        self._lock, self._mended = threading.Lock(), False
        self._fault: DataError | None = None
        check_utf8(source, table.path)  # DuckDB checks only the columns that a query reads
        source.engine.execute(f"CREATE VIEW {self.name} AS {_select(table)}")
        source.engine.repair_hooks[self.name] = self._mend

    def _mend(self, engine: DuckDB) -> None:
        with self._lock:
            if not self._mended and not self._fault:
                try:
                    tidy = rewrite(replace(self._source, engine=engine), self._table)
                except DataError as error:
                    self._fault = error
                else:
                    engine.execute(f"CREATE OR REPLACE VIEW {self.name} AS {_select(tidy, parallel=False)}")
                    self._mended = True
        if self._fault:
            raise DataError(self._fault.message, self._fault.at)


def _duckdb_misreads(source: Source, table: Table) -> bool:
    """Search the bytes for what DuckDB reads wrongly without an error.

    In one column, it overlooks an extra empty field, and miscounts blank lines if line ends are mixed.
    """
    delimiter = table.punctuation.delimiter.encode()
    patterns = _misread_patterns(table.punctuation)
    returns = feeds = pairs = 0
    with table.path.open("rb") as file:
        for chunk in source.chunks(file):
            lines = chunk + file.readline(CHUNK)
            if any(first in lines and re.search(pattern, lines) for first, pattern in patterns.items()):
                return True
            if table.width == 1:
                if delimiter[:1] in lines:
                    return True
                returns += lines.count(b"\r")
                feeds += lines.count(b"\n")
                pairs += lines.count(b"\r\n")
    return bool(returns and feeds) and not returns == feeds == pairs


def _misread_patterns(dialect: Punctuation) -> dict[bytes, bytes]:
    """Regular expressions for what DuckDB would misread, each under a character that it needs."""
    delimiter, quote, escape = (re.escape(text) for text in (dialect.delimiter[-1], dialect.quote, dialect.own_escape))
    patterns = {}
    if quote and dialect.spaced:  # trimming the space after a delimiter would trim quoted ones too
        patterns[dialect.quote] = f"{quote} |  {quote}"
    elif quote and dialect.delimiter != " ":  # it joins `"a" "b"` into one value
        only_spaces = f"(?<=[{delimiter}\r\n]{quote} ) *{quote}[{delimiter}\r\n]"
        patterns[dialect.quote] = f"{quote} (?!{only_spaces}) *{quote}"
    if escape:  # it knows escapes only inside quotes, and there drops one that escapes nothing
        lone = f"{escape}(?<!{escape}{escape})(?:{escape}{escape})*+[^{quote}{escape}]"
        patterns[dialect.own_escape] = lone if quote else escape
    return {character.encode(): pattern.encode() for character, pattern in patterns.items()}


def store_table(source: Source, table: Table) -> str:
    try:
        name = source.engine.store(_select(table))
    except UnreadableText:
        tidy = rewrite(source, table)
        name = source.engine.store(_select(tidy, parallel=False))
        source.discard(tidy.path)
    source.discard(table.path)
    return name


def _select(table: Table, *, parallel: bool = True) -> str:
    """Threads can mistake a quoted line for a row. DuckDB notices that, and then refuses the file."""
    marks = table.punctuation
    columns = [f"c{index}" for index in range(table.width)]
    options = {
        "auto_detect": "false",
        "strict_mode": "true",
        "parallel": str(parallel and table.width > 1),  # threads trip over the blank lines of one column
        "hive_partitioning": "false",
        "compression": "'none'",
        "header": str(table.has_header),
        "columns": "{" + ", ".join(f"{column}: 'VARCHAR'" for column in columns) + "}",
        "delim": DUCKDB.text(marks.delimiter),
        "quote": DUCKDB.text(marks.quote),
        "escape": DUCKDB.text(marks.quote if marks.escape is None else marks.escape),
        # With '' as its NULL, DuckDB drops extra empty fields unasked. No bare field can be a line end.
        # In one column, only '' keeps the blank lines, and `_duckdb_misreads` has looked for extra fields.
        "nullstr": "chr(10)" if table.width > 1 else "''",
        "allow_quoted_nulls": "false",
        "max_line_size": str(MAX_LINE_BYTES),
        "buffer_size": str(2 * MAX_LINE_BYTES),
    }
    bare = "ltrim({}, ' ')" if marks.spaced else "{}"
    values = ", ".join(f"NULLIF({bare.format(column)}, '') AS {column}" for column in columns)
    settings = ", ".join(f"{key} = {value}" for key, value in options.items())
    return f"SELECT {values} FROM read_csv({path_literal(table.path)}, {settings})"
