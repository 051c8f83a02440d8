"""Every key of a rule takes effect, or is refused."""

import json
import sqlite3
from contextlib import closing

import pytest

import tieout
from tieout.suite.rule_keys import KEYS, RuleKeys
from tieout.suite.rules import COMPARISONS


@pytest.fixture
def run(tmp_path, suite):
    (tmp_path / "t.csv").write_text("id,land\n1,NL\n2,NL\n3,BE\n")
    (tmp_path / "trailer.csv").write_text("land,n\nNL,2\nBE,1\n")

    def run(rule, *, mask=(), samples=True, **keys):
        datasets = {
            "t": {"file": str(tmp_path / "t.csv")},
            "trailer": {"file": str(tmp_path / "trailer.csv"), "mask": list(mask)},
        }
        check = {"kind": "rules", "dataset": "t", "rules": [rule], **keys}
        return tieout.run(suite(json.dumps({"datasets": datasets, "checks": {"c": check}})), samples=samples)

    return run


def test_every_test_has_its_record():
    assert list(KEYS) == list(RuleKeys.model_fields)


@pytest.mark.parametrize("key", sorted(COMPARISONS))
def test_every_comparison_can_fail_a_metric(run, key):
    """A metric is judged in Python, by `RuleSpec.bounds`, `allowed` and `forbidden`, which must know the key."""
    fails_three = {"eq": 2, "gte": 4, "lte": 2, "between": [1, 2], "in_": [2], "not_in": [3]}.get(key, 3)
    assert run({"metric": "row_count", key.rstrip("_"): fails_three}).status == "fail"


def same_as(**keys):
    return {"metric": "row_count", "same_as": {"dataset": "trailer", **keys}}


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        (same_as(column="n"), "`metric: sum`"),
        ({**same_as(column="n"), "metric": "sql", "sql": "count(*)"}, "`metric: sum`"),
        (same_as(metric="sum"), "needs a `column`"),
        (same_as(metric="sql"), "no SQL of its own"),
        ({"metric": "row_count", "same_as": "t"}, "could not fail"),
        ({"column": "id", "references": "t"}, "could not fail"),
        ({"metric": "row_count", "baseline": "7d", "tolerance": "2h"}, "an amount or a share"),
        ({"metric": "row_count", "gt": 0, "tolerance": 1}, "goes with"),
        ({"metric": "row_count", "gt": 0, "column": "id"}, "takes no `column`"),
        *(
            ({"metric": "row_count", "gt": 0, key: value}, f"`{key}` does not go with a metric")
            for key, value in {"rate": 50, "warn_rate": 50, "max_failures": 1, "optional": True}.items()
        ),
        ({"column": "id", "not_null": True, "ignore_case": True}, "needs a test of text"),
        ({"sql": "land = 'nl'", "ignore_case": True}, "needs a test of text"),
        ({"column": "id", "type": "integer", "gt": 0, "ignore_case": True}, "needs a test of text"),
        ({"columns": ["id", "land"], "unique": True, "optional": True}, "with `where`"),
        ({"column": "id", "gt": 0, "max_failures": 0, "warn_rate": 99}, "never warn"),
        *(({"column": "id", key: None}, f"`{key}`") for key in ("in", "between", "sql", "length")),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(run, rule, says):
    result = run(rule)
    assert result.status == "error"
    assert says in json.dumps(result.to_dict())


@pytest.mark.parametrize("key", [{"optional": True}, {"show": ["id"]}])
def test_keys_for_row_rules_need_a_row_rule(run, key):
    assert "is for row rules" in json.dumps(run({"metric": "row_count", "gt": 0}, **key).to_dict())


@pytest.mark.parametrize(
    ("rule", "status", "expected"),
    [
        (same_as(metric="sum", column="n"), "pass", "3"),
        (same_as(metric="max", column="n"), "fail", "2"),
        ({**same_as(metric="max", column="n"), "by": "land"}, "pass", None),
        ({**same_as(metric="row_count"), "metric": "distinct", "column": "land"}, "pass", "2"),
        ({**same_as(metric="sum", column="n"), "metric": "sql", "sql": "count(id)"}, "pass", "3"),
        ({"metric": "row_count", "same_as": {"dataset": "t", "metric": "distinct", "column": "id"}}, "pass", "3"),
    ],
)
def test_same_as_may_take_another_metric(run, rule, status, expected):
    (found,) = run(rule).to_dict()["checks"][0]["rules"]
    assert (found["status"], found["expected"]) == (status, expected)


@pytest.mark.parametrize("hidden", [{"mask": ["n"]}, {"samples": False}])
def test_the_other_metric_is_hidden_as_ones_own_is(run, hidden):
    (found,) = run(same_as(metric="max", column="n"), **hidden).to_dict()["checks"][0]["rules"]
    assert (found["expected"], found["message"]) == ("***", "is ***, and *** in trailer: off by ***")


def test_a_baseline_by_a_masked_column_is_refused_and_leaves_nothing_in_history(tmp_path, suite):
    (tmp_path / "t.csv").write_text("id,land\n1,NL\n")
    text = """
        datasets: {t: {file: t.csv, mask: [land]}}
        checks: {c: {kind: rules, dataset: t, rules: [{metric: row_count, by: [id, LAND], baseline: auto}]}}
    """
    result = tieout.run(suite(text))
    assert result.status == "error"
    assert "a baseline by `land`" in result.run.message
    with closing(sqlite3.connect(tmp_path / ".tieout/history.db")) as history:
        ((metrics,),) = history.execute("select metrics from tieout_days where name = 'c'")
    assert "#" not in metrics
