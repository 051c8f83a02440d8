import csv
import io
import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from tieout.core.errors import DataError
from tieout.core.types import Kind
from tieout.files import delimited


@pytest.fixture
def column(read):
    def column(values, delimiter=",", **keys):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([("id", "v"), *enumerate(values)])
        return read(text.getvalue(), **keys)

    return column


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1234,5|0,75|12", "1234.5|0.75|12"),
        ("1.234,5|-2.000|3", "1234.5|-2000|3"),
        ("1,234.5|2,000|12,34,567.1", "1234.5|2000|1234567.1"),
        ("1,234,567|2,000", "1234567|2000"),
        ("1.234.567|2.000", "1234567|2000"),
        ("1 234,5|2\u00a0000|3\u202f000,25", "1234.5|2000|3000.25"),
        ("1'234.5|2’000", "1234.5|2000"),
        ("0,125|1,250", "0.125|1.250"),
        ("0.125|1.250", "0.125|1.250"),
        ("12.50-|3.00|(4.25)", "-12.50|3.00|-4.25"),
        ("1.234,50-|−3,5", "-1234.50|-3.5"),
        ("1,5e3|2,5", "1.5e3|2.5"),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_numbers(column, typed, meant, delimiter):
    assert column(typed.split("|"), delimiter).typed("v", "decimal") == meant.split("|")


@pytest.mark.parametrize(
    ("good", "meant", "junk"),
    [
        (["10.5", "20.25"], ["10.5", "20.25"], ["1,5"]),
        (["1", "2", "3"], ["1", "2", "3"], ["1,5", "12-", "(3)", "n/a"]),
        (["1234.5", "5678.25"], ["1234.5", "5678.25"], ["1,234.5"]),
        (["1,5", "2,25", "3,75"], ["1.5", "2.25", "3.75"], ["1.5", "1,2,3", "1.23,4"]),
        (["1,234.5", "2,000.25"], ["1234.5", "2000.25"], ["1,23", "12,34.5", ",5"]),
        (["5678"] * 9, ["5678"] * 9, ["1,234"]),
        (["1.250"] * 50, ["1.250"] * 50, ["1,5"]),
    ],
)
@pytest.mark.parametrize("times", [1, 50])
def test_junk_neither_sways_the_choice_nor_comes_to_fit(column, good, meant, junk, times):
    assert column((good + junk) * times).typed("v", "decimal") == (meant + [None] * len(junk)) * times


@pytest.mark.parametrize("times", [1, 50])
def test_three_different_whole_numbers_in_brackets_are_negative(column, times):
    assert column(["7", "(1)", "(2)", "(3)"] * times).typed("v", "decimal") == ["7", "-1", "-2", "-3"] * times
    assert column(["7", "(1)", "(2)", "(2)"] * times).typed("v", "decimal") == ["7", None, None, None] * times


@pytest.mark.parametrize(
    ("values", "delimiter"),
    [
        (["1,234", "12"], ","),
        (["1.234", "2.500"], ";"),
        (["1.234", "5678"], ";"),
        (["1,234"] * 5 + ["5678"] * 6, ","),
        (["1,234"] * 50 + ["1.5"], ","),
        (["1.250", "2.375", "3.125", "1,5"], ","),
    ],
)
def test_numbers_that_read_two_ways_name_the_key(column, values, delimiter):
    with pytest.raises(DataError, match=r"`v` of t\.csv .* `decimal"):
        column(values, delimiter).typed("v", "decimal")


def test_a_point_is_a_decimal_point_unless_the_file_suggests_otherwise(read):
    assert read("a\tb\n1.234\t2.5\n").typed("a", "decimal") == ["1.234"]
    with pytest.raises(DataError, match="two ways"):
        read("a\tb\n1.234\t2,5\n").typed("a", "decimal")


@pytest.mark.parametrize(
    ("keys", "meant"),
    [
        ({"decimal": ","}, ["1.234", "1234"]),
        ({"decimal": "."}, ["1234", "1.234"]),
        ({"decimal": ",", "thousands": "none"}, ["1.234", None]),
        ({"thousands": "."}, ["1.234", "1234"]),
    ],
)
def test_keys_settle_numbers(column, keys, meant):
    assert column(["1,234", "1.234"], **keys).typed("v", "decimal") == meant


@pytest.mark.parametrize(("decimal", "thousands"), [(".", ","), (",", "."), (",", " "), (".", "'"), (",", "")])
def test_random_amounts(column, decimal, thousands):
    draw = random.Random(5)
    amounts = [Decimal(draw.randint(-(10**12), 10**12) // 10 ** draw.randint(0, 11)).scaleb(-2) for _ in range(300)]
    typed = [f"{amount:,}".translate({ord(","): thousands, ord("."): decimal}) for amount in amounts]
    assert list(map(Decimal, column(typed).typed("v", "decimal"))) == amounts


DAYS = "%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%Y/%m/%d|%Y%m%d|%d%m%Y|%d %b %Y|%d-%b-%y|%B %d, %Y|%d%b%Y|%m/%d/%y|%Y年%m月%d日"
TIMES = "%d/%m/%Y %H:%M:%S|%m/%d/%Y %I:%M:%S %p|%Y-%m-%d %I:%M:%S%p|%Y%m%d%H%M%S|%a, %d %b %Y %H:%M:%S|%Y%m%dT%H%M%S"


@pytest.mark.parametrize("format", [*DAYS.split("|"), *TIMES.split("|")])
def test_random_moments(column, format):
    draw = random.Random(format)
    moments = [datetime(1970, 1, 1) + timedelta(seconds=draw.randrange(2 * 10**9)) for _ in range(200)]
    meant = [str(moment) if "%S" in format else f"{moment.date()} 00:00:00" for moment in moments]
    typed = [moment.strftime(format) for moment in moments]
    assert column(typed).typed("v", "timestamp") == meant
    assert column(typed, date_format=format).typed("v", "timestamp") == meant


@pytest.mark.parametrize(
    "values", [["03/04/2024", "05/06/2024"], ["25/04/2024", "04/25/2024", "03/04/2024"], ["24/01/31", "24/02/15"]]
)
def test_dates_that_read_two_ways_name_the_key(column, values):
    opened = column(values)
    with pytest.raises(DataError, match="date_format"):
        opened.typed("v", "date")
    assert "date_format" in opened.dataset.loaded.value_format(opened.relation.engine, "v", Kind.DATE).ambiguity


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["01/01/2024", "02/02/2024"], ["2024-01-01", "2024-02-02"]),
        (["3/4/2024"] * 3000 + ["25/4/2024"], ["2024-04-03"] * 3000 + ["2024-04-25"]),
        (["2024-01-31", "2024-02-01", "03/04/2024"], ["2024-01-31", "2024-02-01", None]),
        (
            ["25/1/2024"] * 3 + ["1/25/2024", "31/2/2024", "3/4/2024", "x"],
            [*["2024-01-25"] * 3, None, None, "2024-04-03", None],
        ),
        (["31-JAN-24", "01-sept-69"], ["2024-01-31", "1969-09-01"]),
    ],
)
def test_dates(column, typed, meant):
    assert column(typed).typed("v", "date") == meant


def test_noon_midnight_fractions_and_offsets(column):
    typed = ["1/31/2024 12:00 AM", "1/31/2024 12:30\u202fPM", "1/31/2024 13:00 PM", "1/31/2024 1:02:03.25 p.m."]
    meant = ["2024-01-31 00:00:00", "2024-01-31 12:30:00", None, "2024-01-31 13:02:03.25"]
    assert column(typed).typed("v", "timestamp") == meant
    opened = column(["31.01.2024 10:00 +02:00", "31.01.2024 10:00 UTC"])
    reading = opened.dataset.cast(opened.relation, "v", Kind.TIMESTAMP)
    hours = opened.relation.engine.rows(f"SELECT hour({reading.utc}) FROM {opened.relation.sql}")
    assert hours == [(8,), (10,)]


def test_a_twelve_hour_clock(column):
    assert column(["1:05 PM", "9:00 am"]).typed("v", "time") == ["2000-01-01 13:05:00", "2000-01-01 09:00:00"]


def test_a_format_for_each_column(read):
    opened = read(
        "a,B,c\n03/04/2024,03/04/2024,45322\n", date_format={"a": "DD/MM/YYYY", "b": "%m/%d/%Y", "c": "excel"}
    )
    assert [opened.typed(name, "date") for name in "aBc"] == [["2024-04-03"], ["2024-03-04"], ["2024-01-31"]]


@pytest.mark.parametrize(
    "format", ["%d/%m", "%Q", "%Y-%m-%d %I:%M", "%Y %m %m", "YYYMMDD", "YYYYMMDDX", "%Y-%m-%d %M", "YYYY-MM-DD HH12:MI"]
)
def test_a_format_that_cannot_be_read_is_refused(refusal, format):
    assert "date_format" in refusal("a\n2026-01-31\n", date_format=format)


def test_a_portable_column_keeps_its_sql(read):
    opened = read("n,d\n1.5,2024-01-31\nx,x\n")
    assert opened.dataset.to_canonical(opened.relation, "n", Kind.DECIMAL) == '"n"'
    assert opened.dataset.to_canonical(opened.relation, "d", Kind.DATE) == '"d"'
    assert not opened.notes


def test_what_was_settled_is_said_and_can_be_asked(read):
    opened = read("n;d\n1.234,5;31-01-2024\n")
    ask, engine = opened.dataset.loaded.value_format, opened.relation.engine
    assert ask(engine, "n", Kind.DECIMAL).keys == {"decimal": ",", "thousands": "."}
    assert ask(engine, "d", Kind.DATE).keys == {"date_format": "%d-%m-%Y"}
    assert "`d`" not in opened.notes
    opened.typed("d", "date")
    assert "`d` has dates like %d-%m-%Y" in opened.notes


@pytest.mark.parametrize("largest_stored", [0, 2**20])
@pytest.mark.parametrize(
    ("early", "late", "kind", "meant"),
    [
        ("12.5", ["1,234.5"], "decimal", "1234.5"),
        ("12.5", ["(12.50)"], "decimal", "-12.50"),
        ("12.5", ["12.50-"], "decimal", "-12.50"),
        ("12.5", ["−3"], "decimal", "-3"),
        ("12.5", ["1 234.5"], "decimal", "1234.5"),
        ("12.5", ["x"], "decimal", None),
        ("2026-01-30", ["31/01/2026"] * 1200, "date", "2026-01-31"),
        ("2026-01-30", ["31/01/2026"], "date", None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_counts_wherever_it_stands(column, monkeypatch, largest_stored, early, late, kind, meant):
    monkeypatch.setattr(delimited, "LARGEST_STORED", largest_stored)
    assert column([early] * 1100 + late).typed("v", kind) == [early] * 1100 + [meant] * len(late)
    assert column(late + [early] * 1100).typed("v", kind) == [meant] * len(late) + [early] * 1100


@pytest.mark.parametrize("format", ["%Y%m%d", {"d": "%Y%m%d"}, {"d": "excel"}])
def test_a_format_that_no_value_is_like_is_refused(refusal, format):
    assert "is like its `date_format`" in refusal("n,d\n1,31/01/2026\n", date_format=format)


@pytest.mark.parametrize("value", ["", "2026-01-31", "12/31/2026"])
def test_a_format_may_meet_no_dates_iso_dates_or_wrong_ones(read, value):
    meant = value if "-" in value else None
    assert read(f"n,d\n1,{value}\n", date_format="%d/%m/%Y").typed("d", "date") == [meant]


@pytest.mark.parametrize(
    ("format", "value", "meant"),
    [
        ("DD/MM/YYYY HH12:MI:SS AM", "31/01/2026 01:02:03 PM", "2026-01-31 13:02:03"),
        ("dd.MM.yyyy'T'HH:mm:ss.SSS", "31.01.2026T01:02:03.250", "2026-01-31 01:02:03.250"),
        ("%d/%m/%Y %H:%M:%SZ", "31/01/2026 01:02:03Z", "2026-01-31 01:02:03Z"),
    ],
)
def test_formats_as_other_tools_write_them(column, format, value, meant):
    opened = column([value], date_format=format)
    text = opened.dataset.to_canonical(opened.relation, "v", Kind.TIMESTAMP)
    assert opened.relation.engine.rows(f"SELECT {text} FROM {opened.relation.sql}") == [(meant,)]
