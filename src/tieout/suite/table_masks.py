"""The masks that a suite puts on tables. They hold too where such a table is named as `CONNECTION#table`."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from tieout.core.names import folded
from tieout.suite.document import IfPresent, Scalar
from tieout.suite.schemas import has_wildcard, name_parts


@dataclass(frozen=True)
class TableMask:
    """Its names are patterns, in which a variable stands for any text, since it need not be set."""

    connection: str
    table: Sequence[str]
    columns: Sequence[Scalar]  # their variables are not yet filled in

    def covers(self, table: Sequence[str]) -> bool:
        """A name without a schema may be that of a table in any schema, and a copy may be spelt loosely."""
        parts = zip(reversed(table), reversed(self.table), strict=False)
        return all(fnmatchcase(folded(part, loose=True), folded(pattern, loose=True)) for part, pattern in parts)


def table_masks(datasets: Mapping[str, Any], checks: Iterable[Any]) -> Iterator[TableMask]:
    """The masks of datasets and of compares of two schemas, as they were typed."""
    for item in datasets.values():
        if place := _place(item):
            yield from _masks(*place, item)
    for check in (check for check in checks if isinstance(check, dict)):
        tables = check["tables"] if isinstance(check.get("tables"), dict) else {}
        for side in ("source", "target"):
            name = check.get(side)
            if not isinstance(name, Scalar):
                continue
            connection, table = _place(datasets.get(name)) or name.partition("#")[::2]
            yield from _masks(connection, table, check) if table else ()
            for table, own in tables.items():
                partner = own.get("target") if isinstance(own, dict) and side == "target" else None
                yield from _masks(connection, partner if isinstance(partner, Scalar) else table, own)


def _place(dataset: Any) -> tuple[str, str] | None:
    if isinstance(dataset, dict) and all(isinstance(dataset.get(key), Scalar) for key in ("connection", "table")):
        return dataset["connection"], dataset["table"]
    return None


def _masks(connection: str, table: str, item: Any) -> Iterator[TableMask]:
    typed = item.get("mask", []) if isinstance(item, dict) else []
    parts = [_pattern(part) for part in name_parts(_marked(table))]
    for name in (name for name in (typed if isinstance(typed, list) else [typed]) if isinstance(name, Scalar)):
        yield TableMask(_pattern(_marked(connection)), parts, [name])
        of_table, _, column = name.rpartition(".")
        if of_table and has_wildcard(table):
            yield TableMask(
                _pattern(_marked(connection)), [glob.escape(of_table.rpartition(".")[2])], [Scalar.of(column)]
            )


def masks_on(table: Sequence[str], masks: Iterable[TableMask]) -> list[Scalar]:
    columns = {str(column): column.at for mask in masks if mask.covers(table) for column in mask.columns}
    return [IfPresent.of(column, at=at) for column, at in columns.items()]


def _marked(text: str) -> str:
    return re.sub(r"\$\{(?:\$\{[^{}]*\}|[^{}])*\}|\*", "\0", text)


def _pattern(marked: str) -> str:
    return glob.escape(marked).replace("\0", "*")
