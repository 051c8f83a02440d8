"""A sheet of a workbook. A column keeps its type if all of its cells have one, and is text if they differ."""

from __future__ import annotations

import fnmatch
import io
import re
import zipfile
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from tieout.core.errors import DataError, missing_extra, unknown
from tieout.core.types import TEXT, Column
from tieout.core.units import say_count
from tieout.data.engines.duckdb import type_named
from tieout.data.readers.files import numbers
from tieout.data.readers.files.heading import column_names, filled, header_index, named, note_title, note_total
from tieout.data.readers.files.source import Part, Source
from tieout.sql.duckdb import DUCKDB
from tieout.sql.syntax import all_of

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MAX_CELLS = 200_000_000
_HEAD_ROWS = 200
_DAY = 86_400_000  # milliseconds
_LONGEST_SPAN = 20_000 * _DAY  # as a date, that is in 1954
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_MOMENT = "[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?"


def read_excel(source: Source) -> Part:
    cells, spans = _cells(source)
    width = cells.num_columns // 4
    if not cells.num_rows:
        raise DataError(f"the sheet of {source.name} is empty")
    texts = cells.select(range(width))
    first, names = _heading(source, texts)
    end = _end_of_rows(source, texts, first)
    body = cells.slice(first, max(end - first, 0))
    columns = [Column(name, TEXT) for name in body.column_names]
    raw = source.engine.load(body.schema, body.to_batches(), columns).sql
    kinds = ", ".join(f"{_kind(source, n, n in spans)} AS k{n}, {_text(n)} AS v{n}" for n in range(width))
    table = source.engine.store(f"SELECT {kinds} FROM {raw}")
    source.engine.execute(f"DROP TABLE {raw}")
    part = Part(source.name, table, dict(_column(source, table, n) for n in range(width)))
    return _without_blank_rows(source, named(source, part, names, first))


def _cells(source: Source) -> tuple[pa.Table, set[int]]:
    """Each cell in four forms, and the columns of durations. No one form tells all: text rounds to nine places."""
    try:
        import fastexcel
    except ImportError:
        raise missing_extra("reading a workbook", "excel") from None
    try:
        with source.open() as file:
            content = file.read()
        if not content:
            raise DataError(f"{source.name} is empty")
        _refuse_vast(source, content)
        book = fastexcel.read_excel(content)
        sheet = _sheet(source, book)
        columns: dict[str, pa.Array] = {}
        for form in ("string", "float", "boolean", "duration"):
            source.engine.stop_if_cancelled()
            loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=form, schema_sample_rows=1)
            arrays = _with_errors(*loaded.to_arrow_with_errors()) if form == "string" else loaded.to_arrow().columns
            columns |= {f"{form[0]}{n}": a.cast(pa.int64()) if form == "duration" else a for n, a in enumerate(arrays)}
        spans = _spans(book, sheet, [columns[f"d{n}"] for n in range(len(columns) // 4)])
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        reason = "has a password" if "assword" in str(error) else "is not a workbook, or was cut off"
        raise DataError(f"{source.name} {reason}") from None
    return pa.Table.from_arrays(list(columns.values()), list(columns)), spans


def _spans(book: ExcelReader, sheet: str, durations: list[pa.Array]) -> set[int]:
    """Only a cell's format tells 25:00 from a time in January 1900, and only a read of its own shows that."""
    doubtful: defaultdict[int, set[int]] = defaultdict(set)  # columns, by the row to look at
    for n, column in enumerate(durations):
        least, most = (end.as_py() for end in pc.min_max(column).values())
        if most is not None and most < _LONGEST_SPAN and (most >= _DAY or least < 0):
            doubtful[column.to_pylist().index(most)].add(n)
    spans = set()
    for row, wanted in doubtful.items():
        chosen = partial(_is_among, wanted)
        cells = book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1, use_columns=chosen)
        spans |= {cell.index for cell in cells.selected_columns if cell.dtype == "duration"}
    return spans


def _is_among(indexes: set[int], column: Any) -> bool:
    return column.index in indexes


def _refuse_vast(source: Source, content: bytes) -> None:
    """fastexcel holds every cell up to the last, so one stray cell in the far corner would end the process."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', sheet.read(4096))
            if not corner:
                continue
            columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
            if columns * int(corner[2]) > MAX_CELLS:
                reach = f"reaches cell {(corner[1] + corner[2]).decode()}, past the limit of {MAX_CELLS:,} cells"
                raise DataError(f"a sheet of {source.name} {reach}; delete its unused rows and columns")


def _sheet(source: Source, book: ExcelReader) -> str:
    names, wanted = book.sheet_names, source.spec.sheet
    if wanted is None:
        if len(names) == 1:
            return names[0]
        sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in names)
        name = next((sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width), names[0])
        source.note(f"read `{name}`, one of {len(names)} sheets; `sheet` chooses another")
        return name
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if found := (numbered | {name.strip().casefold(): name for name in names}).get(wanted.strip().casefold()):
        return found
    raise unknown("sheet", wanted, names, wanted.at)


def _with_errors(batch: pa.RecordBatch, errors: Any) -> list[pa.Array]:
    """A cell that shows #DIV/0! is not empty."""
    shown: defaultdict[int, list[str | None]] = defaultdict(lambda: [None] * batch.num_rows)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        shown[column][row] = _ERRORS.get(error.detail.rpartition("(")[2].rstrip(")'"), "#VALUE!")
    return [
        pc.coalesce(array, pa.array(shown[n], array.type)) if n in shown else array
        for n, array in enumerate(batch.columns)
    ]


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
    note_title(source, rows[:top])
    header = [cell.removesuffix(" 00:00:00") for cell in rows[top]]
    return skip + top + (spec.header is True), column_names(source, header, skip + top + 1)


def _end_of_rows(source: Source, texts: pa.Table, first: int) -> int:
    end, left = int(texts.num_rows), source.spec.skip_footer
    while end > first and (not (used := filled(_rows(texts, end - 1, 1)[0])) or left):
        end, left = end - 1, left - bool(used)
    if left:
        raise DataError(f"{source.name} has fewer rows than `skip_footer`")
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
        f" WHEN {is_span} THEN 'interval' WHEN d{n} >= 0 AND d{n} < {_DAY} THEN 'time'"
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
