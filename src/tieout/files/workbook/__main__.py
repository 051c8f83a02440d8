"""Reads one sheet into Arrow. This file runs as a process of its own, with a limit on its memory.

The parser holds every cell up to the last, and aborts its process when memory runs out.
Arguments come as JSON. The cells go to standard output, and a refusal to standard error.
"""

import contextlib
import json
import re
import sys
import zipfile
import zlib
from collections import defaultdict
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from tieout.files.workbook.sheet_xml import DAY, ISO, MAX_CELLS, Prepared, prepare

_LONGEST_DURATION = 20_000 * DAY  # as a date, that is in 1954
_DAY_ZERO = datetime(1899, 12, 31)
_DURATION = re.compile(r"(-?)P(?:0Y0M)?(?:([0-9]+)D)?(?:T(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9.]+)S)?)?")
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_ERRORS["GettingData"] = "#GETTING_DATA"


class Refusal(Exception):
    """The workbook cannot be read. The argument is a dict, which the parent process gets as JSON."""


def read_sheet(content: bytes, wanted: str | None) -> pa.Table:
    """Read each cell as four types. One is not enough: as a string, a number is rounded to nine places."""
    prepared = prepare(content)
    try:
        book = fastexcel.read_excel(prepared.content)
    except fastexcel.CalamineError:
        if b"opendocument.spreadsheet" not in content[:100]:
            raise
        # The parser reads an .ods file whole as it opens it, and does not say why that failed.
        raise Refusal({"reason": f"has more cells than the limit of {MAX_CELLS:,}, a password, or damage"}) from None
    sheet = _sheet(book, prepared, wanted)
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0, schema_sample_rows=1)
    texts = _with_errors(*load(dtypes="string").to_arrow_with_errors())
    floats, booleans = (load(dtypes=form).to_arrow().columns for form in ("float", "boolean"))
    durations = [array.cast(pa.int64()) for array in load(dtypes="duration").to_arrow().columns]
    duration_columns = _duration_columns(book, sheet, durations)
    for n in range(len(texts)):
        texts[n], durations[n], is_duration = _with_iso_cells(texts[n], durations[n])
        duration_columns |= {n} if is_duration else set()
    forms = {"s": texts, "f": floats, "b": booleans, "d": durations}
    columns = {f"{form}{n}": array for form, arrays in forms.items() for n, array in enumerate(arrays)}
    columns |= {name: pa.nulls(len(array)) for name, array in columns.items() if array.null_count == len(array)}
    about = {"sheet": sheet, "sheets": len(book.sheet_names), "durations": sorted(duration_columns)}
    return pa.Table.from_arrays(list(columns.values()), list(columns), metadata={"about": json.dumps(about)})


def _sheet(book: fastexcel.ExcelReader, prepared: Prepared, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        found = (numbered | {name.strip().casefold(): name for name in names}).get(wanted.strip().casefold())
        if not found:
            raise Refusal({"sheets": names})
        return _within_limit(found, prepared)
    for name in names if len(names) > 1 else ():
        sheet = book.load_sheet(_within_limit(name, prepared), header_row=None, n_rows=1)
        if sheet.visible == "visible" and sheet.width:
            return name
    return _within_limit(names[0], prepared)


def _within_limit(sheet: str, prepared: Prepared) -> str:
    if corner := prepared.too_large.get(sheet):
        reach = f"reaches cell {corner}, past the limit of {MAX_CELLS:,} cells"
        raise Refusal({"reason": f"has a sheet that {reach}; delete the cells that stray from its table"})
    return sheet


def _with_errors(batch: pa.RecordBatch, errors: Any) -> list[pa.Array]:
    """Put the text of each error cell, such as #DIV/0!, where the parser gives NULL."""
    shown: defaultdict[int, list[str | None]] = defaultdict(lambda: [None] * batch.num_rows)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        shown[column][row] = _ERRORS.get(error.detail.rpartition("(")[2].rstrip(")'"), "#VALUE!")
    return [
        pc.coalesce(array, pa.array(shown[n], array.type)) if n in shown else array
        for n, array in enumerate(batch.columns)
    ]


def _duration_columns(book: fastexcel.ExcelReader, sheet: str, durations: list[pa.Array]) -> set[int]:
    """Tell 25:00 from a time in January 1900 by the cell's format, which shows only when it is read alone."""
    ambiguous: defaultdict[int, set[int]] = defaultdict(set)  # columns, by the row to look at
    for n, column in enumerate(durations):
        least, most = (end.as_py() for end in pc.min_max(column).values())
        if most is not None and most < _LONGEST_DURATION and (most >= DAY or least < 0):
            ambiguous[column.to_pylist().index(most)].add(n)
    found = set()
    for row, wanted in ambiguous.items():
        chosen = partial(lambda indexes, column: column.index in indexes, wanted)
        cells = book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1, use_columns=chosen)
        found |= {cell.index for cell in cells.selected_columns if cell.dtype == "duration"}
    return found


def _with_iso_cells(texts: pa.Array, durations: pa.Array) -> tuple[pa.Array, pa.Array, bool]:
    """Give ISO 8601 cells the text and duration that numeric dates have. Also return whether they are durations."""
    marked = pc.unique(texts.filter(pc.starts_with(texts, ISO)))
    if not len(marked):
        return texts, durations, False
    written = [text.removeprefix(ISO) for text in marked.to_pylist()]
    shown, milliseconds = zip(*map(_from_iso, written), strict=True)
    is_duration = any(
        "P" in text and not 0 <= (count or 0) < DAY for text, count in zip(written, milliseconds, strict=True)
    )
    index = pc.index_in(texts, marked)
    texts = pc.coalesce(pa.array(shown, texts.type).take(index), texts)
    return texts, pc.coalesce(pa.array(milliseconds, pa.int64()).take(index), durations), is_duration


def _from_iso(text: str) -> tuple[str, int | None]:
    """A cell as a timestamp and as milliseconds. One with a zone, or that no calendar has, stays text."""
    try:
        if duration := _DURATION.fullmatch(text):
            days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
            span = timedelta(days, seconds, minutes=minutes, hours=hours)
            moment = _DAY_ZERO + (-span if duration[1] else span)
        elif text[2:3] == ":":
            moment = datetime.combine(_DAY_ZERO, time.fromisoformat(text))
        else:
            moment = datetime.fromisoformat(text)
            if moment.date() == _DAY_ZERO.date():  # its milliseconds would make it a time of day
                return str(moment), -1
        return str(moment), (moment - _DAY_ZERO) // timedelta(milliseconds=1)
    except (ValueError, TypeError, OverflowError):
        return text, None


def _limit_memory(most: int) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows has none, and a lower one may be set
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def main(path: str, sheet: str | None, memory: int) -> dict[str, Any] | None:
    """Write the sheet, or return why not."""
    _limit_memory(memory)
    try:
        cells = read_sheet(Path(path).read_bytes(), sheet)
        with pa.ipc.new_file(sys.stdout.buffer, cells.schema) as writer:
            writer.write_table(cells, max_chunksize=2**16)
        sys.stdout.buffer.flush()
    except Refusal as refusal:
        return dict(refusal.args[0])
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, SyntaxError) as error:
        return {"reason": "has a password" if "assword" in str(error) else "is not a workbook, or was cut off"}
    except OSError as error:
        return {"errno": error.errno}
    return None


if __name__ == "__main__":
    if why := main(**json.loads(sys.argv[1])):
        sys.exit(f"refused: {json.dumps(why)}")
