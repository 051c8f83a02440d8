"""SQLite has no type for times, and no time zone."""

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from tieout.core.errors import QueryError

ZONE = ZoneInfo("Asia/Tokyo")
MIDNIGHT = datetime(2026, 3, 1, tzinfo=ZONE)
SPELLINGS = [
    lambda moment: moment.strftime("%Y-%m-%d %H:%M:%S"),
    lambda moment: moment.strftime("%Y-%m-%dT%H:%M:%S.000000"),
    lambda moment: moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    lambda moment: moment.astimezone(timezone(timedelta(hours=-11))).isoformat(" "),
]


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("at >= '2026-03-01 02:00:00'", lambda hours: hours >= 2),
        ("t.at <= '2026-03-01'", lambda hours: hours <= 0),
        ("'2026-03-01' = at", lambda hours: hours == 0),
        ("at between '2026-02-28' and '2026-03-02' and id >= 0", lambda hours: -24 <= hours <= 24),
        ("at > datetime('2026-03-01 00:00:00', '-1 hour')", lambda hours: hours > -1),
    ],
)
def test_times_are_compared_as_times_however_they_are_spelt(where, holds, load, dataset, streamed):
    offsets = [*range(-26, 27), *random.Random(1).sample(range(-2000, 2000), 30)]
    rows = [(hours, spell(MIDNIGHT + timedelta(hours=hours))) for hours in offsets for spell in SPELLINGS]
    values = ", ".join(f"({n}, '{text}')" for n, (_, text) in enumerate(rows))
    url = load("sqlite", f"create table t (id integer, at text); insert into t values {values}")
    found = streamed(dataset(f"{url}#t", where=where, timezone=str(ZONE)))["id"][1]
    assert found == [str(n) for n, (hours, _) in enumerate(rows) if holds(hours)]


def test_a_number_is_not_compared_with_a_time(load, dataset, streamed):
    url = load("sqlite", "create table t (at datetime); insert into t values (4102444800)")
    with pytest.raises(QueryError, match="unixepoch"):
        streamed(dataset(f"{url}#t", where="at <= '2026-03-01'"))
    assert streamed(dataset(f"{url}#t", where="datetime(at, 'unixepoch') <= '2026-03-01'"))["at"][1] == []


def test_generated_columns_are_read(load, dataset, streamed):
    url = load("sqlite", "create table t (a int, b int as (a + 1), c int as (a + 2) stored); insert into t values (1)")
    assert [values for _, values in streamed(dataset(f"{url}#t")).values()] == [["1"], ["2"], ["3"]]


def test_a_code_stays_text_in_a_union_with_numbers(load, dataset, streamed):
    url = load("sqlite", "create table t (i int, s text); insert into t values (7, '007')")
    assert streamed(dataset(url, query="select i from t union all select s from t")) == {"i": ("text", ["7", "007"])}


@pytest.mark.parametrize("filler", [0, 200], ids=["among the first rows", "later"])
def test_numbers_among_text_are_marked_and_equal_by_value(filler, load, dataset, streamed):
    rows = ", ".join(["(1.0, 'a')"] * filler + ["(1, 'a')", "(1.0, 'a')", "('1.0', '1')", "(1.5, 'a')", "('a', 'a')"])
    data = dataset(load("sqlite", f"create table t (mixed, plain); insert into t values {rows}") + "#t")
    assert streamed(data)["mixed"] == ("text", ["1"] * filler + ["1", "1", "1.0", "1.5", "a"])
    assert [type.mixed for type in data.select(["mixed", "plain"]).types.values()] == [True, False]
