"""The oracle's trials, for any engine. `load(sql)` gives the URL of a database that has run the SQL."""

import json
from fractions import Fraction
from random import Random

import rules_oracle as oracle


def _run(checks, url, rules):
    datasets = {name: {"connection": "db", "table": name} for name in ("child", "parent")}
    check = {"kind": "rules", "dataset": "child", "show": ["id"], "rules": rules}
    text = f"datasets: {json.dumps(datasets)}\nchecks: {json.dumps({'c': check}, ensure_ascii=False)}"
    return checks(text, db=url)["c"]["rules"]


def row_rules_agree(checks, load, seed, rules=120):
    random = Random(seed)
    rows, parents = oracle.random_rows(random, 70), oracle.random_rows(random, 6)
    url = load(oracle.table_sql("child", rows) + oracle.table_sql("parent", parents))
    rules = [oracle.random_row_rule(random) for _ in range(rules)]
    for rule, result in zip(rules, _run(checks, url, rules), strict=True):
        expected = oracle.buckets(rule, rows, parents)
        counts = oracle.counts(expected)
        assert {name: result.get(name) for name in counts} == counts, (rule, result["message"])
        failures = len(expected) - counts["match"]
        assert result["status"] == ("fail" if failures else "pass"), rule
        assert len(result["samples"]) == min(counts["not_match"] + counts["type_mismatch"] or failures, 5), rule
        for sample in result["samples"]:
            assert sample["bucket"] == expected[int(sample["row"]["id"])] != "match", rule


def metrics_agree(checks, load, seed):
    rows = oracle.random_rows(Random(seed), 60)
    url = load(oracle.table_sql("child", rows) + oracle.table_sql("parent", rows))
    subjects = [(m, c) for m in ("sum", "avg", "median", "min", "max", "distinct") for c in ("whole", "amount")]
    subjects += [(m, c) for m in ("min", "max", "distinct") for c in ("born", "seen", "ratio")]
    subjects += [("distinct", "word"), ("median", "ratio")]
    rules = [
        {"metric": metric, "column": column, "same_as": {"dataset": "parent", **where}, **where}
        for metric, column in subjects
        for where in ({}, {"where": "id < 25 or id > 50"})
    ]
    by_word = [{"metric": m, "column": "amount", "by": ["word"], "gt": 5} for m in ("sum", "median")]
    results = _run(checks, url, rules + by_word)
    for rule, result in zip(rules, results, strict=False):
        expected = oracle.metric(rule["metric"], [row[rule["column"]] for row in oracle.seen(rule, rows)])
        assert result["status"] == "pass", (rule, result["message"])
        if rule["column"] in ("born", "seen") and rule["metric"] != "distinct":
            assert result["value"] == str(expected), rule
        else:
            assert abs(Fraction(result["value"]) - Fraction(str(expected))) < Fraction(1, 10**12), rule
    words = {row["word"] for row in rows}
    for rule, result in zip(by_word, results[-2:], strict=True):
        values = [oracle.metric(rule["metric"], [r["amount"] for r in rows if r["word"] == word]) for word in words]
        short = sum(value is None or value <= 5 for value in values)
        assert result["message"].startswith(f"{short} of {len(words)} segments" if short else "holds"), rule
