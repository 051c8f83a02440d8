"""CSV and other delimited text, parsed by DuckDB in strict mode with its own sniffer turned off."""

import itertools
import re
import threading
from dataclasses import replace

from tieout.core.errors import DataError
from tieout.core.types import TEXT, Column
from tieout.core.units import format_count
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files.csv_rows import CsvDialect, CsvFile, rewrite
from tieout.files.header import apply_names, without_empty_rows
from tieout.files.input_file import CHUNK, FileTable, InputFile, path_literal
from tieout.files.sniff import sniff
from tieout.files.text import check_utf8
from tieout.local.engine import LocalEngine, UnreadableText
from tieout.suite.files import MAX_LINE_BYTES

# Storing a file costs as much as parsing it three times, and more once it spills.
LARGEST_STORED = 64 * 2**20
_numbers = itertools.count(1)


def read_csv(files: list[InputFile]) -> list[FileTable]:
    return [_read(file, ",") for file in files]


def read_tsv(files: list[InputFile]) -> list[FileTable]:
    return [_read(file, "\t") for file in files]


def _read(file: InputFile, default_delimiter: str) -> FileTable:
    csv_file, names = sniff(file, default_delimiter)
    delimiter, is_headless = csv_file.dialect.delimiter, not csv_file.has_header
    if csv_file.wraps or _duckdb_misreads(file, csv_file):
        csv_file = rewrite(file, csv_file)
    stored = csv_file.path.stat().st_size <= LARGEST_STORED
    sql = store_table(file, csv_file) if stored else _View(file, csv_file).name
    values = {Column(f"c{index}", TEXT): f"c{index}" for index in range(csv_file.width)}
    table = FileTable(file.name, sql, values, stored, delimiter)
    if is_headless and not names[-1]:
        _refuse_extra_field(file, table, f"c{len(names) - 1}")
    table = apply_names(file, table, names, csv_file.lines_above + 1)
    choice = file.spec.empty_rows
    if file.spec.record and csv_file.width == 1:  # blank lines stand where the other records were
        table, _ = without_empty_rows(file, table)
    elif choice == "skip":
        table, count = without_empty_rows(file, table)
        if count:
            file.note(f"skipped {format_count(count, 'row')} of empty fields")
    elif stored and len(table.values) > 1 and not choice and (count := without_empty_rows(file, table)[1]):
        file.note(f"kept {format_count(count, 'row')} of empty fields; `empty_rows: skip` would leave such rows out")
    return table


def _refuse_extra_field(file: InputFile, table: FileTable, last: str) -> None:
    """Where the first rows end in a delimiter that the header lacks, nothing may follow it in a later row."""
    numbered = f"(SELECT {last}, row_number() OVER () AS n FROM {table.sql})"
    for (row,) in file.engine.execute(f"SELECT n FROM {numbered} WHERE {last} IS NOT NULL LIMIT 1"):
        raise DataError(f"row {row:,} of {file.name} has a field more than the header, where other rows end")


class _View:
    """A large file, parsed by each query that reads it. If DuckDB refuses it, Python rewrites it or names the line."""

    def __init__(self, file: InputFile, csv_file: CsvFile) -> None:
        self.name = f"memory.main.file{next(_numbers)}_rows"
        self._file, self._csv_file = file, csv_file
        self._lock, self._repaired = threading.Lock(), False
        self._error: DataError | None = None
        check_utf8(file, csv_file.path)  # DuckDB checks only the columns that a query reads
        file.engine.execute(f"CREATE VIEW {self.name} AS {_select(csv_file)}")
        file.engine.repair_hooks[self.name] = self._repair

    def _repair(self, engine: LocalEngine) -> None:
        with self._lock:
            if not self._repaired and not self._error:
                try:
                    rewritten = rewrite(replace(self._file, engine=engine), self._csv_file)
                except DataError as error:
                    self._error = error
                else:
                    engine.execute(f"CREATE OR REPLACE VIEW {self.name} AS {_select(rewritten, parallel=False)}")
                    self._repaired = True
        if self._error:
            raise DataError(self._error.message, self._error.at)


def _duckdb_misreads(file: InputFile, csv_file: CsvFile) -> bool:
    """Search the bytes for what DuckDB reads wrongly without an error.

    In one column, it overlooks an extra empty field, and miscounts blank lines if line ends are mixed.
    """
    delimiter = csv_file.dialect.delimiter.encode()
    patterns = _misread_patterns(csv_file.dialect)
    returns = feeds = pairs = 0
    with csv_file.path.open("rb") as stream:
        for chunk in file.chunks(stream):
            lines = chunk + stream.readline(CHUNK)
            if any(first in lines and re.search(pattern, lines) for first, pattern in patterns.items()):
                return True
            if csv_file.width == 1:
                if delimiter[:1] in lines:
                    return True
                returns += lines.count(b"\r")
                feeds += lines.count(b"\n")
                pairs += lines.count(b"\r\n")
    return bool(returns and feeds) and not returns == feeds == pairs


def _misread_patterns(dialect: CsvDialect) -> dict[bytes, bytes]:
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


def store_table(file: InputFile, csv_file: CsvFile) -> str:
    try:
        name = file.engine.store(_select(csv_file))
    except UnreadableText:
        rewritten = rewrite(file, csv_file)
        name = file.engine.store(_select(rewritten, parallel=False))
        file.discard(rewritten.path)
    file.discard(csv_file.path)
    return name


def _select(csv_file: CsvFile, *, parallel: bool = True) -> str:
    """SQL that parses the file. In parallel, DuckDB can mistake a quoted line for a row, and then refuses the file."""
    dialect = csv_file.dialect
    columns = [f"c{index}" for index in range(csv_file.width)]
    options = {
        "auto_detect": "false",
        "strict_mode": "true",
        "parallel": str(parallel and csv_file.width > 1),  # threads trip over the blank lines of one column
        "hive_partitioning": "false",
        "compression": "'none'",
        "header": str(csv_file.has_header),
        "columns": "{" + ", ".join(f"{column}: 'VARCHAR'" for column in columns) + "}",
        "delim": DUCKDB.text(dialect.delimiter),
        "quote": DUCKDB.text(dialect.quote),
        "escape": DUCKDB.text(dialect.quote if dialect.escape is None else dialect.escape),
        # With '' as its NULL, DuckDB silently drops extra empty fields. No unquoted field can be a line end.
        # In one column, only '' keeps the blank lines, and `_duckdb_misreads` has looked for extra fields.
        "nullstr": "chr(10)" if csv_file.width > 1 else "''",
        "allow_quoted_nulls": "false",
        "max_line_size": str(MAX_LINE_BYTES),
        "buffer_size": str(2 * MAX_LINE_BYTES),
    }
    bare = "ltrim({}, ' ')" if dialect.spaced else "{}"
    values = ", ".join(f"NULLIF({bare.format(column)}, '') AS {column}" for column in columns)
    settings = ", ".join(f"{key} = {value}" for key, value in options.items())
    return f"SELECT {values} FROM read_csv({path_literal(csv_file.path)}, {settings})"
