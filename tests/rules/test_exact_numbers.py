"""Metrics and comparisons at any size of number, against Python's fractions."""

import operator
import random
import statistics
from fractions import Fraction

import pytest

SERVERS = ["duckdb", "postgresql", "mariadb"]
METRICS = {"sum": sum, "min": min, "max": max, "median": statistics.median}
MOST = "1.7976931348623157e308"


def table(type, texts):
    rows = ", ".join(f"({number % 2}, '{text}')" for number, text in enumerate(texts))
    return f"create table t (odd integer, v {type}); insert into t values {rows}, (0, null);"


def measured(judge, engine, sql, metrics=METRICS):
    found = judge(engine, sql, *(f"metric: {metric}, column: v, gt: 0" for metric in metrics))
    assert all(rule.get("value") for rule in found), [rule["message"] for rule in found]
    return {metric: Fraction(rule["value"]) for metric, rule in zip(metrics, found, strict=True)}


@pytest.mark.parametrize(
    ("engine", "type", "texts"),
    [
        *((engine, "decimal(38,0)", ["9" * 38, "9" * 38, "-5", "-" + "1" * 29]) for engine in SERVERS),
        *((engine, "decimal(38,30)", ["9" * 8 + "." + "9" * 30] * 2 + ["-0.001", "0"]) for engine in SERVERS),
        *((engine, "bigint", [str(2**63 - 1)] * 3) for engine in SERVERS),
        ("duckdb", "hugeint", [str(2**127 - 1), str(2**127 - 1), str(2**127 - 2), str(-(2**127))]),
        ("duckdb", "uhugeint", [str(2**128 - 1), str(2**128 - 2), "1"]),
        ("mariadb", "decimal(65,2)", ["9" * 63 + ".99", "9" * 63 + ".98", "-0.5"]),
        *(
            (engine, "varchar(99)", texts)
            for engine in SERVERS
            for texts in (
                ["1" * 70, "1" * 69 + "2", "-" + "1" * 70, "-" + "1" * 69 + "2", " +.5", "1" * 69 + "0"],
                ["9" * 37, "9" * 37, "12e-1"],
                [MOST, MOST, "5e-324", "-1200E-2"],
            )
        ),
    ],
)
def test_wide_numbers_neither_overflow_nor_round(judge, engine, type, texts):
    numbers = [Fraction(text) for text in texts]
    assert measured(judge, engine, table(type, texts)) == {name: of(numbers) for name, of in METRICS.items()}


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.parametrize(
    ("texts", "total"),
    [
        (["0.1", "0.2", "-0.3"], "0"),
        (["1234567890123.45", "0.01"], "1234567890123.46"),
        (["1e20", "1", "-1e20"], "1"),
        ([repr(100 / 3)] * 3, "100"),
        (["5e-324", "5e-324", "0"], "1e-323"),
        ([MOST, MOST], "3.5953862697246314e308"),
    ],
)
def test_floats_are_summed_as_they_print(judge, engine, texts, total):
    assert measured(judge, engine, table("double precision", texts), ["sum"]) == {"sum": Fraction(total)}


@pytest.mark.parametrize("engine", SERVERS)
def test_a_sum_of_floats_does_not_depend_on_their_order(judge, engine):
    rng = random.Random(1)
    floats = [rng.random() * 10 ** rng.randint(-12, 18) for _ in range(300)]
    floats += [round(rng.random() * 10 ** rng.randint(0, 12), rng.randint(0, 7)) for _ in range(300)]
    floats += [*(-number for number in floats), 0.01]
    rng.shuffle(floats)
    assert measured(judge, engine, table("double precision", map(repr, floats)), ["sum"]) == {"sum": Fraction("0.01")}


@pytest.mark.parametrize("engine", SERVERS)
def test_each_segment_has_its_own_wide_sum(judge, engine):
    sql = table("decimal(38,0)", ["9" * 38, "9" * 37 + "7", "9" * 37 + "5", "9" * 37 + "7"])
    (rule,) = judge(engine, sql, f"metric: avg, column: v, by: odd, eq: {'9' * 37}7")
    assert rule["message"] == "holds in 2 segments"


def test_junk_among_wide_numbers_is_counted(judge):
    (rule,) = judge("duckdb", table("varchar(99)", ["9" * 37, "n/a"]), "metric: sum, column: v, gt: 0")
    assert rule["message"] == "no value: 1 value cannot be read as decimal, such as `n/a`"


def test_numbers_in_text_are_compared_to_their_last_digit(judge, engine):
    texts = ["10", "9." + "9" * 70, "10." + "0" * 70 + "1", "0100.0e-1", "1e-323", "9e-324", "1" * 70, "1" * 69 + "2"]
    texts += [f"-{text}" for text in texts]
    trials = [(key, limit) for key in ("eq", "gt", "lt") for limit in ("10", "-10", "1e-323", texts[1], texts[-1])]
    found = judge(engine, table("varchar(99)", texts), *(f"column: v, type: decimal, {k}: {v}" for k, v in trials))
    assert [rule["match"] for rule in found] == [
        sum(getattr(operator, key)(Fraction(text), Fraction(limit)) for text in texts) for key, limit in trials
    ]
