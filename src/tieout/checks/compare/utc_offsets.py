"""Moves zoneless times to UTC on a server, by the offsets that DuckDB would use.

A server's own zone tables may be missing or of another year, and it may pick the other one of a repeated hour.
"""

from collections.abc import Sequence
from datetime import datetime

from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.macros import install_macros
from tieout.sql.dialect import Dialect

Period = tuple[datetime, datetime, int]  # its first and last time on the clock, and the seconds to add

_PERIODS = """
WITH days AS (
  SELECT wall, {shift} AS shift FROM range(TIMESTAMP '1900-01-01', TIMESTAMP '2045-01-01', INTERVAL 1 DAY) t(wall)
), changing AS (
  FROM days QUALIFY shift <> lead(shift) OVER (ORDER BY wall)
), points AS (
  FROM days UNION ALL SELECT wall, {shift}
  FROM (SELECT wall + to_minutes(15 * n) AS wall FROM changing, range(1, 96) t(n))
), steps AS (
  SELECT *, (shift IS DISTINCT FROM lag(shift) OVER (ORDER BY wall))::INTEGER AS step FROM points
)
SELECT min(wall), max(wall), min(shift) FROM (SELECT *, sum(step) OVER (ORDER BY wall) AS period FROM steps)
GROUP BY period ORDER BY period
"""
_periods: dict[str, Sequence[Period]] = {}  # by zone


def to_utc(dialect: Dialect, wall: str, zone: str, engine: DuckDB) -> str:
    """NULL before 1900, after 2044, and in the quarter of an hour in which the offset changes."""
    if zone not in _periods:
        install_macros(engine)
        shift = f"date_diff('second', wall, tieout_utc(wall, {DUCKDB.text(zone)}))"
        _periods[zone] = engine.execute(_PERIODS.format(shift=shift))

    def search(periods: Sequence[Period]) -> str:
        half = len(periods) // 2
        first, last, seconds = periods[half]
        earlier, later = (search(part) if part else "NULL" for part in (periods[:half], periods[half + 1 :]))
        return (
            f"CASE WHEN {wall} < {dialect.timestamp(first)} THEN {earlier}"
            f" WHEN {wall} > {dialect.timestamp(last)} THEN {later} ELSE {seconds} END"
        )

    return dialect.plus_seconds(wall, search(_periods[zone]))
