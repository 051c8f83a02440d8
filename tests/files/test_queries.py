"""Users' SQL on a file: its `query`, and the guard against ordering numbers as text."""

import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LEDGER = "batch;day;amount\nb1;03/04/2026;9,50\nb1;31/01/2026;10,00\nb2;04/04/2026;7,00\n"


def test_a_column_that_is_passed_on_keeps_the_format_of_the_whole_file(read):
    query = (
        "with late as (from file where batch = 'b2') select day as booked, amount, count(*) n from late group by all"
    )
    opened = read(LEDGER.replace("04/04", "04/05"), query=query)
    assert opened.typed("booked", "date") == ["2026-05-04"]
    assert opened.typed("amount", "decimal") == ["7.00"]
    assert opened.rows[0][2] == "1"


def test_a_query_can_make_rows_of_its_own(read):
    query = "select n, tag from range(1, 3) r(n) left join (from file, unnest(split(tags, '+')) u(tag)) on n = id::int"
    assert sorted(read("id,tags\n1,a+b\n", query=query).rows) == [("1", "a"), ("1", "b"), ("2", None)]


@pytest.mark.parametrize(
    ("query", "masked"),
    [
        ("select id, count(*) as n from file group by id", set()),
        ("select id, email, lower(email) from file", {"email", "lower(email)"}),
        ("with t as (select id, email as e from file) select id, upper(e) as contact from t", {"contact"}),
        ("from file a join file b using (id)", {"email", "email_1"}),
        ("select id, part from file, unnest(split(email, '@')) u(part)", {"part"}),
        ("select f.id, to_json(f) as whole from file f", {"whole"}),
    ],
)
def test_a_mask_follows_its_column_through_a_query(read, query, masked):
    assert read("id,email\n1,a@b.c\n", query=query, mask=["email"]).dataset.masked == masked


@pytest.mark.parametrize("query", ["from file t(a, b)", "select id from file union all select email from file"])
def test_a_mask_that_cannot_be_followed_is_an_error(refusal, query):
    assert "no column `email`" in refusal("id,email\n1,a@b.c\n", query=query, mask=["email"])


@pytest.mark.parametrize(
    "query",
    [
        "from 'other.csv'",
        "select (select count(*) from read_text('other.csv')) from file",
        "from unnest((select list(a) from read_csv('other.csv')))",
        "from query_table('other.csv')",
        "from memory.main.t1",
        "from duckdb_tables",
        'with "other.csv" as (from "other.csv") select count(*) from "other.csv"',
        'select count(*) from (with "other.csv" as (select 1) select 1), "other.csv"',
        "select json_serialize_plan('from ''other.csv''')",
        "from (show tables)",
        "with gone as (delete from file returning *) from gone",
        "copy (from file) to 'other.csv'",
    ],
)
def test_a_query_reads_its_file_and_nothing_else(refusal, query):
    Path("other.csv").write_text("a\n1\n")
    assert any(words in refusal(LEDGER, query=query) for words in ("only `file`", "one SELECT", "only reads"))
    assert Path("other.csv").read_text() == "a\n1\n"


@pytest.mark.parametrize(
    "keys",
    [
        {"query": "select max(n) from (select f.v as n from file f)"},
        {"query": "from file order by v desc limit 1"},
        {"where": "exists (select 1 from (values ('5')) least(x) where v > x)"},
        {"where": "v > (select '5')"},
    ],
)
def test_numbers_are_not_ordered_as_text_in_a_subquery(refusal, keys):
    assert "`v` is text, and would be compared letter by letter" in refusal("v\n9\n10\n", **keys)


def test_numbers_that_are_cast_may_be_ordered(read):
    assert read("v\n9\n10\n", query="select max(v) from (select v::int as v from file order by file.v)").rows == [
        ("10",)
    ]


def test_a_parquet_file_that_sql_names_is_not_judged_by_its_statistics(read):
    pq.write_table(pa.table({"x": [1111, 3333]}), "codes.parquet")
    content = Path("codes.parquet").read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    false_minimum = content[footer:].replace(struct.pack("<q", 1111), struct.pack("<q", 3333))
    Path("codes.parquet").write_bytes(content[:footer] + false_minimum)
    assert read("a\n1\n", where="exists (from 'codes.parquet' where x < 2000)").rows == [("1",)]
