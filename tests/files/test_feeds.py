"""Feeds of several record types, packed decimals, and the dates and amounts of banks and mainframes."""

import random
from decimal import Decimal
from pathlib import Path

import pytest

import tieout
from tieout.files import fixed_records, input_file


def packed(number, width):
    return bytes.fromhex(f"{abs(number):0{2 * width - 1}}{'D' if number < 0 else 'C'}")


@pytest.mark.parametrize(("encoding", "letters"), [("cp037", "aé\n"), ("cp950", "a許\n")])
def test_packed_records_of_two_types(read, monkeypatch, encoding, letters):
    monkeypatch.setattr(input_file, "CHUNK", 997)
    monkeypatch.setattr(fixed_records, "_BLOCK", 2000)
    draw = random.Random(1)
    rows = [
        ("".join(draw.choices(letters, k=2)), draw.randint(-(10**23), 10**23) // 10 ** draw.randint(1, 23))
        for _ in range(500)
    ]
    space, detail, other = (text.encode(encoding) for text in " DX")
    content = b"".join(
        detail + name.encode(encoding).ljust(4, space) + packed(n, 12) + other + b"\xff" * 16 for name, n in rows
    )
    layout = {"name": "2-5", "amount": {"at": "6-17", "packed": True, "scale": 2}}
    opened = read(content, layout=layout, encoding=encoding, record_length=17, record={"at": "1", "is": "D"})
    assert opened.rows == [(name, str(Decimal(n).scaleb(-2))) for name, n in rows]
    assert "left out 500 records of another type: 500 `X`" in opened.notes


def test_a_bad_packed_digit_or_sign_fits_no_type(read):
    content = bytes.fromhex("123F 000D 1E2C 1234 4040 012B")
    opened = read(content, layout={"v": {"at": "1-2", "packed": True, "scale": 4}}, encoding="cp037", record_length=2)
    assert opened.rows == [("0.0123",), ("0.0000",), ("x'1E2C'",), ("x'1234'",), (None,), ("-0.0012",)]
    assert opened.typed("v", "decimal").count(None) == 3


def test_with_record_length_no_byte_is_a_line_end(read, refusal):
    layout = {"id": "1", "text": "2-4"}
    assert read("1a\nb2cde3\r\nf", layout=layout, record_length=4).rows == [("1", "a\nb"), ("2", "cde"), ("3", "\r\nf")]
    assert read("1ab\n2\n\nc", layout=layout, record_length=4).rows == [("1", "ab\n"), ("2", "\n\nc")]
    assert "must count; set it to 5, or remove it" in refusal("1abc\n" * 4, layout=layout, record_length=4)
    assert "remove that key if the file has line ends" in refusal("1a\n2cde\n3\n", layout=layout, record_length=4)
    assert "t.csv:3: this record has 1 of its 4 bytes" in refusal("1abc2cde\n", layout=layout, record_length=4)
    assert "`pad` is for trimmed lines" in refusal(layout=layout, record_length=4, pad=True)
    assert read("1abc\n2cde\n", layout=layout, record_length=5).rows == [("1", "abc"), ("2", "cde")]


def test_other_records_of_a_fixed_width_feed_are_not_parsed(read, refusal):
    keys = {"layout": {"n": {"at": "2-4", "scale": 0}}, "record": {"at": "1", "is": "D"}}
    opened = read(b"H\nD001\nA\xff\x1f and more\nD002\nA\nT\n", **keys)
    assert opened.rows == [("1",), ("2",)]
    assert "left out 4 records of other types: 2 `A`, 1 `H`, 1 `T`" in opened.notes
    assert "t.csv:4: this line has 3 bytes" in refusal("H\nD001\nA\nD00\nT\n", **keys)


def test_a_delimited_feed(read, refusal):
    feed = 'H;"open\r\nD;1;"a\r\nT;b"x\r\n'.replace('"x', '"') + 'DX;9\r\n"D";2;c\r\nT;2\r\n'
    keys = {"record": {"field": 1, "is": "D"}}
    opened = read(feed, **keys)
    assert opened.rows == [("D", "1", "a\r\nT;b"), ("D", "2", "c")]
    assert "1 `H`, 1 `DX`, 1 `T`" in opened.notes
    assert read(record={"field": 1, "is": "T"}, header=["type", "n"]).rows == [("T", "2")]
    assert read(record={"field": 1, "is": "Z"}, header=["type", "n"]).rows == []
    assert "t.csv:4: this row has 2 fields" in refusal("H\nD,1,a\nA,1\nD,2\nT\n", **keys)
    assert "t.csv:2: this row has 3 fields, but `header` names 2" in refusal(header=["a", "b"], **keys)
    assert read("n,type\n1,D\n2,X\n", header=True, record={"field": 2, "is": "D"}).rows == [("1", "D")]
    assert read("H, x\nD, 1, a\nD, 2, b\n", **keys).rows == [("D", "1", "a"), ("D", "2", "b")]
    assert read("H\nD\nA\nD\n", **keys).rows == [("D",), ("D",)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp950"])
@pytest.mark.parametrize(
    "keys",
    [{"record": {"field": 1, "is": "D"}}, {"record": {"at": "1", "is": "D"}, "layout": {"v": "1-3"}, "unit": "chars"}],
)
def test_bad_bytes_matter_only_in_the_wanted_records(read, refusal, encoding, keys):
    assert len(read(b"H,\xa4\nD,1\n\xff\nD,2\n", encoding=encoding, **keys).rows) == 2
    assert "t.csv:4: these bytes are not" in refusal(b'H,"a\nb"\nD,1\nD,\xa4\nT\n', encoding=encoding, **keys)


def test_records_of_a_delimited_feed_are_not_lost(read, refusal):
    keys = {"record": {"field": 1, "is": "D"}, "header": ["type", "size"]}
    assert "t.csv:2: a quote in this record runs over" in refusal('H\nA,"open\nD,1\nD,12"\nT,2\n', **keys)
    assert read(quote="none", **keys).rows == [("D", "1"), ("D", '12"')]
    assert read(quote='"', **keys).rows == []
    assert "within the quotes of another record" in read('A,"a\nD,b"\nD,1\n', **keys).notes
    assert read("H~1,2\nD~1\nT~1\n", **keys).rows == [("D", "1")]
    assert "set `delimiter`, or a `layout`" in refusal("H:1\nD:1\nT:1\n", **keys)


def test_a_delimiter_at_the_end_of_each_row(read, refusal):
    assert read("Sales\n\na,b\n1,2,\n").rows == [("1", "2")]
    assert read("a|b\n1|2|\n3||\n").rows == [("1", "2"), ("3", None)]
    assert read("1|2|\n", header=["a", "b"]).rows == [("1", "2")]
    assert "row 301 of t.csv has a field more" in refusal("a,b\n" + "1,2,\n" * 300 + "1,2,3\n")
    assert "t.csv:302" in refusal("a,b\n" + "1,2,\n" * 300 + "1,2\n")


@pytest.mark.parametrize(
    "title",
    [
        "Report,Sales,,\nPeriod,January,,\n,,,\n",
        "Account,123\nPeriod,2026-01\n",
        "Sales,,,\nPeriod,January,,\n",
        "Sales\nPeriod,January\n\n",
    ],
)
def test_a_title_of_several_cells(read, title):
    assert read(f"{title}id,name,qty,amount\n1,x,2,3.5\n2,y,1,4\n").names == ["id", "name", "qty", "amount"]


@pytest.mark.parametrize(
    ("format", "values", "times"),
    [
        ("roc", ["1150131", "115/1/31", "990201", "1150230", "0000101"], ["2026-01-31", "2026-01-31", "2010-02-01"]),
        ("%Y%j", ["2026031", "2024366", "2026366", "2026000"], ["2026-01-31", "2024-12-31"]),
        ("YYDDD", ["26031"], ["2026-01-31"]),
        (None, ["31-JAN-26 01.05.00.250000000 PM"], ["2026-01-31 13:05:00.25"]),
        (None, ["2026-01-31-13.05.00.000000", "2026-01-31-05:00"], ["2026-01-31 13:05:00"]),
        (
            None,
            ["20260131T130500", "20260131T130500.5Z", "20260131T1305"],
            ["2026-01-31 13:05:00", "2026-01-31 13:05:00.5", "2026-01-31 13:05:00"],
        ),
    ],
)
def test_dates_of_other_systems(read, format, values, times):
    found = read("\n".join(["v", *values]), date_format=format).typed("v", "timestamp")
    assert [time and time.removesuffix(" 00:00:00") for time in found] == times + [None] * (len(values) - len(times))


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["$1,234.50", "($2.00)", "$ 0.25", "0"], ["1234.50", "-2.00", "0.25", "0"]),
        (["1.234,50 €", "-2,00\xa0€", "3,00 £"], ["1234.50", "-2.00", None]),
        (["-NT$5", "NT$-6", "$7"], ["-5", "-6", None]),
        (["1", "2", "$3"], ["1", "2", None]),
    ],
)
def test_a_currency_sign_that_a_column_shares(read, values, numbers):
    assert read("\n".join(["v", *values]), delimiter="|").typed("v", "decimal") == numbers


@pytest.mark.parametrize(("target", "status"), [("€1.50", "fail"), ("$1.5", "pass"), ("1.5", "pass")])
def test_two_currency_signs_are_a_difference(tmp_path, target, status):
    (tmp_path / "a.csv").write_text("id,v\n1,$1.50\n")
    (tmp_path / "b.csv").write_text(f"id,v\n1,{target}\n", "utf-8")
    assert (
        tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", key=["id"], columns={"v": {"as": "number"}}).status
        == status
    )


def test_skip_footer_shows_what_it_dropped_unless_a_mask_forbids(read):
    assert (
        "skipped 1 line at the end (`2,bob@example.com`)"
        in read("id,email\n1,a\n2,bob@example.com\n", skip_footer=1).notes
    )
    assert "(`2b`)" in read("1a\n2b\n", "t.txt", layout={"id": "1", "v": "2"}, skip_footer=1).notes
    assert "bob" not in str(tieout.profile(Path("t.csv"), skip_footer=1, mask="email").to_dict())
