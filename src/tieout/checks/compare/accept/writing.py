"""`--write-accept`: gathers the differences of a run's checks, and writes them as one file."""

import secrets
from collections.abc import Collection
from pathlib import Path

from tieout.checks.compare.accept.listing import DIGEST, SALT, SHOWN, digest, listed, seal
from tieout.checks.compare.accept.reading import OWN_COLUMNS, checks_in, new_label, own_label, read_entries
from tieout.checks.compare.match import Differences
from tieout.core.errors import SuiteError
from tieout.core.types import TEXT, Column
from tieout.datasets.workspace import Workspace
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.log import StatementLog
from tieout.local.export import write_rows


class NewEntries:
    """What people wrote in the file that is replaced, or in a check's `accept` file, is carried over.

    So are the entries of checks that gave no verdict in this run.
    """

    def __init__(self, path: Path, workspace: Workspace) -> None:
        if path.suffix.lower() != ".csv":
            raise SuiteError(f"--write-accept writes CSV, so the name of {path} must end in .csv")
        self._path, self._workspace = path, workspace
        self._engine = workspace.engine(StatementLog())
        workspace.callback(self._engine.close)
        is_written = path.is_file() and path.stat().st_size
        self._older = [read_entries(str(path), workspace, self._engine)] if is_written else []
        self._tables: dict[str, str] = {}
        self._accept_files: dict[str, None] = {}

    def add(self, check: str, found: Differences, masked: Collection[int], accept_file: str | None) -> None:
        """`found` is in the run's own DuckDB."""
        keys = [f"if(kind = 'extra', {key.ref(1)}, {key.ref(0)})" for key in found.keys]
        by_number = [f"TRY_CAST({keys[0]} AS DOUBLE)"] if keys and found.keys[0].type == "VARCHAR" else []
        place = f"row_number() OVER (ORDER BY {', '.join(['kind', *by_number, *keys])})"
        order = f"SELECT rowid AS row_id, {place} AS place"
        self._tables[check] = found.engine.store(
            f"FROM ({listed(found, masked)}) JOIN ({order} FROM {found.table}) USING (row_id)"
        )
        found.engine.created.pop()  # it outlives the check
        self._accept_files |= {accept_file: None} if accept_file else {}

    def write(self) -> int:
        """Write the file whole, and return the number of its entries."""
        engine, suite = self._engine, self._workspace.suite
        files = [*self._older, *(read_entries(path, self._workspace, engine) for path in self._accept_files)]
        empty = ", ".join(f'NULL::VARCHAR AS "{name}"' for name in OWN_COLUMNS)
        selects = [f"SELECT 0 AS tieout_file, 0 AS tieout_row, {empty} LIMIT 0"]
        selects += [f"SELECT {number} AS tieout_file, * FROM {table}" for number, table in enumerate(files)]
        older = engine.store(_united(selects))
        names = [c.name for c in engine.describe(f"FROM {older}") if not c.name.startswith("tieout_")]
        notes = [name for name in names if name not in ("check", *SHOWN, "id")]
        salts = engine.execute(f"SELECT {SALT} FROM {older} WHERE regexp_full_match({SALT}, 't[0-9a-f]{{16}}') LIMIT 1")
        salt = DUCKDB.text(salts[0][0] if salts else f"t{secrets.token_hex(8)}")
        in_older = checks_in(older, engine)
        labels = {check: DUCKDB.text(own_label(check, in_older, suite)) for check in self._tables}
        parts = []
        for check, table in self._tables.items():
            entries = _with_notes(table, f'(FROM {older} WHERE "check" = {labels[check]})', notes, salt)
            parts.append(f'SELECT {DUCKDB.text(new_label(check, suite))} AS "check", * FROM ({entries})')
        parts.append(
            f"""SELECT *, tieout_row AS tieout_place, 0 AS tieout_position FROM {older}"""
            f""" WHERE NOT list_contains([{", ".join(labels.values())}]::VARCHAR[], "check")"""
            """ QUALIFY tieout_file = min(tieout_file) OVER (PARTITION BY "check")"""
        )
        # The last column is never empty: some spreadsheets drop empty cells at the end of a row.
        columns = tuple(Column(name, TEXT) for name in ("check", *SHOWN, *notes, "id"))
        table = engine.store(f'FROM ({_united(parts)}) ORDER BY "check", tieout_place, tieout_position')
        write_rows(engine, Relation(engine, table, columns), self._path)
        return int(engine.execute(f"SELECT count(*) FROM {table}")[0][0])


def _united(selects: list[str]) -> str:
    return " UNION ALL BY NAME ".join(f"({select})" for select in selects)


def _with_notes(new: str, older: str, notes: list[str], salt: str) -> str:
    """A check's entries, each with its id, and with what people wrote beside the same difference before."""
    quoted = ", ".join(map(DUCKDB.quote, notes))
    salted = (
        f"SELECT content AS tieout_content, salt AS tieout_salt, {digest('salt', 'content')} AS tieout_digest"
        f" FROM {new}, (SELECT DISTINCT {SALT} AS salt FROM {older})"
    )
    written = (
        f"SELECT DISTINCT ON (tieout_content) tieout_content, {quoted} FROM {older}"
        f" JOIN ({salted}) ON tieout_salt = {SALT} AND tieout_digest = {DIGEST}"
        f" WHERE coalesce({quoted}) IS NOT NULL ORDER BY tieout_file, tieout_row"
    )
    own = digest(salt, "content")
    entries = (
        f"SELECT {', '.join(map(DUCKDB.quote, SHOWN))}, concat_ws('-', {salt}, {own}, {seal(own)}) AS id,"
        f" content AS tieout_content, place AS tieout_place, position AS tieout_position FROM {new}"
    )
    return f"FROM ({entries}) LEFT JOIN ({written}) USING (tieout_content)"
