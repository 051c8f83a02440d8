"""The rules of rules.json as a pointblank validation. Prints each rule's count of failing rows."""

import json
import sys
from datetime import date, datetime
from pathlib import Path

import pointblank as pb
import polars as pl

data = sys.argv[1]
# Its range checks cannot take a decimal column of Polars.
plan = pb.Validate(
    pb.connect_to_table(f"{data}::source") if "://" in data else pl.read_parquet(data).cast({"amount": float})
)
for column, test, value in json.loads(Path("rules.json").read_text()):
    if column in ("order_day", "created_at") and test != "not_null":
        value = (date if column == "order_day" else datetime).fromisoformat(value)
    match test:
        case "not_null":
            plan = plan.col_vals_not_null(column)
        case "gte":
            plan = plan.col_vals_ge(column, value)
        case "lte":
            plan = plan.col_vals_le(column, value)
        case "between":
            plan = plan.col_vals_between(column, *value)
        case "in":
            plan = plan.col_vals_in_set(column, value)
        case "not_in":
            plan = plan.col_vals_not_in_set(column, value)
        case "length":
            plan = plan.col_vals_regex(column, f"^.{{{value[0]},{value[1]}}}$")
        case _:
            plan = plan.col_vals_regex(column, value if test == "contains" else f"^{value}$")
print(list(plan.interrogate(collect_extracts=False, collect_tbl_checked=False).n_failed().values()))
