"""A sheet of a workbook. A column keeps its type if all of its cells have one, and is text if they differ."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from importlib.util import find_spec
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from tieout.core.errors import DataError, missing_extra, unknown
from tieout.core.types import TEXT, Column
from tieout.core.units import say_count
from tieout.engines.duckdb.connection import type_named
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.files import numbers
from tieout.files.header import column_names, filled, named, note_title, note_total
from tieout.files.source import Part, Source, scratch
from tieout.files.title import header_index, is_title_in_doubt
from tieout.files.workbook.sheet_xml import DAY, UNCALCULATED
from tieout.sql.expressions import all_of

MAX_MEMORY = 2 * 10**9
_HEAD_ROWS = 200
_FORMS = {"s": pa.string(), "f": pa.float64(), "b": pa.bool_(), "d": pa.int64()}
_NO_TEXT = "NULL::VARCHAR"
_MOMENT = "[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?"
_RECALCULATE = "that was never calculated; open the workbook in a spreadsheet program and save it"


def read_excel(sources: list[Source]) -> list[Part]:
    return list(map(_read, sources))


def _read(source: Source) -> Part:
    cells, spans = _cells(source)
    width = cells.num_columns // 4
    if not cells.num_rows:
        raise DataError(f"the sheet of {source.name} is empty")
    texts = cells.select(range(width))
    first, names = _heading(source, texts)
    end = _end_of_rows(source, texts, first)
    body = cells.slice(first, max(end - first, 0))
    used = [n for n in range(width) if body.column(n).null_count < body.num_rows] or [0]
    table = _stored(source, body, used, spans)
    values = [_column(source, table, n) if n in used else (Column(f"c{n}", TEXT), _NO_TEXT) for n in range(width)]
    part = named(source, Part(source.name, table, dict(values)), names, first)
    formulas = {values[n][1]: pc.index(body.column(n).cast(pa.string()), UNCALCULATED).as_py() for n in used}
    unreadable = {
        column.name: f"{source.name}:{first + formulas[sql] + 1}: `{column.name}` has a formula {_RECALCULATE}"
        for column, sql in part.values.items()
        if formulas.get(sql, -1) >= 0
    }
    return _without_blank_rows(source, replace(part, unreadable=unreadable))


def _stored(source: Source, body: pa.Table, used: list[int], spans: set[int]) -> str:
    """A table of each cell's kind and text, in the columns that have any."""
    schema = pa.schema((f"{form}{n}", type) for n in used for form, type in _FORMS.items())
    batches = (batch.cast(schema) for batch in body.select(schema.names).to_batches())
    columns = [Column(f"{letter}{n}", TEXT) for n in used for letter in "kv"]
    values = [sql for n in used for sql in (_kind(source, n, n in spans), _text(n))]
    return source.engine.load(schema, batches, columns, values).sql


def _cells(source: Source) -> tuple[pa.Table, set[int]]:
    """Each cell in the four forms that the parser gives, and the columns of durations."""
    if not find_spec("fastexcel"):
        raise missing_extra("reading a workbook", "excel")
    with source.open() as file:
        if not file.read(1):
            raise DataError(f"{source.name} is empty")
    path, copy, memory = source.unpacked(), scratch(source.engine), _memory(source)
    with source.writing(copy) as out:
        status, said = _parse(source, {"path": str(path), "sheet": source.spec.sheet, "memory": memory}, out)  # type: ignore[arg-type]
        if status:
            raise _refusal(source, status, said, memory)
    source.discard(path)
    with pa.OSFile(str(copy)) as file:
        cells = pa.ipc.open_file(file).read_all()
    source.discard(copy)
    about = json.loads(cells.schema.metadata[b"about"])
    if source.spec.sheet is None and about["sheets"] > 1:
        source.note(f"read `{about['sheet']}`, one of {about['sheets']} sheets; `sheet` chooses another")
    return cells, set(about["spans"])


def _memory(source: Source) -> int:
    if not os.environ.get("TIEOUT_MEMORY"):
        return MAX_MEMORY
    [(setting,)] = source.engine.execute("SELECT current_setting('memory_limit')")
    size, unit = setting.split()
    return max(MAX_MEMORY, int(float(size) * 1024 ** ("bKMGTP".find(unit[0]))))


def _parse(source: Source, arguments: dict[str, Any], out: IO[bytes]) -> tuple[int, str]:
    """Run the parser, and return its exit status and what it said."""
    command = [sys.executable, "-P", "-m", "tieout.files.workbook", json.dumps(arguments)]
    # The last two keep Arrow and NumPy from reserving memory that would count against the limit.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.PIPE, env=os.environ | settings
    ) as parser:
        try:
            while True:
                source.engine.stop_if_cancelled()
                with suppress(subprocess.TimeoutExpired):
                    said = parser.communicate(timeout=0.2)[1]
                    return parser.returncode, said.decode(errors="replace")
        finally:
            parser.kill()


def _refusal(source: Source, status: int, said: str, memory: int) -> Exception:
    if found := re.search("^refused: (.*)", said, re.MULTILINE):
        why = json.loads(found[1])
        if "errno" in why:
            return OSError(why["errno"], os.strerror(why["errno"]))
        if "sheets" in why and source.spec.sheet is not None:
            return unknown("sheet", source.spec.sheet, why["sheets"], source.spec.sheet.at)
        return DataError(f"{source.name} {why['reason']}")
    if status < 0 or re.search("memory allocation|MemoryError|capacity overflow", said):
        limit = f"the limit for a workbook is {memory / 10**9:.0f} GB, which TIEOUT_MEMORY can raise"
        return DataError(f"{source.name} does not fit in memory ({limit}); delete any cells that stray from its table")
    return DataError(f"{source.name} is damaged, or holds more text than a column can")


def _rows(texts: pa.Table, start: int, count: int) -> list[list[str]]:
    columns = (column.to_pylist() for column in texts.slice(start, count).columns)
    return [[cell or "" for cell in row] for row in zip(*columns, strict=True)]


def _heading(source: Source, texts: pa.Table) -> tuple[int, list[str]]:
    """The index of the first row of data, and the names of the columns."""
    spec, skip = source.spec, source.spec.skip or 0
    rows = _rows(texts, skip, _HEAD_ROWS)
    top = next((index for index, row in enumerate(rows) if filled(row)), None)
    if top is None:
        raise DataError(f"the sheet of {source.name} is empty" + (" but for skipped rows" if skip else ""))
    if spec.header is True and spec.skip is None:
        top = header_index(rows)
        if is_title_in_doubt(rows, top):
            raise source.error(f"this row may be the header or data; set `skip: {top}` or `skip: 0`", top + 1)
    if spec.header is True and UNCALCULATED in rows[top]:
        raise source.error(f"this header has a formula {_RECALCULATE}", skip + top + 1)
    note_title(source, rows[:top])
    header = [cell.removesuffix(" 00:00:00") for cell in rows[top]]
    return skip + top + (spec.header is True), column_names(source, header, skip + top + 1)


def _end_of_rows(source: Source, texts: pa.Table, first: int) -> int:
    footer = source.spec.skip_footer
    columns = (column for column in texts.columns if column.type != pa.null())
    has_text = (pc.fill_null(pc.match_substring_regex(column, r"[^\s\pZ]"), False) for column in columns)
    used = pc.indices_nonzero(reduce(pc.or_, has_text).slice(first))
    if len(used) < footer:
        raise DataError(f"{source.name} has fewer rows than `skip_footer`")
    end: int = first + (used[len(used) - footer - 1].as_py() + 1 if len(used) > footer else 0)
    if source.spec.skip_footer:
        source.note(f"skipped {say_count(source.spec.skip_footer)} at the end")
    note_total(source, _rows(texts, end - 1, 1)[0] if end > first else [])
    return end


def _kind(source: Source, n: int, is_span: bool) -> str:
    """Only numbers and truth values have a boolean form, and only dates and times a duration."""
    nulls = ", ".join(map(DUCKDB.text, ["", *source.spec.null_values]))
    return (
        f"CASE WHEN s{n} IS NULL OR s{n} IN ({nulls}) THEN NULL"
        f" WHEN b{n} IS NOT NULL AND s{n} IN ('true', 'false') THEN 'boolean'"
        f" WHEN b{n} IS NOT NULL THEN CASE WHEN f{n} = floor(f{n}) AND abs(f{n}) < 1e16 THEN 'bigint' ELSE 'double' END"
        f" WHEN d{n} IS NULL OR NOT {DUCKDB.matches(f's{n}', _MOMENT)} THEN 'text'"
        f" WHEN {is_span} THEN 'interval' WHEN d{n} >= 0 AND d{n} < {DAY} THEN 'time'"
        f" WHEN s{n} LIKE '% 00:00:00' THEN 'date' ELSE 'timestamp' END"
    )


def _text(n: int) -> str:
    return (
        f"CASE WHEN k{n} = 'double' THEN f{n}::VARCHAR WHEN k{n} = 'date' THEN s{n}[:10]"
        f" WHEN k{n} = 'interval' THEN to_milliseconds(d{n})::VARCHAR"
        f" WHEN k{n} = 'time' THEN s{n}[12:] WHEN k{n} IS NOT NULL THEN s{n} END"
    )


def _column(source: Source, table: str, n: int) -> tuple[Column, str]:
    kinds = {kind for (kind,) in source.engine.execute(f"SELECT DISTINCT k{n} FROM {table} WHERE k{n} IS NOT NULL")}
    if kinds in ({"bigint", "double"}, {"date", "timestamp"}):
        kinds -= {"bigint", "date"}
    if len(kinds) == 1 and kinds != {"text"}:
        return Column(f"c{n}", type_named(*kinds)), f"CAST(v{n} AS {kinds.pop()})"
    if "double" in kinds and _decimal_mark(source, table, n) == ",":  # or the number 1.234 would be read as 1234
        return Column(f"c{n}", TEXT), f"CASE WHEN k{n} = 'double' THEN replace(v{n}, '.', ',') ELSE v{n} END"
    return Column(f"c{n}", TEXT), f"v{n}"


def _decimal_mark(source: Source, table: str, n: int) -> str | None:
    """Of a column that mixes numbers with text."""
    values = f"(SELECT v{n} AS v FROM {table})"
    return source.spec.decimal or numbers.settle(source.engine, values, source.spec, lambda: True).keys.get("decimal")


def _without_blank_rows(source: Source, part: Part) -> Part:
    """An empty row of a sheet is a blank line."""
    choice = source.spec.empty_rows or ("keep" if len(part.values) == 1 else "skip")
    empty = all_of(*(f"{sql} IS NULL" for sql in part.values.values()))
    [(count,)] = source.engine.execute(f"SELECT count(*) FROM {part.sql} WHERE {empty}")
    if choice == "keep" or not count:
        return part
    source.note(f"skipped {say_count(count, 'empty row')}")
    return replace(part, sql=f"(FROM {part.sql} WHERE NOT {empty})")
