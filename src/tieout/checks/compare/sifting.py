"""Sets aside the rows that are the same on both sides, so that only a few need a close look.

Rows fall into buckets by their key. A bucket whose count and checksum agree on both sides is set aside whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tieout.checks.compare.forms import Form
from tieout.core.errors import DataError
from tieout.core.types import Kind
from tieout.data.database import Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.sql.duckdb import DUCKDB

_BITS = 16
_FEW_ROWS = 50_000  # sifting these again would cost more than it saves


@dataclass(frozen=True)
class Sifted:
    totals: list[int]  # the rows of each side
    rest: list[Relation]  # of each side, at least every row that the other lacks
    keys: list[str]  # for each side, rows with the key's columns and `copies`, which show every key that repeats


def changed_meanwhile() -> DataError:
    return DataError("the data changed while it was being read, so the counts do not add up; run the check again")


def sift(engine: DuckDB, rows: Sequence[Relation], forms: Sequence[Form]) -> Sifted:
    hashed = [_hashed(engine, form, rows) for form in forms]
    keys = [each for each, form in zip(hashed, forms, strict=True) if form.pair.is_key] or hashed
    row_hashes, key_hashes = ([_hash(columns, side) for side in (0, 1)] for columns in (hashed, keys))
    rest, totals = list(rows), []
    for shift in range(0, 64, _BITS):
        buckets = [f"(({key} >> {shift}) % {2**_BITS})::USMALLINT" for key in key_hashes]
        sums = _sums(engine, rest, buckets, row_hashes)
        counts = "coalesce(sum(s), 0), coalesce(sum(t), 0), coalesce(sum(s * odd), 0), coalesce(sum(t * odd), 0)"
        ((*seen, source_left, target_left),) = engine.execute(f"SELECT {counts} FROM {sums}")
        totals, left = totals or seen, [source_left, target_left]
        if sum(left) > sum(seen) / 2:
            break
        rest = [_odd_rows(engine, *each, sums) for each in zip(rest, buckets, left, strict=True)]
        if sum(left) < _FEW_ROWS:
            break
    # What was set aside has the same keys on both sides, so one side's will do.
    keys_of = [f"(SELECT *, 1 AS copies FROM {relation.sql})" for relation in (rows[0], rest[1])]
    return Sifted(totals, rest, keys_of)


def _sums(engine: DuckDB, rows: Sequence[Relation], buckets: Sequence[str], hashes: Sequence[str]) -> str:
    # A row's hash is hashed again, or two rows that swap a value could leave the sum as it was.
    source, target = (
        f"SELECT {bucket} AS bucket, count(*) AS n, sum((hash({row}) >> 1)::BIGINT) AS checksum"
        f" FROM {relation.sql} t GROUP BY bucket"
        for relation, bucket, row in zip(rows, buckets, hashes, strict=True)
    )
    engine.log += [source, target]
    return engine.store(
        "SELECT bucket, coalesce(a.n, 0) AS s, coalesce(b.n, 0) AS t,"
        " (a.n IS DISTINCT FROM b.n OR a.checksum <> b.checksum)::INTEGER AS odd"
        f" FROM ({source}) a FULL JOIN ({target}) b USING (bucket)"
    )


def _odd_rows(engine: DuckDB, rows: Relation, bucket: str, expected: int, sums: str) -> Relation:
    if not expected:
        return replace(rows, sql=f"(FROM {rows.sql} LIMIT 0)")
    table = engine.store(f"FROM {rows.sql} t WHERE {bucket} IN (SELECT bucket FROM {sums} WHERE odd = 1)")
    if engine.execute(f"SELECT count(*) FROM {table}")[0][0] != expected:
        raise changed_meanwhile()
    return replace(rows, sql=table)


def _hash(columns: Sequence[Sequence[str]], side: int) -> str:
    return f"hash({', '.join(column[side] for column in columns)})"


def _hashed(engine: DuckDB, form: Form, rows: Sequence[Relation]) -> list[str]:
    return [hashable(sql, form.type) for sql in form.sql]


def hashable(sql: str, type: str) -> str:
    """Arguments for `hash` that tell values apart as well as 64 bits can."""
    is_wide = type in ("HUGEINT", "UHUGEINT", "UUID") or (
        type.startswith("DECIMAL") and int(type[8:].split(",")[0]) > 18
    )
    if is_wide:  # the two halves of such a number are hashed alike, so 2^64 would pass for 1
        sql, type = DUCKDB.cast(sql, "VARCHAR"), "VARCHAR"
    if type not in ("VARCHAR", "BLOB"):
        return sql
    # DuckDB takes text eight bytes at a time, and changes to the last byte of two such words cancel once in 256.
    # Moved by half a word, they do not.
    size = "octet_length" if type == "BLOB" else "strlen"
    return f"{sql}, CASE WHEN {size}({sql}) > 12 THEN hash('....'::{type} || {sql}) END"
