"""Lists differences as entries of an accept file: one for each changed cell, missing row and extra row.

A spreadsheet rewrites what looks like a number or a date, so an entry is matched by its `id` alone. That has three
parts: a salt, the salted digest of the difference with all of its values, and a seal over the entry's other cells.
"""

import json
import re
from collections.abc import Collection, Sequence

from tieout.checks.compare.columns import ComparedColumn
from tieout.checks.compare.match import Differences
from tieout.checks.compare.plain_text import plain_text
from tieout.core.privacy import MASK
from tieout.core.types import NUMBERS
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.macros import install_macros, let

SHOWN = ("kind", "key", "column", "source", "target")
WHOLE_ROW = -1
SALT, DIGEST, SEAL = (f"split_part(trim(id), '-', {part})" for part in (1, 2, 3))

_LONGEST_VALUE, _LONGEST_ROW = 200, 2000
_LIKE_A_VALUE = r"(?i)true|false|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\d\W]*"


def label(name: str) -> str:
    """A name as an entry has it: in quotes, if a spreadsheet might take it for anything but text."""
    is_safe = re.fullmatch(r"[^\W\d](?:[\w. -]*\w)?", name) and not re.fullmatch(_LIKE_A_VALUE, name)
    return name if is_safe else json.dumps(name, ensure_ascii=False)


def digest(salt: str, content: str) -> str:
    return f"left(sha256({salt} || {content}), 32)"


def seal(digest: str) -> str:
    """It covers only the characters that survive being saved in any encoding."""
    cells = (f"""regexp_replace(nfc_normalize(concat("{name}")), '[^0-9A-Za-z.-]', '', 'g')""" for name in SHOWN)
    return f"left(md5(concat_ws('|', {digest}, {', '.join(cells)})), 6)"


def listed(found: Differences, masked: Collection[int] = ()) -> str:
    """A SELECT of the `SHOWN` cells, and each difference's `content`, `row_id` and column `position`."""
    install_macros(found.engine)
    selects = [_whole_rows(found, kind, side, masked) for side, kind in enumerate(("missing", "extra"))]
    selects += [_cells(found, column, masked) for column in found.columns if found.changed_cells[column.index]]
    return " UNION ALL BY NAME ".join(f"({select})" for select in selects)


def _whole_rows(found: Differences, kind: str, side: int, masked: Collection[int]) -> str:
    others = [column for column in found.columns if not column.pair.is_key]
    content = _content(kind, _named_values(found.columns, side))
    cells = ["NULL::VARCHAR", "NULL::VARCHAR"]
    cells[side] = _cut(_row(others, side, masked), _LONGEST_ROW)
    rows = (
        f"SELECT rowid AS row_id, {WHOLE_ROW} AS position, kind, {_row(found.keys, side, masked)} AS key,"
        f' NULL::VARCHAR AS "column", {cells[0]} AS source, {cells[1]} AS target, {content} AS content'
        f" FROM {found.table} WHERE kind = '{kind}'"
    )
    # Each copy of a row needs an entry of its own.
    copy = "row_number() OVER (PARTITION BY content ORDER BY row_id)"
    return f"SELECT * REPLACE (content || {copy} AS content) FROM ({rows})"


def _cells(found: Differences, column: ComparedColumn, masked: Collection[int]) -> str:
    content = _content("changed", [*_named_values(found.keys, 0), *_named_values([column], 0), _text(column, 1)])
    source, target = (_shown(column, side, masked, is_alone=True) for side in (0, 1))
    return (
        f"SELECT rowid AS row_id, {column.index} AS position, kind, {_row(found.keys, 0, masked)} AS key,"
        f' {DUCKDB.text(label(column.pair.name))} AS "column", {source} AS source, {target} AS target,'
        f" {content} AS content FROM {found.table} WHERE kind = 'changed' AND d{column.index}"
    )


def _content(kind: str, texts: Sequence[str]) -> str:
    return f"sha256(to_json(['{kind}', {', '.join(texts)}])::VARCHAR)"


def _named_values(columns: Sequence[ComparedColumn], side: int) -> list[str]:
    ordered = sorted(columns, key=lambda column: (column.pair.name.casefold(), column.pair.name))
    return [sql for column in ordered for sql in (DUCKDB.text(column.pair.name.casefold()), _text(column, side))]


def _text(column: ComparedColumn, side: int) -> str:
    return plain_text(f"{'st'[side]}{column.index}", column.stored[side])


def _row(columns: Sequence[ComparedColumn], side: int, masked: Collection[int]) -> str:
    """As in: id=7, name="Ann"."""
    cells = [f"{DUCKDB.text(label(column.pair.name) + '=')} || {_shown(column, side, masked)}" for column in columns]
    return f"concat_ws(', ', {', '.join(cells)})" if cells else "NULL::VARCHAR"


def _shown(column: ComparedColumn, side: int, masked: Collection[int], *, is_alone: bool = False) -> str:
    if column.index in masked:
        return DUCKDB.text(MASK)
    text = _cut(_text(column, side), _LONGEST_VALUE)
    is_bare = column.stored[side].kind in NUMBERS and not is_alone
    return f"coalesce({text if is_bare else f'to_json({text})::VARCHAR'}, 'NULL')"


def _cut(text: str, longest: int) -> str:
    return let("whole", text, f"if(length(whole) > {longest}, left(whole, {longest}) || '...', whole)")
