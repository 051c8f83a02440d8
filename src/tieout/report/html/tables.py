"""Lays out tables of example rows, so that they fit a sheet of paper and their rows can be told apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from tieout.core.units import shortened

MOST_COLUMNS = 8  # unless more are needed
SHORT, WHOLE = 40, 2000  # characters of a value
_PAGE = 104  # characters across a printed page
_LONGEST_WORD = 24  # a longer one may be broken
_PADDING = 2

Row = Mapping[str, str | None]


@dataclass(frozen=True)
class Column:
    name: str
    longest: int  # characters shown of a value
    width: int  # characters that it needs for no word to be broken
    breaks: bool  # it has a word that is too long to keep whole


def column(name: str, rows: Sequence[Row], *, is_key: bool = False) -> Column:
    """Values are shortened, except for keys and where two would then look the same."""
    values = {row[name] or "" for row in rows}
    is_whole = is_key or len({shortened(value, SHORT) for value in values}) < len(values)
    word = max((cell_len(word) for value in values for word in value.split()), default=0)
    width = max(min(word, _LONGEST_WORD), min(cell_len(name), SHORT), 5) + _PADDING
    return Column(name, WHOLE if is_whole else SHORT, width, word > _LONGEST_WORD or cell_len(name) > SHORT)


def layout(rows: Sequence[Row], key: Sequence[str], needed: Sequence[str], reserved: int = 0) -> list[list[Column]]:
    """The columns of each table: the key, and as many `needed` ones as fit. Others fill up a single table."""
    lead = [column(name, rows, is_key=True) for name in rows[0] if name in key]

    def fits(table: list[Column], added: Column) -> bool:
        return reserved + sum(each.width for each in (*table, added)) <= _PAGE

    tables = [[*lead]]
    for added in (column(name, rows) for name in needed if name not in key):
        if len(tables[-1]) > len(lead) and not fits(tables[-1], added):
            tables.append([*lead])
        tables[-1].append(added)
    for name in (name for name in rows[0] if name not in key and name not in needed):
        if tables[1:] or len(tables[0]) >= MOST_COLUMNS or not fits(tables[0], added := column(name, rows)):
            break
        tables[0].append(added)
    return tables


def left_out(row: Row, tables: Sequence[Sequence[Column]]) -> int:
    return len(row) - len({column.name for table in tables for column in table})
