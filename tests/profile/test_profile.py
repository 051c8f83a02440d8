"""What a profile points out, hides and shows."""

import json
import re
from datetime import date, timedelta

import pyarrow as pa
import pytest

import tieout


def check_of(data, **options):
    (check,) = tieout.profile(data, **options).to_dict()["checks"]
    return check


def remarks(column, key="remarks"):
    return {remark["kind"]: remark["text"] for remark in column[key]}


def days(start, count, step=1):
    return [str(date.fromisoformat(start) + timedelta(step * n)) for n in range(count)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, ""], {"empty": "is empty in every row"}),
        (["x", "x", None], {"constant": "has just one value: `x`"}),
        ([*range(200), 7], {"nearly_unique": "is unique but for 1 repeat, most often `7`"}),
        (["Y", "N", "Y", "", None], {"blank_flag": "is blank in 2 rows, beside `Y` and `N`"}),
        (
            ["Paid", "paid", "paid", "new"],
            {"variants": "has another case or padding of a value in 1 row, such as `Paid` and `paid`"},
        ),
        (["a ", "b"], {"padded": "has spaces around the value in 1 row, such as `a `"}),
        (["cafÃ©", "tea"], {"garbled": "has garbled characters in 1 row, such as `cafÃ©`"}),
        (["1.00", "2.00"], {"no_decimals": "is made for decimals, but every value is whole"}),
        ([1.0, 2.0], {"no_decimals": "is made for decimals, but every value is whole"}),
        (["1900-01-01", "2024-01-02"], {"placeholder_date": "has a placeholder date in 1 row: 1900-01-01"}),
        ([*range(50), -9999], {"outlier": "has 1 row far below the rest: -9999, where the bulk is 0 to 49"}),
        ([*map(str, range(40)), "4O"], {"misfit": "holds numbers in all but 1 row, such as `4O`"}),
        (
            [*map(str, range(200)), *"abcdefg"],
            {"misfit": "holds numbers in all but 7 rows, such as `a`, `b` and `c`"},
        ),
        (["Y", "N", "Y"], {}),
        (["1", "2"], {}),
        ([0] * 95 + [1000, 1500, 2000, 2500, 3000], {}),
        ([2**n for n in range(30)], {}),
        (["1970-01-01", *days("1950-01-03", 300, step=61)], {}),
    ],
)
def test_what_deserves_a_look(values, expected):
    assert remarks(check_of(pa.table({"v": values}))["columns"]["v"]) == expected


def test_outliers_upon_outliers_leave_the_bulk_its_own_bins():
    column = check_of(pa.table({"v": [*range(100), 10**6, 10**12]}))["columns"]["v"]
    *bins, far = column["histogram"]
    assert [(bin["low"], bin["count"]) for bin in bins] == [(str(low), 5) for low in range(0, 100, 5)]
    assert far == {"low": "1000000", "high": "1000000000000", "count": 2, "apart": True}


def test_all_of_fifty_values_are_listed_and_else_the_top():
    columns = check_of(pa.table({"a": [*range(50), 0], "b": range(51)}), top=3)["columns"]
    assert (len(columns["a"]["values"]), len(columns["b"]["values"])) == (50, 3)


def test_the_impossible_wind_is_plain_to_see(nycflights):
    for options in ({}, {"null_values": ["NA"]}):
        result = tieout.profile(nycflights("weather"), **options)
        assert result.message.endswith("worth a look: wind_speed.")
        assert "wind_speed has 1 row far above the rest: 1,048.36058, where the bulk is 0 to 42.57886" in str(result)
        assert re.search(r"wind_speed .*▁ !\n", str(result))


def test_a_file_is_ranged_in_its_own_spelling(csv):
    path = csv(delimiter=";", day=["31.01.2026", "02.03.2025"], amount=["1.234,50", "9,5"], n=[20260131, 20250302])
    columns = check_of(path)["columns"]
    assert [(column["reads_as"], column["min"], column["max"]) for column in columns.values()] == [
        ("date", "2025-03-02", "2026-01-31"),
        ("decimal", "9.5", "1234.5"),
        ("integer", "20250302", "20260131"),
    ]
    assert columns["amount"]["values"][0]["value"] == "1.234,50"
    assert check_of(path, date_format={"n": "%Y%m%d"})["columns"]["n"]["max"] == "2026-01-31"


def test_dates_that_read_two_ways_name_the_key_and_spare_the_other_columns(csv):
    check = check_of(csv(id=[1, 2], day=["03/04/2026", "05/01/2026"]))
    assert (check["status"], check["columns"]["id"]["max"], check["columns"]["day"]["reads_as"]) == ("pass", "2", None)
    assert "date_format" in remarks(check["columns"]["day"])["ambiguous"]


def test_no_rows_fail_unless_allowed(csv):
    path = csv(id=[], name=[])
    assert check_of(path)["status"] == "fail"
    assert check_of(csv("u.csv", id=[1]), against=path)["status"] == "fail"
    assert check_of(path, allow_empty=True)["status"] == "pass"


def test_a_suite_picks_columns_and_rows(engine, load, checks):
    url = load(engine, "create table t (v integer, n integer, w integer); insert into t values (1, 5, 0), (2, 6, 0);")
    found = checks(
        """
        datasets: {t: {connection: db, query: "select * from t", where: "v > 1"}}
        checks:
          good: {kind: profile, dataset: t, columns: [N, v]}
          bad: {kind: profile, dataset: t, columns: [x]}
        """,
        db=url,
    )
    assert {name: column["min"] for name, column in found["good"]["columns"].items()} == {"n": "6", "v": "2"}
    assert "tieout.yml:4: no column `x`" in found["bad"]["message"]


SECRETS = {"pay": [73519, 73519, 88123], "mail": ["Zq@x.io", "zq@x.io ", "Zq@x.io"], "born": ["1900-01-01"] * 3}


@pytest.mark.parametrize("how", ["mask", "against_mask", "samples"])
def test_hidden_values_are_nowhere(csv, how):
    other = csv("u.csv", **{name: values[:2] for name, values in SECRETS.items()})
    options = {"samples": False} if how == "samples" else {how: list(SECRETS)}
    result = tieout.profile(csv(**SECRETS), against=other, **options)
    (check,) = result.to_dict()["checks"]
    assert check["columns"]["pay"]["distinct"] == 2
    for output in (json.dumps(check), str(result), result.to_html()):
        assert not re.search(r"73,?519|88,?123|78,?387|[Zz]q@|Aa@|1900-", output)
    assert (check["columns"]["mail"]["lengths"] is None) == (how != "samples")


def test_a_faithful_copy_has_not_moved_however_it_is_stored(engine, load, csv):
    url = load(
        engine,
        "create table t (ID integer, amount decimal(9,2), day date, note varchar(9));"
        "insert into t values (1, 1.50, '2026-01-31', ''), (2, 2.00, '2026-02-01', 'a');",
    )
    path = csv(id=[1, 2], amount=["1.5", "2"], day=["2026-01-31", "2026-02-01"], note=["", "a"])
    check = check_of(path, against=f"{url}#t", encoding="utf-8")
    assert check["message"].endswith("nothing moved")


def test_values_in_a_files_own_spelling_have_not_moved(csv):
    path = csv(delimiter=";", amount=["1.234,50", "9,5"], day=["31.01.2026", "02.03.2025"])
    typed = pa.table({"amount": [1234.5, 9.5], "day": [date(2026, 1, 31), date(2025, 3, 2)]})
    assert check_of(path, against=typed)["message"].endswith("nothing moved")


def test_what_moved(csv):
    source = csv(flag="Y" * 70 + "N" * 30, code="AB" * 50, cents=range(100), gone=range(100), same="xy" * 50)
    target = csv(
        "u.csv", flag="N" * 70 + "Y" * 30, code=["A", "C", "B", ""] * 25, cents=range(0, 400, 4), same="yx" * 50
    )
    result = tieout.profile(source, against=target)
    (check,) = result.to_dict()["checks"]
    columns, others = check["columns"], check["against"]["columns"]
    assert remarks(columns["flag"], "moved") == {"values": "has `Y` in 70 rows (70%) here, 30 rows (30%) in u.csv"}
    assert "is blank in no row here, 25 rows (25%) in u.csv" in remarks(columns["code"], "moved").values()
    assert "code has `C` only in u.csv" in str(result)
    assert set(remarks(columns["cents"], "moved")) == {"max", "avg", "distribution", "lengths"}
    assert [bin["low"] for bin in columns["cents"]["histogram"]] == [bin["low"] for bin in others["cents"]["histogram"]]
    assert (columns["gone"]["partner"], columns["same"]["moved"]) == (None, [])
    assert check["message"].endswith("moved: flag, code, cents and 1 more")


@pytest.mark.parametrize(("codes", "among"), [(60, ""), (10_100, " among its commonest")])
def test_a_code_that_was_mapped_wrongly_among_many_has_moved(codes, among):
    rare = [f"c{n:02}" for n in range(60)] + [f"b{n}" for n in range(codes - 60)]
    ours, theirs = (pa.table({"code": [*rare, *[code] * 200]}) for code in ("c5x", "c4x"))
    assert [move["text"] for move in check_of(ours, against=theirs)["columns"]["code"]["moved"]] == [
        f"has `c5x`{among} only here",
        f"has `c4x`{among} only in other",
        "differs in the value that sorts last: `c5x` here, `c59` in other",
    ]
    assert "c5x" not in str(check_of(ours, against=theirs, samples=False))


@pytest.mark.parametrize(
    ("ours", "theirs", "mask", "said"),
    [
        ([1, 2], [1, 2, 1, 2], [], "moved: v"),
        ([1, 1], [1, 1, 1], [], "nothing else moved"),
        ([1, 2], [3, 4], ["v"], "nothing moved, masked values aside"),
    ],
)
def test_nothing_moved_is_said_only_where_it_is_known(ours, theirs, mask, said):
    assert check_of(pa.table({"v": ours}), against=pa.table({"v": theirs}), mask=mask)["message"].endswith(f"; {said}")


def test_the_sides_are_named_after_their_files_unless_that_is_no_help(csv, tmp_path):
    def names(against):
        check = check_of(csv(id=[1]), against=against)
        return check["dataset"], check["against"]["dataset"]

    (tmp_path / "old").mkdir()
    assert names(csv("u.csv", id=[1])) == ("t.csv", "u.csv")
    assert names(pa.table({"id": [1]})) == ("t.csv", "other")
    assert names(csv("old/t.csv", id=[1])) == ("data", "other")


def test_the_command(cli, csv):
    path = csv(**{"[bold]a": ["\x1b[31mred", "[/x]"], "b": [1, 2]})
    done = cli("profile", "t.csv", "--column", "[bold]a", "--top", "2")
    assert done.returncode == 0
    assert "[bold]a" in done.stdout and "[/x]" in done.stdout and "\x1b" not in done.stdout
    assert tieout.profile(path, top=0).status == "error"


def test_the_sql_holds_no_value_and_grows_in_line_with_the_columns(csv):
    def sql(width):
        columns = {f"c{n:02}": [*range(73500, 73520), 10**9] for n in range(width)}
        return "".join(check_of(csv(**columns), null_values=["NA"])["sql"])

    narrow, wide = sql(4), sql(12)
    assert "GROUP BY" in narrow and "735" not in narrow
    assert len(wide) < 3.3 * len(narrow)


def test_a_narrow_window_keeps_the_range_and_the_outlier(nycflights, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert re.search(r"wind_speed .* 1048.36058 .*!\n", str(tieout.profile(nycflights("weather"), null_values=["NA"])))
