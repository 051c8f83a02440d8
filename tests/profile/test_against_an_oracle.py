"""Random tables on every engine, beside the same figures worked out in plain Python."""

import random
import re
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import duckdb
import pytest

import tieout
from tieout.checks.profile import counting, tally

ROWS = 150
WORDS = ["a", "A", "a ", " a", "b", "é", "É", "ß", "臺北", "😀", "AB-12", "ab-07", "Z", "_", "%", "it's", "0", " "]
WORDS += ["b\u00a0", "\u3000b", "Z\t"]


def columns(rng):
    """Each column's SQL type, its maker, and how Python reads a value as something with an order."""
    span, start = 10 ** rng.randint(1, 8), datetime(2020, 1, 1)
    size = rng.randint(0, 6)
    return {
        "few": ("integer", lambda: rng.randint(-3, 9), Fraction),
        "big": ("bigint", lambda: rng.randint(-(2**62), 2**63 - 1), Fraction),
        "skewed": ("bigint", lambda: rng.randint(-40, 60) if rng.random() < 0.97 else 10**12, Fraction),
        "amount": ("decimal(14,2)", lambda: Decimal(rng.randint(-span, span)).scaleb(-2), Fraction),
        "ratio": ("double precision", lambda: Decimal(rng.randint(-99, 99)).scaleb(-size), Fraction),
        "day": ("date", lambda: date(2020, 1, 1) + timedelta(rng.randint(0, 9 * 3**size)), datetime.fromisoformat),
        "seen": ("$timestamp", lambda: start + timedelta(seconds=rng.randint(0, 9 * span)), datetime.fromisoformat),
        "word": ("varchar(20)", lambda: rng.choice([*WORDS, ""]), str),
        "phrase": ("varchar(20)", lambda: "".join(rng.choices(WORDS, k=2)), str),
        "figure": ("varchar(20)", lambda: f"{rng.randint(-span, span) / 100:0{size}.2f}", Fraction),
        "stamp": ("varchar(30)", lambda: str(start + timedelta(hours=rng.randint(0, 9999))), datetime.fromisoformat),
    }


def literal(value):
    if value is None:
        return "null"
    return "'" + str(value).replace("'", "''") + "'" if isinstance(value, str | date) else f"{Decimal(value):f}"


def shape(text):
    return "".join(
        "x" if not " " <= c <= "~" else "A" if c.isupper() else "a" if c.islower() else "9" if c.isdigit() else c
        for c in text
    )


def most_frequent(values, limit):
    return sorted(Counter(values).items(), key=lambda item: (-item[1], item[0]))[:limit]


def check_column(found, values, is_text, read):
    filled = [str(value) for value in values if value not in (None, "")]
    ordered = [read(value) for value in filled]
    distinct = len(set(filled))
    counts = [values.count(None), values.count(""), len(filled), distinct, distinct == len(filled)]
    assert [found[key] for key in ("null", "empty", "filled", "distinct", "unique")] == counts
    assert (read(found["min"]), read(found["max"])) == (min(ordered), max(ordered))
    listed = str if is_text else read
    expected = most_frequent(map(listed, filled), 50 if distinct <= 50 else 10)
    assert [(listed(item["value"]), item["count"]) for item in found["values"]] == expected
    if read is Fraction:
        assert float(found["avg"]) == pytest.approx(float(sum(ordered) / len(ordered)), rel=1e-11, abs=1e-13)
    if is_text:
        lengths = [len(value) for value in filled]
        assert found["lengths"] == {
            "min": min(lengths),
            "max": max(lengths),
            "avg": round(sum(lengths) / len(filled), 2),
        }
        assert [(item["value"], item["count"]) for item in found["shapes"]] == most_frequent(map(shape, filled), 5)
    if read is str:
        check_remarks({remark["kind"]: remark["rows"] for remark in found["remarks"]}, filled)
    else:
        check_histogram(found["histogram"], ordered, read)


def check_remarks(rows, filled):
    rarest_first = reversed(Counter(filled).most_common())
    commonest = {re.sub(r"\s", " ", value).strip().lower(): count for value, count in rarest_first}
    assert rows.get("variants", 0) == len(filled) - sum(commonest.values())
    assert rows.get("padded", 0) == sum(value != value.strip() for value in filled)


def check_histogram(bins, values, read):
    assert 0 < len(bins) <= 26
    for bin in sorted(bins, key=lambda bin: not bin["apart"]):
        low, high = read(bin["low"]), read(bin["high"])
        inside = [value for value in values if low <= value < high or (bin["apart"] and value == high)]
        assert bin["count"] == len(inside)
        values = [value for value in values if value not in inside]
    assert not values


@pytest.mark.parametrize("seed", range(4))
def test_every_figure_is_exact(engine, load, seed, monkeypatch):
    if seed % 2:  # as with a large table, whose tallies stay on the server
        monkeypatch.setattr(tally, "FETCHED_VALUES", 1)
    rng = random.Random(seed)
    table = columns(rng)
    data = {name: [None if rng.random() < 0.1 else make() for _ in range(ROWS)] for name, (_, make, _) in table.items()}
    declared = ", ".join(f"{name} {type}" for name, (type, _, _) in table.items())
    rows = ", ".join(f"({', '.join(map(literal, row))})" for row in zip(*data.values(), strict=True))
    url = load(engine, f"create table t ({declared}); insert into t values {rows};")

    (check,) = tieout.profile(f"{url}#t").to_dict()["checks"]

    assert check["status"] == "pass", check["message"]
    assert check["rows"] == ROWS
    for name, (type, _, read) in table.items():
        check_column(check["columns"][name], data[name], type.startswith("varchar"), read)


def test_counting_by_sorting_or_in_an_array_gives_what_hashing_does(tmp_path, monkeypatch):
    path = tmp_path / "t.parquet"
    duckdb.execute(f"""
        COPY (
            SELECT k AS whole, CASE WHEN i % 50 > 0 THEN TIMESTAMP '2020-01-01' + to_seconds(k) END AS seen,
                CASE i % 1000 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN 0 ELSE k::DOUBLE END AS ratio
            FROM (SELECT i, i * 7919 % 140000 AS k FROM range(150000) r(i))
        ) TO '{path}' (ROW_GROUP_SIZE 20000)
    """)
    hashed = tieout.profile(path).to_dict()["checks"][0]["columns"]
    monkeypatch.setattr(counting, "MANY_ROWS", 1)
    assert tieout.profile(path).to_dict()["checks"][0]["columns"] == hashed
    assert (hashed["whole"]["distinct"], hashed["seen"]["null"], hashed["seen"]["distinct"]) == (140_000, 3000, 137_200)
