"""Reads an accept file as people leave it after editing, and finds a check's entries in it."""

import codecs
from contextlib import suppress
from pathlib import Path

from tieout.checks.compare.accept.listing import SHOWN, label
from tieout.core.errors import DataError, Place
from tieout.datasets.workspace import Workspace
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.local.engine import LocalEngine
from tieout.suite.compare import CompareSpec
from tieout.suite.model import Suite
from tieout.suite.schemas import name_parts
from tieout.suite.sources import DatasetSpec

OWN_COLUMNS = ("check", *SHOWN, "reason", "until", "id")


def read_entries(path: str, workspace: Workspace, engine: LocalEngine) -> str:
    """A table of text with `OWN_COLUMNS`, any that people have added, and each entry's `tieout_row`."""
    spec = DatasetSpec.model_construct(file=path)
    if encoding := _other_encoding(Path(path)):
        spec = spec.model_copy(update={"encoding": encoding})
    rows = workspace.file(spec, engine).relation
    cells = {
        name.strip().lower() if name.strip().lower() in OWN_COLUMNS else name: f"nullif(trim({rows.to_text(name)}), '')"
        for name in rows.types
    }
    if lacking := [name for name in OWN_COLUMNS if name not in {*cells, "reason", "until"}]:
        raise DataError(f"{path} has no column `{lacking[0]}`, so it is not a file that --write-accept wrote")
    cells = dict.fromkeys(OWN_COLUMNS, "NULL::VARCHAR") | cells
    items = ", ".join(f"{sql} AS {DUCKDB.quote(name)}" for name, sql in cells.items())
    numbered = f"SELECT row_number() OVER () + 1 AS tieout_row, {items} FROM {rows.sql} t"
    table = engine.store(f"""FROM ({numbered}) WHERE coalesce("check", kind, id) IS NOT NULL""")
    for (row,) in engine.execute(f"""SELECT tieout_row FROM {table} WHERE "check" IS NULL ORDER BY 1 LIMIT 1"""):
        raise DataError("this entry names no `check`", Place(path, row))
    return table


def _other_encoding(path: Path) -> str | None:
    """Spreadsheets also save as UTF-16, or in a code page. No verdict depends on which code page it was."""
    with suppress(OSError):  # the reader says what is wrong
        content = path.read_bytes()
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if path.suffix.lower() in (".csv", ".tsv", ".txt") and content.decode(errors="ignore").encode() != content:
            return "cp1252"
    return None


def checks_in(table: str, engine: LocalEngine) -> list[str]:
    return [name for (name,) in engine.execute(f'SELECT DISTINCT "check" FROM {table} ORDER BY 1')]


def new_label(name: str, suite: Suite) -> str:
    """What new entries call this check. Each `tieout diff` is named `diff`, so its table tells it from the others."""
    return label((_table(name, suite) if name == "diff" else None) or name)


def _table(name: str, suite: Suite) -> str | None:
    spec = suite.checks[name]
    table = suite.datasets[spec.source].table if isinstance(spec, CompareSpec) else None
    return name_parts(table)[-1] if table else None


def own_label(name: str, listed: list[str], suite: Suite) -> str:
    """What the file calls this check. `tieout diff` has `film` or `diff` where a suite has `shop.film`."""
    own = new_label(name, suite)
    if own in listed:
        return own
    others = set(listed) - {new_label(check, suite) for check in suite.checks}
    meant = [other for other in others if _checks_meant(other, suite) == [name]]
    return meant[0] if len(meant) == 1 else own


def _checks_meant(listed: str, suite: Suite) -> list[str]:
    def is_meant(name: str) -> bool:
        table = _table(name, suite) or name
        name = table if name == "diff" else name
        return listed in ("diff", name, label(table)) or name.endswith(f".{listed}") or listed.endswith(f".{name}")

    compares = {name: spec for name, spec in suite.checks.items() if isinstance(spec, CompareSpec)}
    accepting = {name: spec for name, spec in compares.items() if spec.accept} or compares
    return [name for name in accepting if is_meant(name)]
