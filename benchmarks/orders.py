"""The table that every benchmark uses: orders of ten columns, each value a hash of the row's number.

`source.parquet` is in key order and `copy.parquet` is shuffled. `target.parquet` is shuffled too, with
1,000 rows changed, 500 missing and 500 extra.
"""

import subprocess
import sys
from pathlib import Path

from measure import CACHE


def _draw(seed: int, choices: int) -> str:
    return f"(hash(id, {seed}) % {choices})"


def _one_of(seed: int, words: str) -> str:
    return f"{words.split()}[1 + {_draw(seed, len(words.split()))}::INTEGER]"


COLUMNS = {
    "id": "id",
    "customer_id": f"(1 + {_draw(1, 900_000)})::INTEGER",
    "amount": f"((100 + {_draw(2, 99_900)}) / 100)::DECIMAL(12, 2)",
    "discount": f"{_draw(3, 3000)} / 10000",
    "status": _one_of(4, "new paid packed sent returned"),
    "country": _one_of(5, "NL TW CN US DE BR"),
    "email": f"concat('user', {_draw(6, 900_000)}, '@example.com')",
    "note": f"CASE {_draw(7, 10)} WHEN 0 THEN NULL WHEN 1 THEN '' ELSE concat('note ', {_draw(8, 5000)}) END",
    "order_day": f"DATE '2025-01-01' + {_draw(9, 700)}::INTEGER",
    "created_at": f"TIMESTAMP '2025-01-01' + to_seconds({_draw(10, 60_000_000)}::BIGINT)",
}


def orders(rows: int) -> Path:
    """The folder with the three files. A child writes them, as its memory would count in later peaks."""
    folder = CACHE / "orders" / str(rows)
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, __file__, str(rows)], cwd=folder, check=True)
        (folder / "complete").touch()
    return folder


def _write(rows: int) -> None:
    import duckdb

    def numbered(start: int, stop: int) -> str:
        values = ", ".join(f"{sql} AS {name}" for name, sql in COLUMNS.items())
        return f"SELECT {values} FROM range({start}, {stop}) numbers(id)"

    raised = f"CASE WHEN id % {rows // 1000} = 1 THEN amount + 1 ELSE amount END::DECIMAL(12, 2)"
    damaged = f"SELECT * REPLACE ({raised} AS amount) FROM 'source.parquet' WHERE id % {rows // 500} <> 2"
    files = {
        "source": numbered(0, rows),
        "copy": "FROM 'source.parquet' ORDER BY hash(id)",
        "target": f"FROM ({damaged} UNION ALL {numbered(rows, rows + 500)}) ORDER BY hash(id)",
    }
    duckdb.execute("SET memory_limit = '6GB'; SET enable_progress_bar = false")
    for name, select in files.items():
        duckdb.execute(f"COPY ({select}) TO '{name}.parquet'")


if __name__ == "__main__":
    _write(int(sys.argv[1]))
