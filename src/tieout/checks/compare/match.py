"""The close look: every row that is left becomes matched, changed, missing or extra, by its values alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.checks.compare.checksum import Sifted, changed_meanwhile
from tieout.checks.compare.columns import Form
from tieout.checks.compare.tolerance import differs, unequal
from tieout.core.units import Tolerance
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.expressions import any_of


@dataclass(frozen=True)
class Differences:
    engine: DuckDB
    # A row has its `kind`, whether its key is `repeated`, both sides' columns and forms, and a flag for each
    # form that differs: d1, d2, ...
    table: str
    forms: Sequence[Form]
    matched: int
    within_tolerance: int  # of those, the rows of the kind `close`
    changed: int
    missing: int
    extra: int
    duplicate_keys: int
    changed_cells: list[int]  # for each form

    @property
    def keys(self) -> list[Form]:
        return [form for form in self.forms if form.pair.is_key]

    def rows(self, kind: str) -> str:
        return f"(FROM {self.table} WHERE kind = '{kind}')"


def match(engine: DuckDB, sifted: Sifted, forms: Sequence[Form], tolerance: Sequence[Tolerance]) -> Differences:
    keys = [form for form in forms if form.pair.is_key]
    sides = [_with_forms(rows.sql, forms, side) for side, rows in enumerate(sifted.rest)]
    duplicates = 0
    if not keys:
        parts = _surplus(engine, sides, forms, repeated=False)
    else:
        repeats = _repeated_keys(engine, sifted, keys)
        duplicates = engine.execute(f"SELECT count(*) FROM {repeats}")[0][0]
        single, multiple = (
            [f"(FROM {rows} {how} JOIN {repeats} ON {_meets(keys, side)})" for side, rows in enumerate(sides)]
            for how in ("ANTI", "SEMI")
        )
        parts = [_joined(single if duplicates else sides, forms, tolerance)]
        parts += _surplus(engine, multiple, forms, repeated=True) if duplicates else []
    table = engine.store(" UNION ALL BY NAME ".join(f"({part})" for part in parts))
    kinds = [DUCKDB.count_where(f"kind = '{kind}'") for kind in ("close", "changed", "missing", "extra")]
    cells = [
        DUCKDB.count_where(f"kind = 'changed' AND d{form.index}") if keys and not form.pair.is_key else "0"
        for form in forms
    ]
    (counts,) = engine.execute(f"SELECT {', '.join(kinds + cells)} FROM {table}")
    close, changed, missing, extra, *changed_cells = counts
    source_rows, target_rows = sifted.totals
    if source_rows - missing != target_rows - extra or source_rows < close + changed + missing:
        raise changed_meanwhile()
    matched = source_rows - changed - missing
    return Differences(engine, table, forms, matched, close, changed, missing, extra, duplicates, changed_cells)


def _with_forms(rows: str, forms: Sequence[Form], side: int) -> str:
    added = "".join(
        f", {form.sql[side]} AS {form.column(side)}" for form in forms if form.sql[side] != form.column(side)
    )
    return f"(SELECT *{added} FROM {rows})"


def _meets(forms: Sequence[Form], side: int) -> str:
    return " AND ".join(f"{form.column(side)} IS NOT DISTINCT FROM k{form.index}" for form in forms)


def _repeated_keys(engine: DuckDB, sifted: Sifted, keys: Sequence[Form]) -> str:
    selects = [
        f"SELECT {', '.join(f'{key.sql[side]} AS k{key.index}' for key in keys)} FROM {rows}"
        " GROUP BY ALL HAVING sum(copies) > 1"
        for side, rows in enumerate(sifted.keys)
    ]
    return engine.store(" UNION ".join(selects))


def _joined(sides: Sequence[str], forms: Sequence[Form], tolerance: Sequence[Tolerance]) -> str:
    """For keys that occur at most once on each side."""
    same_key = " AND ".join(f"{f.column(0)} IS NOT DISTINCT FROM {f.column(1)}" for f in forms if f.pair.is_key)
    flags = {f"d{form.index}": differs(form, tolerance) for form in forms if not form.pair.is_key}
    is_unpaired = "in_source IS NULL OR in_target IS NULL"
    rows = (
        f"SELECT *{''.join(f', {sql} AS {name}' for name, sql in flags.items())}"
        f" FROM (SELECT true AS in_source, * FROM {sides[0]})"
        f" FULL JOIN (SELECT true AS in_target, * FROM {sides[1]}) ON {same_key}"
        f" WHERE {any_of(is_unpaired, *(unequal(form) for form in forms if not form.pair.is_key))}"
    )
    kind = (
        "CASE WHEN in_target IS NULL THEN 'missing' WHEN in_source IS NULL THEN 'extra'"
        f" WHEN {any_of(*flags)} THEN 'changed' ELSE 'close' END"
    )
    return f"SELECT {kind} AS kind, false AS repeated, * EXCLUDE (in_source, in_target) FROM ({rows})"


def _surplus(engine: DuckDB, sides: Sequence[str], forms: Sequence[Form], *, repeated: bool) -> list[str]:
    """Identical rows pair off. The copies that are left over are missing or extra."""
    names = ", ".join(f"k{form.index}" for form in forms)
    signed = " UNION ALL ".join(
        f"SELECT {', '.join(f'{form.column(side)} AS k{form.index}' for form in forms)}, {sign} AS sign FROM {rows}"
        for side, (sign, rows) in enumerate(zip((1, -1), sides, strict=True))
    )
    balance = engine.store(f"SELECT {names}, sum(sign) AS surplus FROM ({signed}) GROUP BY ALL HAVING surplus <> 0")
    return [
        f"SELECT '{kind}' AS kind, {repeated} AS repeated, r.* FROM {rows} r"
        f" JOIN (SELECT rowid AS id, * FROM {balance} WHERE surplus {test} 0) ON {_meets(forms, side)}"
        " QUALIFY row_number() OVER (PARTITION BY id) <= abs(surplus)"
        for side, (kind, test, rows) in enumerate(zip(("missing", "extra"), "><", sides, strict=True))
    ]
