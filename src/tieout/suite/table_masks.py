"""The masks that a suite's datasets put on tables. They hold too where such a table is named as `CONNECTION#table`."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from tieout.suite.document import IfPresent, Scalar
from tieout.suite.schemas import name_parts


@dataclass(frozen=True)
class TableMask:
    """Its names are patterns, in which a variable stands for any text, since it need not be set."""

    connection: str
    table: Sequence[str]
    columns: Sequence[Scalar]  # their variables are not yet filled in

    def covers(self, table: Sequence[str]) -> bool:
        """A name without a schema may be that of a table in any schema."""
        parts = zip(reversed(table), reversed(self.table), strict=False)
        return all(fnmatchcase(part.casefold(), pattern.casefold()) for part, pattern in parts)


def table_masks(datasets: Iterable[Any]) -> Iterator[TableMask]:
    """The masks of datasets as they were typed."""
    for item in datasets:
        if isinstance(item, dict) and all(isinstance(item.get(key), Scalar) for key in ("connection", "table")):
            mask = item.get("mask", [])
            if columns := [name for name in (mask if isinstance(mask, list) else [mask]) if isinstance(name, Scalar)]:
                table = [_pattern(part) for part in name_parts(_marked(item["table"]))]
                yield TableMask(_pattern(_marked(item["connection"])), table, columns)


def masks_on(table: Sequence[str], masks: Iterable[TableMask]) -> list[Scalar]:
    columns = {str(column): column.at for mask in masks if mask.covers(table) for column in mask.columns}
    return [IfPresent.of(column, at=at) for column, at in columns.items()]


def _marked(text: str) -> str:
    return re.sub(r"\$\{(?:\$\{[^{}]*\}|[^{}])*\}|\*", "\0", text)


def _pattern(marked: str) -> str:
    return glob.escape(marked).replace("\0", "*")
