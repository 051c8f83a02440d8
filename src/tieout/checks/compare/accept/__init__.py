"""`accept`: sets aside the differences that a file lists."""

from dataclasses import dataclass

from tieout.checks.compare.accept.listing import DIGEST, SALT, SEAL, digest, listed, seal
from tieout.checks.compare.accept.reading import checks_in, own_label, read_entries
from tieout.checks.compare.accept.until import expired
from tieout.checks.compare.match import Differences
from tieout.checks.context import Context
from tieout.core.errors import DataError, Place, TieoutError
from tieout.core.results.compare import AcceptedEntries, AcceptedReason
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.expressions import any_of
from tieout.suite.compare import CompareSpec

_MOST_ROWS, _MOST_REASONS = 20, 50


@dataclass(frozen=True)
class Acceptance:
    open: Differences  # those that are held against the check
    entries: AcceptedEntries
    notes: list[str]


class AcceptFile:
    """One check's entries."""

    def __init__(self, spec: CompareSpec, context: Context) -> None:
        assert spec.accept
        self._path, self._engine = spec.accept, context.data.local
        try:
            whole = read_entries(self._path, context.data.workspace, self._engine)
        except TieoutError as error:
            error.at = error.at or spec.place("accept")
            raise
        checks = checks_in(whole, self._engine)
        own = own_label(context.name, checks, context.suite)
        rows = f'(FROM {whole} WHERE "check" = {DUCKDB.text(own)})'
        self._refuse_edited(rows)
        days = self._engine.execute(
            f"SELECT until, min(tieout_row) FROM {rows} WHERE until IS NOT NULL GROUP BY 1 ORDER BY 2"
        )
        today = context.suite.now.astimezone(context.suite.zone).date()
        over = expired({text: Place(self._path, row) for text, row in days}, today)
        self._table = self._engine.store(
            f"SELECT tieout_row AS number, {SALT} AS salt, {DIGEST} AS digest, reason, until,"
            f" coalesce(list_contains([{', '.join(map(DUCKDB.text, over))}]::VARCHAR[], until), false) AS is_expired"
            f" FROM {rows}"
        )
        self._hint = None
        if checks and own not in checks and not spec.is_for_many:
            self._hint = f"{self._path} has no entry whose `check` is `{own}`; its first is for `{checks[0]}`"

    def _refuse_edited(self, rows: str) -> None:
        """An entry that says one thing must not accept another, as it would after a sort of some columns only."""
        edited = f"SELECT tieout_row FROM {rows} WHERE {SEAL} IS DISTINCT FROM {seal(DIGEST)} ORDER BY 1 LIMIT 1"
        for (row,) in self._engine.execute(edited):
            raise DataError(
                "this entry is not as --write-accept wrote it; change only its `check`, `reason` and `until`",
                Place(self._path, row),
            )

    def apply(self, found: Differences) -> Acceptance:
        """`found` is in the session's own DuckDB."""
        salted = (
            f"SELECT row_id, position, salt, {digest('salt', 'content')} AS digest"
            f" FROM ({listed(found)}), (SELECT DISTINCT salt FROM {self._table})"
        )
        states = self._engine.store(
            "SELECT number, reason, until, row_id, position,"
            " CASE WHEN row_id IS NULL THEN 'unneeded' WHEN is_expired THEN 'expired' ELSE 'used' END AS state"
            f" FROM {self._table} LEFT JOIN ({salted}) USING (salt, digest)"
        )
        entries, left = self._summary(states), _without(found, states)
        notes = [self._hint] if self._hint and left.count else []
        if entries.expired:
            notes.append(self._note(entries.expired, entries.expired_rows, "has expired", "have expired"))
        if entries.unneeded:
            one, many = "is no longer needed", "are no longer needed"
            notes.append(self._note(entries.unneeded, entries.unneeded_rows, one, many))
        return Acceptance(left, entries, notes)

    def _summary(self, states: str) -> AcceptedEntries:
        counted = self._engine.execute(f"SELECT state, count(*), min(number, {_MOST_ROWS}) FROM {states} GROUP BY 1")
        counts, rows = ({row[0]: row[field] for row in counted} for field in (1, 2))
        reasons = self._engine.execute(
            f"SELECT coalesce(reason, ''), until, count(*) FROM {states} WHERE state = 'used'"
            f" GROUP BY ALL ORDER BY 3 DESC, 1, 2 LIMIT {_MOST_REASONS}"
        )
        return AcceptedEntries(
            file=self._path,
            used=counts.get("used", 0),
            expired=counts.get("expired", 0),
            unneeded=counts.get("unneeded", 0),
            expired_rows=rows.get("expired", []),
            unneeded_rows=rows.get("unneeded", []),
            reasons=[AcceptedReason(reason=reason, until=until, entries=count) for reason, until, count in reasons],
        )

    def _note(self, count: int, rows: list[int], one: str, many: str) -> str:
        if count == 1:
            return f"{self._path}: the entry in row {rows[0]} {one}"
        more = f" and {count - len(rows):,} more" if count > len(rows) else ""
        return f"{self._path}: {count:,} entries {many}, in rows {', '.join(map(str, rows))}{more}"


def _without(found: Differences, states: str) -> Differences:
    """Less the accepted rows. In the other changed rows, an accepted cell is no longer flagged."""
    covered = f"SELECT row_id, list(position) AS covered FROM {states} WHERE state = 'used' GROUP BY 1"
    changing = [column.index for column in found.columns if found.changed_cells[column.index]]
    flags = [f"d{index} AND NOT coalesce(list_contains(covered, {index}), false) AS d{index}" for index in changing]
    items = f"* REPLACE ({', '.join(flags)})" if flags else "*"
    rows = f"SELECT {items} FROM (SELECT rowid AS row_id, * FROM {found.table}) LEFT JOIN ({covered}) USING (row_id)"
    is_open = f"if(kind = 'changed', {any_of(*(f'd{index}' for index in changing))}, covered IS NULL)"
    return found.narrowed(f"SELECT * EXCLUDE (row_id, covered) FROM ({rows}) WHERE {is_open}")
