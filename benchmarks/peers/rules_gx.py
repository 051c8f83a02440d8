"""The rules of rules.json as a Great Expectations suite. Prints each rule's count of failing rows."""

import json
import sys
from datetime import date, datetime
from pathlib import Path

import great_expectations as gx
from great_expectations import expectations as ex

data = sys.argv[1]
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
if "://" in data:
    source = context.data_sources.add_postgres("db", connection_string=data.replace("://", "+psycopg2://"))
    batch = source.add_table_asset("source", table_name="source").add_batch_definition_whole_table("all").get_batch()
else:
    import pandas as pd

    frame = pd.read_parquet(data, dtype_backend="pyarrow").astype({"amount": "float64"})
    asset = context.data_sources.add_pandas("files").add_dataframe_asset("source")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})


def expectation(number, column, test, value):
    if column in ("order_day", "created_at") and test != "not_null":
        value = (date if column == "order_day" else datetime).fromisoformat(value)
    kind, keys = {
        "not_null": lambda: (ex.ExpectColumnValuesToNotBeNull, {}),
        "gte": lambda: (ex.ExpectColumnValuesToBeBetween, {"min_value": value}),
        "lte": lambda: (ex.ExpectColumnValuesToBeBetween, {"max_value": value}),
        "between": lambda: (ex.ExpectColumnValuesToBeBetween, {"min_value": value[0], "max_value": value[1]}),
        "in": lambda: (ex.ExpectColumnValuesToBeInSet, {"value_set": value}),
        "not_in": lambda: (ex.ExpectColumnValuesToNotBeInSet, {"value_set": value}),
        "length": lambda: (ex.ExpectColumnValueLengthsToBeBetween, {"min_value": value[0], "max_value": value[1]}),
        "contains": lambda: (ex.ExpectColumnValuesToMatchRegex, {"regex": value}),
        "matches": lambda: (ex.ExpectColumnValuesToMatchRegex, {"regex": f"^{value}$"}),
    }[test]()
    return kind(column=column, meta={"number": number}, **keys)


rules = json.loads(Path("rules.json").read_text())
suite = gx.ExpectationSuite("orders", [expectation(number, *rule) for number, rule in enumerate(rules)])
results = batch.validate(suite, result_format="BASIC").results
print([int(r.result["unexpected_count"]) for r in sorted(results, key=lambda r: r.expectation_config.meta["number"])])
