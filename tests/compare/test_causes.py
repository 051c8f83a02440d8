"""Why cells changed, and what missing and extra rows have in common."""

import pytest

import tieout


def texts(*pairs):
    return [tuple("null" if value is None else f"'{value}'" for value in pair) for pair in pairs]


NOON = "2024-03-04 12:34:56"
CAUSES = [
    ("decimal(9,2)", [(12.75, 12), (-0.25, 0)], "decimals_lost", "decimals lost in all rows (12.75 became 12.00)"),
    ("double", [(1.299, 1.29), (1.006, 1)], "decimals_lost", "decimals lost after the first 2 in all rows"),
    ("double", [(1.26, 1.3), (1.24, 1.2), (1.25, 1.3)], "rounded", "rounded to 1 decimal in all rows"),
    ("double", [(12.34, 1233.9999999999998)], "scaled", "multiplied by 100 in 1 row"),
    ("integer", [(3000, 3)], "scaled", "divided by 1,000 in 1 row (3000 became 3)"),
    ("integer", [(60, 1), (120, 2), (300, 5)], "scaled", "divided by 60 in all rows"),
    ("integer", [(5, -5)], "scaled", "sign reversed in 1 row"),
    ("integer", [(5, 6), (17, 18), (20, 21)], "other", "another value in all rows"),
    (
        "timestamp",
        texts((NOON, "2024-03-04 20:34:56"), (NOON, "2024-03-04 20:34:56")),
        "time_shifted",
        "8 hours later in all rows",
    ),
    (
        "timestamp",
        texts(("2024-03-04 08:00", "2024-03-04"), (NOON, "2024-03-04 04:34:56")),
        "time_shifted",
        "8 hours earlier",
    ),
    ("date", texts(("2024-03-01", "2020-02-29"), ("2025-03-01", "2021-02-28")), "time_shifted", "1,462 days earlier"),
    (
        "timestamp",
        texts(("2024-03-04 08:00", "2024-03-04"), (NOON, "2024-03-04")),
        "time_truncated",
        "time of day lost",
    ),
    ("timestamp", texts((f"{NOON}.75", NOON)), "time_truncated", "cut to the second in 1 row"),
    ("timestamp", texts((f"{NOON}.75", "2024-03-04 12:34:57")), "rounded", "fractions of a second rounded"),
    (
        "timestamp",
        texts((f"{NOON}.75", NOON), (f"{NOON}.25", NOON), ("2024-03-04 12:00:00.5", "2024-03-04 12:00")),
        "time_truncated",
        "cut to the second in all rows",
    ),
    ("timestamp_ns", texts((f"{NOON}.000000001", f"{NOON}.000000002")), "other", "another value"),
    ("timestamp_ns", texts((f"{NOON}.123456789", f"{NOON}.123456")), "time_truncated", "cut to the microsecond"),
    ("bigint", [(4111111111111111111, 4111111111111111112)], "other", "another value"),
    ("bigint", [(2**53 + 1, 2**53), (2**62 + 1, 2**62)], "rounded", "rounded in all rows"),
    ("text", texts(("12.50", "12.5"), ("2024-03-04 00:00:00", "2024-03-04")), "other", "the same value spelt another"),
    ("time", texts(("10:00", "11:30")), "time_shifted", "1 hour 30 minutes later"),
    ("date", texts(("2024-03-04", "2024-04-03")), "day_month_swapped", "day and month swapped in 1 row"),
    ("text", texts(("Amsterdam", "Amste"), ("1234500", "12345")), "text_truncated", "cut at 5 characters in all rows"),
    ("text", texts(("a", "a\u00a0")), "whitespace", "white space added at the end in 1 row (a became 'a\u00a0')"),
    ("text", texts(("a\r\nb", "a\nb")), "whitespace", "white space changed"),
    ("text", texts(("Zoë", "ZOË")), "case", "put in upper case"),
    ("text", texts(("00501", "501")), "leading_zeros", "leading zeros lost in 1 row (00501 became 501)"),
    (
        "text",
        texts(("José", "JosÃ©"), ("臺北", "è‡ºåŒ—"), ("台北", "¥x¥_")),
        "encoding",
        "read in the wrong encoding in all",
    ),
    ("text", texts(("臺北", "??"), ("Zoë", "Zo\ufffd")), "encoding", "characters lost to an encoding in all rows"),
    ("text", texts(("José", "Jose")), "encoding", "accents lost"),
    ("text", texts(("é", "e\u0301")), "encoding", "accents composed another way"),
    ("text", texts(("臺北", "高雄")), "other", "another value"),
    ("text", texts(("", None)), "null_vs_empty", "empty text became NULL in 1 row"),
    ("text", texts(("a", None)), "became_null", "became NULL in 1 row"),
    ("text", texts((None, "a")), "other", "NULL became a value"),
    (
        "text",
        texts(("A", "甲"), ("A", "甲"), ("B", "乙")),
        "code_mapping",
        "codes replaced in all rows: A became 甲, B became 乙",
    ),
    ("text", texts(("12.75", "12")), "decimals_lost", "decimals lost"),
    ("text", texts(("10.50", "1.05e1")), "other", "the same value spelt another way"),
    ("text", texts((NOON, "2024-03-04T13:34:56")), "time_shifted", "1 hour later"),
]


@pytest.mark.parametrize(("type", "pairs", "cause", "sentence"), CAUSES)
def test_cause(type, pairs, cause, sentence, cells):
    (found,) = cells(type, type, pairs)["columns"]["v"]["causes"]
    assert (found["cause"], found["rows"]) == (cause, len(pairs))
    assert found["text"].startswith(sentence)


def test_causes_are_counted_over_all_rows_with_the_most_first(compare):
    check = compare(
        """create table a as select i as id, i + 0.75 as v from range(10000) t(i);
        create table b as
        select id, case when id = 9999 then null when id % 10 = 0 then v * 100 else id end as v from a"""
    )
    counted = [(cause["cause"], cause["rows"]) for cause in check["columns"]["v"]["causes"]]
    assert counted == [("decimals_lost", 8999), ("scaled", 1000), ("became_null", 1)]


def test_swapped_columns_name_each_other(compare):
    check = compare(
        """create table a (id int, lat double, lon decimal(5,1), x text, y text); create table b as from a;
        insert into a values (1, 52.1, 4.5, 'm', null); insert into b values (1, 4.5, 52.1, null, 'm')"""
    )
    told = {name: column["causes"][0]["text"].partition(" in ")[0] for name, column in check["columns"].items()}
    assert told == {one: f"swapped with {other}" for one, other in (("lat", "lon"), ("lon", "lat"), "xy", "yx")}


def test_text_that_is_no_number(cells):
    (cause,) = cells("text", "integer", [("'n/a'", 0)])["columns"]["v"]["causes"]
    assert cause["text"] == "not readable as a number in 1 row (n/a became 0)"


def test_the_second_pass_through_the_repeated_hour_is_not_cut_short(cells):
    pair = texts(("2026-10-25 02:00:00+01", "2026-10-25 02:00"))
    (cause,) = cells("text", "timestamp", pair, top="timezone: Europe/Amsterdam")["columns"]["v"]["causes"]
    assert cause["cause"] != "time_truncated"


def told(check):
    assert check["status"] == "fail", check["message"]
    return [pattern["text"] for pattern in check["patterns"]]


def test_keys_that_nearly_match(compare):
    check = compare(
        """create table a as from (values ('ab', 1), ('cd', 1), ('e ', 1), ('007', 1), ('q', 1), ('z', 2)) t(id, n);
        create table b as from (values ('AB', 1), ('CD', 1), ('e', 1), ('7', 1), ('r', 1), ('Z', 3)) t(id, n)""",
        "key: [id, n]",
    )
    assert told(check) == [
        "2 missing rows have an extra row whose key differs only in letter case (ab and AB)",
        "1 missing row has an extra row whose key differs only in leading zeros (007 and 7)",
        "1 missing row has an extra row whose key differs only in padding ('e ' and e)",
    ]


def orders(kept):
    values = ", ".join(
        f"({n * 37 % 100}, '2024-01-{n // 10 + 1:02}', '{('NL', 'TW', 'DE', 'US')[n % 4]}')" for n in range(100)
    )
    return f"""create table a (id integer, day date, land varchar(2)); insert into a values {values};
        create table b (id integer, day date, land varchar(2)); insert into b select * from a where {kept}"""


def test_rows_lost_after_a_date(engine, compare):
    check = compare(orders("day < '2024-01-09'"), engine=engine)
    assert told(check) == ["all 20 missing rows have day from 2024-01-09 on (every such row of the source)"]
    assert "2024-01-09" not in " ".join(check["sql"])


def test_rows_lost_in_one_value(engine, compare):
    check = compare(orders("land <> 'TW' or day = '2024-01-05'"), engine=engine)
    assert told(check) == ["all 22 missing rows have land TW (of 25 such rows in the source)"]


def test_scattered_losses_show_no_pattern(compare):
    assert told(compare(orders("id % 7 <> 3"))) == []


def test_dates_in_a_text_file_show_a_pattern(tmp_path):
    rows = [f"{n * 7 % 30},2024-01-{n + 1:02}" for n in range(30)]
    for name, kept in (("a.csv", rows[5:]), ("b.csv", rows)):
        (tmp_path / name).write_text("\n".join(["id,day", *kept]))
    (check,) = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", "id").to_dict()["checks"]
    assert told(check) == ["all 5 extra rows have day up to 2024-01-05 (every such row of the target)"]


def test_rows_loaded_twice(compare):
    check = compare(orders("true") + "; insert into b select * from a where id in (1, 50, 98)")
    assert (check["duplicate_keys"], told(check)) == (3, ["3 extra rows have a key that occurs more than once"])


def test_without_a_key_the_column_that_differs_is_named(compare):
    check = compare(orders("true") + "; update b set land = 'xx' where id in (1, 50, 98)", "")
    assert told(check)[0].startswith("the missing and extra rows differ only in land")


def causes_in(check):
    return {name: [(c["cause"], c["text"]) for c in column["causes"]] for name, column in check["columns"].items()}


def test_what_a_loader_does_between_mariadb_and_postgresql(mariadb, postgresql):
    old = mariadb.load(
        """create table t (id int, wide float, short float, day date, spot point, moved point, line linestring,
            zero datetime, flag boolean, nul text, picture blob);
        insert into t values (1, 1.1, 1234567.8, '2026-03-04', point(1.5, -2.25), point(1, 2),
            st_geomfromtext('linestring(0 0, 1 2)'), '0000-00-00', 2, concat('a', char(0), 'b'), x'fffefdfcfb')"""
    )
    new = postgresql.load(
        r"""create table t (id int, wide float8, short float8, day date, spot point, moved point, line text,
            zero timestamp, flag boolean, nul text, picture bytea);
        insert into t values (1, 1.1::real, 1234570, '2026-03-01', '(1.5,-2.25)', '(2,1)', 'LINESTRING(0 0,1 2)',
            null, true, 'ab', '\xfffefd')"""
    )
    (check,) = tieout.diff(f"{old}#t", f"{new}#t", key=["id"]).to_dict()["checks"]
    assert {name: (cause, text.partition(" in 1 row")[0]) for name, [(cause, text)] in causes_in(check).items()} == {
        "wide": ("rounded", "a 4-byte float widened to a double"),
        "short": ("rounded", "a 4-byte float rounded to 6 digits"),
        "day": ("time_shifted", "3 days earlier"),
        "spot": ("other", "the same point or line in another notation"),
        "moved": ("other", "another value"),
        "line": ("other", "the same point or line in another notation"),
        "zero": ("became_null", "a zero date became NULL"),
        "flag": ("other", "a number other than 1 became true"),
        "nul": ("encoding", "NUL characters lost"),
        "picture": ("text_truncated", "cut at 3 bytes"),
    }


def test_a_zero_date_may_count_as_null_and_no_other_date_does(mariadb, postgresql):
    old = mariadb.load(
        """create table t (id int, day date, at datetime(3), stamp timestamp null);
        insert into t values (1, 0, 0, 0), (2, '2026-00-00', '0000-00-00 00:00:01', '2026-01-01'), (3, 0, 0, 0)"""
    )
    new = postgresql.load(
        """create table t (id int, day date, at timestamp, stamp timestamptz);
        insert into t values (1, null, null, null), (2, null, null, null), (3, '1970-01-01', null, null)"""
    )
    (check,) = tieout.diff(f"{old}#t", f"{new}#t", key=["id"], normalize=["zero_date_is_null"]).to_dict()["checks"]
    assert check["matched"] == 1
    assert {name: column["changed"] for name, column in check["columns"].items()} == {"day": 2, "at": 1, "stamp": 1}


def test_each_cause_has_its_own_examples_and_a_sample_and_masks_hold(load, checks):
    url = load(
        "duckdb",
        """create table a as select i as id, 'name' || i as name, 'secret' || i as pin from range(100) t(i);
        create table b as select id, case when id = 99 then null else upper(name) end as name,
            case when id = 50 then 'hidden' else pin end as pin from a""",
    )
    check = checks(
        """
        datasets: {a: {connection: db, table: a, mask: [pin]}, b: {connection: db, table: b}}
        checks: {c: {kind: compare, source: a, target: b, key: [id]}}
        """,
        db=url,
    )["c"]
    upper, null = check["columns"]["name"]["causes"]
    assert [(e["source"], e["target"]) for e in upper["examples"]] == [(f"name{n}", f"NAME{n}") for n in (98, 97, 96)]
    assert null["examples"] == [{"key": {"id": "99"}, "source": "name99", "target": None}]
    assert check["columns"]["pin"]["causes"][0]["examples"] == [{"key": {"id": "50"}, "source": "***", "target": "***"}]
    assert [int(row["source"]["id"]) for row in check["samples"]] == [*range(7), 50, 98, 99]
