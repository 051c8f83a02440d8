"""The trials that every other engine is held to."""

from functools import partial
from pathlib import Path
from random import Random
from runpy import run_path

from rules_trials import metrics_agree, row_rules_agree

TESTS = Path(__file__).parent.parent
PROFILE = run_path(str(TESTS / "profile/test_against_an_oracle.py"))
COMPARE = run_path(str(TESTS / "compare/test_oracle.py"))


def test_row_rules(checks, load):
    row_rules_agree(checks, partial(load, "spark"), seed=0)


def test_metrics(checks, load):
    metrics_agree(checks, partial(load, "spark"), seed=0)


def test_a_profile_whose_tallies_stay_on_the_cluster(load, monkeypatch):
    PROFILE["test_every_figure_is_exact"]("spark", load, 1, monkeypatch)


def test_a_compare_on_the_cluster(load, checks):
    COMPARE["test_one_database"]("spark", 0, load, checks)


def test_a_compare_with_another_database(load, checks):
    sides = COMPARE["damaged_copy"](Random(1))
    first, second = (load(name, COMPARE["table_sql"]("t", sides[n], n)) for n, name in enumerate(("spark", "duckdb")))
    datasets = "datasets: {a: {connection: first, table: t}, b: {connection: second, table: t}}"
    COMPARE["assert_as_oracle"](checks(datasets + COMPARE["CHECKS"], first=first, second=second), *sides)
