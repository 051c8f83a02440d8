"""`tieout demo`: a small shop's night, with faults planted in it."""

import csv
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb

from tieout.core.errors import TieoutError

ZONE = ZoneInfo("Europe/Amsterdam")
NIGHTS = 35
_WRITTEN = ("tieout.yml", "erp.db", "warehouse.duckdb", "runs.csv", "report.html")


def write_demo(folder: Path, now: datetime) -> Path:
    """Write the data as it stood at the latest 07:00, and return the suite's path."""
    suite = (files(__package__) / "tieout.yml").read_bytes()
    path = folder / "tieout.yml"
    is_ours = path.exists() and path.read_bytes() == suite
    for file in (folder / name for name in _WRITTEN):
        if file.exists() and not is_ours:
            raise TieoutError(f"{file} exists, and is not from an unchanged demo; name another folder")
        file.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(suite)
    today = (now.astimezone(ZONE) - timedelta(hours=7)).date()
    _write_databases(folder, today)
    with (folder / "runs.csv").open("w", newline="", encoding="utf-8") as log:
        csv.writer(log).writerows([("job", "started_at", "ended_at", "status"), *_runs(today)])
    return path


def _write_databases(folder: Path, today: date) -> None:
    with duckdb.connect(folder / "warehouse.duckdb") as warehouse, closing(sqlite3.connect(folder / "erp.db")) as erp:
        warehouse.execute(f"SET VARIABLE today = DATE '{today}'")
        warehouse.execute((files(__package__) / "shop.sql").read_text(encoding="utf-8"))
        erp.execute(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, country TEXT, zip TEXT, amt DECIMAL(9, 2),"
            " status TEXT, email TEXT, sold_at TIMESTAMP)"
        )
        rows = warehouse.execute("SELECT COLUMNS(*)::VARCHAR FROM erp_orders").fetchall()
        erp.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        erp.commit()


def _runs(today: date) -> Iterator[tuple[str, datetime, datetime, str]]:
    """The load usually ends by 00:45. Last night, and once before, it overran the transform's start at 01:00."""
    for nights_ago in range(NIGHTS, -1, -1):
        midnight = datetime.combine(today - timedelta(nights_ago), time())
        load_ends = {0: 75, 1: 45, 12: 64}.get(nights_ago, 38 + nights_ago * 5 % 13)
        for job, start, end in (("load", 0, load_ends), ("transform", 60, 115), ("refresh", 300, 330)):
            yield job, midnight + timedelta(minutes=start), midnight + timedelta(minutes=end), "success"
