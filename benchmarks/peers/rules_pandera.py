"""The rules of rules.json as a pandera schema on Polars. Prints each rule's count of failing rows."""

import json
import sys
from collections import defaultdict
from datetime import date, datetime
from pathlib import Path

import pandera.polars as pa
import polars as pl

CHECKS = {
    "gte": pa.Check.ge,
    "lte": pa.Check.le,
    "between": lambda ends: pa.Check.in_range(*ends),
    "in": pa.Check.isin,
    "not_in": pa.Check.notin,
    "length": lambda ends: pa.Check.str_length(*ends),
    "contains": pa.Check.str_contains,
    "matches": lambda pattern: pa.Check.str_matches(f"^{pattern}$"),
}

rules = json.loads(Path("rules.json").read_text())
checks, labels = defaultdict(list), []
for column, test, value in rules:
    if test != "not_null":
        parse = {"order_day": date.fromisoformat, "created_at": datetime.fromisoformat}.get(column)
        checks[column].append(CHECKS[test](parse(value) if parse else value))
    labels.append((column, "not_nullable" if test == "not_null" else checks[column][-1].error))
schema = pa.DataFrameSchema(
    {c: pa.Column(checks=checks[c], nullable=(c, "not_nullable") not in labels) for c, _ in labels}
)
failures = {}
try:
    schema.validate(pl.read_parquet(sys.argv[1], columns=list(schema.columns)), lazy=True)
except pa.errors.SchemaErrors as errors:
    failures = {
        (column, check): n for column, check, n in errors.failure_cases.group_by("column", "check").len().rows()
    }
print([failures.get(label, 0) for label in labels])
