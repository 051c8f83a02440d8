"""A profile as hand-written DuckDB: one query for each column. Prints each column's distinct count as JSON.

Usage: profiling_by_hand.py FILE [--core]. With --core it leaves out histograms, lengths, shapes and signs of
rough handling, and gives just the counts, minimum, maximum, average and commonest values.
"""

import json
import sys

import duckdb

CORE = """
    SELECT sum(n) FILTER (v IS NULL), sum(n), (SELECT count(*) FROM filled),
        (SELECT [min(v), max(v)]::TEXT FROM filled),
        (SELECT list((v::TEXT, n)) FROM (FROM filled ORDER BY n DESC, v LIMIT 50))
"""
AVERAGE = ", (SELECT sum(v::DOUBLE * n) / sum(n) FROM filled)"
HISTOGRAM = """, (
    SELECT list((bin, n)) FROM (
        SELECT floor(20 * ({x} - low) / (high - low)) AS bin, sum(n) AS n
        FROM filled, (SELECT min({x}) AS low, max({x}) AS high FROM filled) GROUP BY 1))
"""
TEXT = """,
    (SELECT [min(length(v)), max(length(v)), sum(length(v) * n), sum(n) FILTER (v <> trim(v)),
        sum(n) FILTER (regexp_matches(v, '[ÂÃ][\x80-¿]|â€|\ufffd'))] FROM filled),
    (SELECT list((shape, n)) FROM (
        SELECT regexp_replace(regexp_replace(regexp_replace(v, '[a-z]', 'a', 'g'), '[A-Z]', 'A', 'g'),
            '[0-9]', '9', 'g') AS shape, sum(n) AS n
        FROM filled WHERE length(v) <= 32 GROUP BY 1 ORDER BY 2 DESC LIMIT 5)),
    (SELECT sum(n) FROM (SELECT sum(n) AS n FROM filled GROUP BY lower(trim(v)) HAVING count(*) > 1))
"""


def query(file: str, name: str, type: str, *, core: bool) -> str:
    is_text, is_time = type == "VARCHAR", type in ("DATE", "TIMESTAMP")
    more = TEXT if is_text else HISTOGRAM.format(x="epoch(v)" if is_time else "v")
    return f"""
        WITH tally AS MATERIALIZED (SELECT "{name}" AS v, count(*) AS n FROM '{file}' GROUP BY 1),
            filled AS NOT MATERIALIZED (FROM tally WHERE {"v <> ''" if is_text else "v IS NOT NULL"})
        {CORE} {"" if is_text or is_time else AVERAGE} {"" if core else more} FROM tally
    """


if __name__ == "__main__":
    file, core = sys.argv[1], "--core" in sys.argv
    duckdb.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    columns = duckdb.execute(f"DESCRIBE FROM '{file}'").fetchall()
    found = {name: duckdb.execute(query(file, name, type, core=core)).fetchall()[0] for name, type, *_ in columns}
    print(json.dumps({name: figures[2] for name, figures in found.items()}))
