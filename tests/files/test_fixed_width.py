import gzip
import random

import pytest

from tieout.files import input_file

LAYOUT = {"id": "1-3", "name": "4-9", "amount": {"at": "10-14", "scale": 2}}
ROWS = [("007", "Amy", "123.45"), ("008", None, "-0.50")]
RECORDS = ["007Amy   12345", "008      -0050"]


@pytest.mark.parametrize(("encoding", "name"), [("cp950", "許功蓋"), ("shift_jis", "表ｱソ"), ("utf-8", "恒é")])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r", b""])
def test_positions_count_bytes(read, encoding, name, end):
    content = b"001" + name.encode(encoding).ljust(6) + b"00100" + end + b"002Amy   00000" + end
    assert read(content, layout=LAYOUT, encoding=encoding).rows == [("001", name, "1.00"), ("002", "Amy", "0.00")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp950"])
def test_positions_count_characters(read, encoding):
    content = "001許功蓋\u3000  00100\n".encode(encoding)
    assert read(content, layout=LAYOUT, encoding=encoding, unit="chars").rows == [("001", "許功蓋", "1.00")]


@pytest.mark.parametrize("end", ["", "\n", "\x85", "\r\n"])
def test_ebcdic(read, end):
    content = "".join(record + end for record in RECORDS).encode("cp037")
    assert read(gzip.compress(content), layout=LAYOUT, encoding="cp037").rows == ROWS


@pytest.mark.parametrize(
    ("content", "keys", "note"),
    [
        ("\ufeff{0}\n\n  \n{1}\n\n\x1a", {}, ""),
        ("HEAD\n{0}\n{1}\nEND 2\n\n", {"skip": 1, "skip_footer": 1}, "skipped 1 line at the end"),
        ("{0}{1}\n", {}, "records of 14 bytes"),
        ("{0}xx{1}yy", {"record_length": 16}, ""),
        ("{0}xx\n{1}yy\n", {}, "lines have 16 bytes"),
        ("{0}   \n{1}", {}, ""),
    ],
)
def test_what_surrounds_the_records(read, content, keys, note):
    opened = read(content.format(*RECORDS), layout=LAYOUT, **keys)
    assert opened.rows == ROWS
    assert note in opened.notes if note else not opened.notes


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{0}\n\n008      -00\n{1}\n", "t.csv:3: this line has 12 bytes, but `amount` ends at 14"),
        ("{0}\n009Zoë   00100\n", "t.csv:2: this line has text past position 14"),
        ("{0}{1}009\n", "t.csv:1: this line has text past position 14"),
        ("{0}009", "t.csv:1: this line has text past position 14"),
        ("{0}{1}009", "t.csv:3: this record has 3 of its 14 bytes"),
        ("{0}\n009Amy  é0010\n", "t.csv:2: `name` cuts a character in two"),
        ("{0}\n009Amy\udce9  00100\n", "t.csv:2: these bytes are not utf-8"),
        ("{0}\n009Amy\x1f  00100\n", "t.csv:2: this record holds the control character"),
        ("", "t.csv is empty"),
    ],
)
def test_a_fault_is_named_with_its_place(refusal, content, said):
    assert said in refusal(content.format(*RECORDS).encode(errors="surrogateescape"), layout=LAYOUT)


def test_trimmed_lines(read, refusal):
    layout = {"id": "1", "name": "2-6"}
    opened = read("1Amy\n2Bobby\n", layout=layout)
    assert opened.rows == [("1", "Amy"), ("2", "Bobby")]
    assert "1 line shorter than the layout" in opened.notes
    assert "t.csv:2" in refusal("1Amy  \n2Bo", layout=layout)
    assert "`pad: true`" in refusal("1Amy\n2\n", layout=layout)
    assert read("1Amy\n2\n", layout=layout, pad=True).rows == [("1", "Amy"), ("2", None)]


def test_one_column_keeps_blank_lines_between_its_rows(read):
    assert read("ab\n\ncd\n\n", layout={"v": "1-2"}).rows == [("ab",), (None,), ("cd",)]


def test_implied_decimals(read):
    typed = ["01234", "   -5", "0012-", "+0000", "-0000", "12.5 ", "1 2 3", "99999", "     "]
    content = "".join(f"x{value}\n" for value in typed)
    opened = read(content, layout={"x": "1", "v": {"at": "2-6", "scale": 3}}, null_values=["99999"], decimal=",")
    assert opened.typed("v", "decimal") == ["1.234", "-0.005", "-0.012", "0.000", "0.000", "12.5", None, None, None]


def test_a_sign_punched_over_the_last_digit(read):
    opened = read("012{\n012C\n012}\n012R\n0125\n", layout={"v": {"at": "1-4", "scale": 1, "overpunch": True}})
    assert opened.typed("v", "decimal") == ["12.0", "12.3", "-12.0", "-12.9", "12.5"]


@pytest.mark.parametrize("end", [b"\r\n", b""])
def test_records_that_straddle_the_pieces_of_a_file(read, monkeypatch, end):
    monkeypatch.setattr(input_file, "CHUNK", 997)
    draw = random.Random(3)
    rows = [(f"{n:05}", "".join(draw.choices("許功a", k=draw.randint(1, 3)))) for n in range(9000)]
    content = b"".join(id.encode() + name.encode("cp950").ljust(6) + end for id, name in rows)
    opened = read(content, layout={"id": "1-5", "name": "6-11"}, encoding="cp950", skip=100, skip_footer=200)
    assert opened.rows == rows[100:-200]


@pytest.mark.parametrize("at", ["0-3", "5-2", "a"])
def test_positions_that_cannot_be(refusal, at):
    assert "counted from 1" in refusal("abc\n", layout={"v": at})


def test_a_scaled_field_with_its_own_point_follows_decimal(read):
    opened = read("12,50\n01250\n", "t.txt", layout={"v": {"at": "1-5", "scale": 2}}, decimal=",")
    assert opened.typed("v", "decimal") == ["12.50", "12.50"]


def test_blank_lines_have_a_limit(refusal):
    assert "limit of 2,000,000 blank lines" in refusal("ab\n" + "\n" * 2_000_001, "t.txt", layout={"v": "1-2"})
