"""Pieces that every kind of check draws with. Users' text goes through `text` or `value`, never as markup."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import OverflowMethod, RenderableType
from rich.table import Table
from rich.text import Text

from tieout.core.results.base import Status
from tieout.report.visible import cell, visible

COLOURS = {Status.PASS: "green", Status.WARN: "yellow", Status.FAIL: "red", Status.ERROR: "magenta"}
_WIDEST_CELL = 40


def text(words: str, style: str = "") -> Text:
    return Text(visible(words), style)


def value(shown: str | None, style: str = "", longest: int = 200) -> Text:
    return Text(cell(shown, longest), style or ("dim" if shown is None else ""))


def badge(status: Status) -> Text:
    return Text(status.upper().ljust(5), f"bold {COLOURS[status]}")


def hanging(lead: Text, body: RenderableType) -> Table:
    """`body` beside `lead`, and wrapped under itself."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(lead, body)
    return grid


def table(headers: Sequence[Text], rows: Sequence[Sequence[Text]], width: int, keys: int = 0) -> Table:
    """Columns that do not fit are left off the right, so put those that matter first. `keys` are never cut."""
    grid = Table(box=None, padding=(0, 1), pad_edge=False, header_style="dim")
    room = width
    for index, header in enumerate(headers):
        is_key = index < keys
        needed = max(cell_len(item.plain) for item in (header, *(row[index] for row in rows)))
        needed = min(needed, max(width // keys - 2, 8) if is_key else _WIDEST_CELL)
        if needed > room and index and not is_key:
            break
        overflow: OverflowMethod = "fold" if is_key else "ellipsis"
        grid.add_column(header, no_wrap=not is_key, overflow=overflow, max_width=min(needed, max(room, 8)))
        room -= needed + 2
    for row in rows:
        grid.add_row(*row[: len(grid.columns)])
    return grid
