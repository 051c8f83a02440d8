"""Random rules and metrics on every engine, against the oracle."""

from fractions import Fraction
from random import Random

import pytest
from conformance import rules_oracle as oracle
from conformance.harnesses import TYPED, seeded


def store(trial, engine, **tables):
    """Store the columns that the engine can hold, and return their names."""
    held = [name for name, (type, values) in oracle.COLUMNS.items() if engine.holds(type, values)]
    trial.store(engine, **{name: oracle.table(rows, held) for name, rows in tables.items()})
    return held


def judge(trial, rules, **keys):
    return trial.run({"c": {"kind": "rules", "dataset": "child", "rules": rules, **keys}})["c"]["rules"]


@pytest.mark.parametrize(("engine", "seed"), seeded(TYPED, 3))
def test_row_rules_agree_with_plain_python(trial, engine, seed):
    random = Random(seed)
    rows, parents = oracle.random_rows(random, 70), oracle.random_rows(random, 6)
    held = store(trial, engine, child=rows, parent=parents)
    rules = [rule for _ in range(120) if (rule := oracle.random_row_rule(random))["column"] in held]
    for rule, result in zip(rules, judge(trial, rules, show=["id"]), strict=True):
        expected = oracle.buckets(rule, rows, parents)
        counts = oracle.counts(expected)
        assert {name: result.get(name) for name in counts} == counts, (rule, result["message"])
        failures = len(expected) - counts["match"]
        assert result["status"] == ("fail" if failures else "pass"), rule
        assert len(result["samples"]) == min(counts["not_match"] + counts["type_mismatch"] or failures, 5), rule
        for sample in result["samples"]:
            assert sample["bucket"] == expected[int(sample["row"]["id"])] != "match", rule


@pytest.mark.parametrize(("engine", "seed"), seeded(TYPED, 2))
def test_metrics_agree_with_plain_python(trial, engine, seed):
    rows = oracle.random_rows(Random(seed), 60)
    held = store(trial, engine, child=rows, parent=rows)
    subjects = [(m, c) for m in ("sum", "avg", "median", "min", "max", "distinct") for c in ("whole", "amount")]
    subjects += [(m, c) for m in ("min", "max", "distinct") for c in ("born", "seen", "ratio")]
    subjects += [("distinct", "word"), ("median", "ratio")]
    rules = [
        {"metric": metric, "column": column, "same_as": {"dataset": "parent", **where}, **where}
        for metric, column in subjects
        if column in held
        for where in ({}, {"where": "id < 25 or id > 50"})
    ]
    by_word = [{"metric": m, "column": "amount", "by": ["word"], "gt": 5} for m in ("sum", "median")]
    results = judge(trial, rules + by_word)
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
