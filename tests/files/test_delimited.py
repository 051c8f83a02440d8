import csv
import gzip
import io
import random
from pathlib import Path

import pytest

from tieout.core.types import MAX_COLUMNS
from tieout.files import delimited
from tieout.suite.files import MAX_LINE_BYTES

CLEAN = [("007", "Zoë"), ("2", None)]


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """A large file is parsed by the queries themselves, and must read the same."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGEST_STORED", 0)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("id,name\n007,Zoë\n2,\n", ""),
        ('\ufeff"id","name"\r\n"007","Zoë"\r\n"2",""', ""),
        ("id,name\r007,Zoë\r2,\r", ""),
        ("id,name\r\n007,Zoë\n2,\r", ""),
        ("\n\n id , name\n\n007,Zoë\n   \n2,\n\n\n\x1a", ""),
        ("id;name\n007;Zoë\n2;\n", "the delimiter is a semicolon"),
        ("id\tname\n007\tZoë\n2\t\n", "the delimiter is a tab"),
        ("id|name\n007|Zoë\n2|\n", "the delimiter is a pipe"),
        ('id, name\n007, "Zoë"\n2, \n', "space after"),
        ("Sales, 2024\n\nid;name\n007;Zoë\n2;\n", "skipped 2 lines of title above the header (`Sales, 2024`)"),
        ('"Sales\n2024",\n,\nid,name\n007,Zoë\n2,\n', "of title"),
        ("sep=;\nid;name\n007;Zoë\n2;\n", "the `sep=` line"),
        ('\ufeff"sep=^"\r\nSales\r\nid^name\r\n007^Zoë\r\n2^\r\n', "1 line of title"),
        ("Sales\nid;name\n007;Zoë\n2;\n", "1 line of title"),
        ("id,name,\n007,Zoë,\n2,,\n", "1 column with no name and no values"),
        ("id,name\r\n007,Zoë\r\n2,\r\n,\r\n,\r\n", "skipped 2 rows of empty fields"),
    ],
)
def test_files_as_people_save_them(read, size, content, note):
    opened = read(content)
    assert (opened.names, opened.rows) == (["id", "name"], CLEAN)
    assert note in opened.notes if note else not opened.notes


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("a,b,c\nby,me\nid,name\n007,Zoë\n2,\n", {"skip": 2}),
        ('id,name\n007,Zoë\n2,\n\n"2 rows\nend\n\n', {"skip_footer": 2}),
        ("007,Zoë\n2,\n", {"header": ["id", "name"]}),
        ("id||name\n007||Zoë\r\n2||\n", {"delimiter": "||"}),
        ("id,name\n'007','Zoë'\n2,NA\n", {"quote": "'", "null_values": ["NA", "-"]}),
        ("id,name\n007,Zoë\n,\n2,\n", {"empty_rows": "skip"}),
    ],
)
def test_keys(read, size, content, keys):
    opened = read(content, **keys)
    assert (opened.names, opened.rows) == (["id", "name"], CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32-be", "cp1252", "cp037", "gb18030", "utf-8-sig"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_plain_and_gzipped(read, encoding, pack):
    assert read(pack("id,name\n007,Zoë\n2,\n".encode(encoding)), encoding=encoding).rows == CLEAN


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a,b\n1,2\n3,4,5\n", "t.csv:3: this row has 3 fields, but the header has 2"),
        ("a,b\n1,2\n3,4,\n", "t.csv:3: this row has 3 fields"),
        ("a,b\n1,2,3\n4,5,6\n", "t.csv:2: this row has 3 fields"),
        ('Title\n\na,b\n"1\n\n1",2\n\n3\n4,5\n', "t.csv:8: this row has 1 field,"),
        ("a,b\n" + "1,2\n" * 25_000 + "3", "t.csv:25002: this row has 1 field, but the header has 2; the file was cut"),
        ('a,b\n1,2\n3,"x\n4,y\n', "t.csv:3: a quote that opens in this row is not closed"),
        ('"a,b\n1,2\n', "t.csv:1: a quote"),
        ('a,b\n1,"x"y\n', "t.csv:2: text follows a closing quote"),
        ('a,b\n1," "\n2,"x" "y"\n', "t.csv:3: text follows a closing quote"),
        ('a,b\n1, "x\n', "t.csv:2: a quote that opens in this row is not closed"),
        ('a,b\n1,2,"\n"\n', "t.csv:2: this row has 3 fields"),
        ("a\n1\n2,\n", "t.csv:3: this row has 2 fields"),
        ("a\n1,2\n3,4\n", "t.csv:2: this row has 2 fields"),
        ("note\na\nb,c\nd\n", "t.csv:3: this row has 2 fields"),
        ("a,b,a\n1,2,3\n", "t.csv:1: two columns are named `a`"),
        ("Group,,Other,\na,b,c,d\n1,2,3,4\n", "t.csv:1: this line leaves 2 columns without a name"),
        ("a,b;c\n1,2;3\n", "set `delimiter`"),
        ("sep=;\na;b\n1;2;3\n", "t.csv:3: this row has 3 fields"),
        ("tags\nred\nred;blue\nblue;red\nred;green\n", "t.csv:3: this line may be the header below a title"),
        ("tags\nred|blue\npink|grey\n", "set `skip: 1` if it is the header, or else `skip: 0` or `delimiter`"),
        ("tags\n\nred;blue\nblue;red\n", "t.csv:3: this line may be the header"),
        ("name\nSmith, Jo\nDoe, Al\n", "t.csv:2: this line may be the header"),
        ("id,\nx,y\nz,w\n", "t.csv:2: this line may be the header"),
        ("id,tags\n1,a|b|c\n2,d|e|f\n3,g|h|i\n4,j,k|l|m\n", "t.csv:5: this row has 3 fields"),
        (b"a,b\n1,2\n3,\xe9\n", "t.csv:3: these bytes are not utf-8; set `encoding`"),
        (b"a,b\n1,\xc3", "t.csv:2: these bytes are not utf-8"),
        ("a,b\n1,2\n".encode("utf-16"), "t.csv:1: these bytes are not utf-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "`encoding: utf-16-le`"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 999, mtime=0)[:-9], "t.csv is a gzip file that was cut off"),
        (b"PK\x03\x04\x14\x00", "t.csv is a zip file that was cut off"),
        ("", "t.csv is empty"),
        ("\ufeff\n \n", "t.csv is empty"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_named_with_its_place(refusal, size, content, said):
    assert said in refusal(content)


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["by DuckDB", "by Python"])
@pytest.mark.parametrize("delimiter", [",", "||"])
def test_spaces_outside_quotes_read_alike_whatever_the_line_ends(read, end, delimiter):
    meant = {
        ' "x"': "x",
        '"x"  ': "x",
        ' "x,y" ': "x,y",
        '  "x"': '  "x"',
        'x "y" ': 'x "y" ',
        '" x"': " x",
        '" "': " ",
    }
    meant |= {' "x\n ""y"", z" ': 'x\n "y", z', '"x, ""y"" z"': 'x, "y" z'}
    lines = "".join(f"{typed},{typed}\n" for typed in meant)
    content = f"a,b\n{lines}1,2{end}".replace(",", delimiter)
    values = [value.replace(",", delimiter) for value in meant.values()]
    assert read(content, delimiter=delimiter).rows == [*zip(values, values, strict=True), ("1", "2")]


def test_quoted_spaces_are_data_where_a_space_follows_each_delimiter(read):
    assert read('a, b\n1, " x"\n2,  "y"\n').rows == [("1", " x"), ("2", "y")]


@pytest.mark.parametrize(("footer", "keys"), [(b"", {}), (b"end\n", {"skip_footer": 1})])
def test_bad_bytes_are_found_in_a_column_that_no_rule_reads(checks, tmp_path, size, footer, keys):
    (tmp_path / "t.csv").write_bytes(b"a,b\n" + b"1,2\n" * 70_000 + b"3,\xe9\n" + footer)
    rules = "[{column: a, not_null: true}]"
    dataset = {"file": "t.csv", **keys}
    [check] = checks(
        f"{{datasets: {{t: {dataset}}}, checks: {{c: {{kind: rules, dataset: t, rules: {rules}}}}}}}"
    ).values()
    assert check["status"] == "error"
    assert "t.csv:70002: these bytes are not utf-8" in check["message"]


def test_bad_bytes_are_found_in_skipped_lines(refusal):
    assert "t.csv:1: these bytes are not" in refusal(b"\xe9\na,b\n1,2\n", skip=1)
    assert "t.csv:3: these bytes are not" in refusal(b"a,b\n1,2\n\xe9\n", skip_footer=1)


def test_big5_points_to_the_code_page_of_windows(refusal):
    assert "t.csv:2" in (said := refusal("a\n恒\n".encode("cp950"), encoding="big5"))
    assert "cp950" in said


def test_limits(refusal, read):
    assert "t.csv:2: this line is longer than the limit" in refusal("a,b\n1," + "x" * MAX_LINE_BYTES + "\n2,3\n")
    assert "t.csv:1: this line is longer than the limit" in refusal("x" * 2 * MAX_LINE_BYTES)
    assert "the limit is 5,000" in refusal(",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)))
    assert len(read("a,b\n1," + "x" * 3_000_000 + "\n").rows[0][1]) == 3_000_000


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blank_lines_between_the_rows_of_one_column_are_rows(read, size, end):
    assert read("v\n1\n\n2\n\n\n".replace("\n", end)).rows == [("1",), (None,), ("2",)]
    assert read("v\n\r\n1\n").rows == [(None,), ("1",)]
    assert read('v\r\n1\n\n""\n').rows == [("1",), (None,), (None,)]


def test_rows_of_empty_fields_amid_the_data_are_rows(read):
    opened = read("a,b\n1,2\n,\n3,4\n")
    assert opened.rows == [("1", "2"), (None, None), ("3", "4")]
    assert "kept 1 row of empty fields" in opened.notes
    assert len(read("a,b\n1,2\n,\n", empty_rows="keep").rows) == 2


def test_the_first_line_end_may_be_inside_quotes(read, size):
    assert read('1,"a\nb"\r\n2,c\r\n', header=False).rows == [("1", "a\nb"), ("2", "c")]
    assert read('id,"long\nname"\r\n2,c\r\n').rows == [("2", "c")]


def test_names(read):
    assert read(',id,ID,"a""b"\n0,1,2,3\n').names == ["column1", "id", "ID", 'a"b']
    assert read("id,ID\n1,2\n").rows == [("1", "2")]
    assert read("1,2\n3,4\n", header=False).names == ["column1", "column2"]
    assert "`header: false`" in read("1,2\n3,4\n").notes
    assert read("a,b\n").rows == []


def test_a_total_is_a_row_but_is_pointed_out(read):
    opened = read("item,n\na,1\nTotal,1\n")
    assert len(opened.rows) == 2
    assert "skip_footer: 1" in opened.notes


def test_quotes_escaped_with_a_backslash_or_not_special(read):
    assert read('a,b\n1,"x \\"y\\", z"\n', escape="\\").rows == [("1", 'x "y", z')]
    assert read('a\tb\n1\t"Big" Jim\n', quote="none").rows == [("1", '"Big" Jim')]


@pytest.mark.parametrize("seed", range(6))
def test_random_tables_come_back_as_written(read, size, seed):
    draw = random.Random(seed)
    rows = [
        (str(number), *("".join(draw.choices("ab,;\"\n\r\t \\é恒'", k=draw.randint(0, 5))) for _ in range(3)))
        for number in range(60)
    ]
    text, delimiter = io.StringIO(), draw.choice(",;\t|")
    for row in [("id", "x", "y", "z"), *rows]:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter).writerow(row)
        text.write(
            line.getvalue().removesuffix("\r\n") + draw.choice([["\n"], ["\r\n"], ["\n", "\r\n", "\r"]][seed % 3])
        )
    assert read(text.getvalue()).rows == [tuple(cell or None for cell in row) for row in rows]


def test_a_glob_matches_columns_by_name(read, size):
    Path("in [1]/deep").mkdir(parents=True)
    Path("in [1]/a.csv").write_text("id,v\n1,x\n")
    Path("in [1]/deep/b.csv.gz").write_bytes(gzip.compress(b"V;w;ID\ny;z;2\n"))
    opened = read(name="in [1]/**/*.csv*")
    assert (opened.names, opened.rows) == (["id", "v", "w"], [("1", "x", None), ("2", "y", "z")])
    assert "a.csv: has no `w`" in opened.notes


def test_a_name_with_brackets_is_not_taken_for_a_glob(read):
    Path("a1.csv").write_text("v\nwrong\n")
    assert read("v\nright\n", "a[1].csv").rows == [("right",)]


def test_files_that_are_not_there(refusal):
    Path("orders.csv").write_text("a\n1\n")
    Path("orders.jsonl").write_text("{}\n")
    assert "no file matches x*.csv" in refusal(name="x*.csv")
    assert "did you mean `orders.csv`?" in refusal(name="order.csv")
    assert "differ in format" in refusal(name=".")
    assert "differ in format" in refusal(name="orders.*")


def test_a_header_is_no_title_because_the_values_hold_another_delimiter(read):
    opened = read("id,genres\n1,drama|war|epic\n2,comedy|family|music\n")
    assert (opened.names, len(opened.rows), opened.notes) == (["id", "genres"], 2, "")


def test_keys_settle_a_doubtful_title(read):
    content = "tags\nred;blue\npink;grey\n"
    assert read(content, skip=0).names == read(content, delimiter=",").names == ["tags"]
    assert read(content, skip=1).names == read(content, delimiter=";").names == ["red", "blue"]


def test_spaces_after_delimiters_are_judged_by_the_whole_file(read):
    spaced, bare = "1, x\n" * 300, "2,y\n" * 400
    assert sorted(read(f"a, b\n{spaced}{bare}").rows) == sorted(read(f"a, b\n{bare}{spaced}").rows)
    assert read(name="t.csv").rows[-1] == ("1", " x")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_escape_that_escapes_nothing_is_text_whatever_the_line_ends(read, size, end):
    opened = read(f'a,b\nC:\\data,"x\\"y"{end}\\N,"z\\\\"\n', escape="\\")
    assert opened.rows == [("C:\\data", 'x"y'), ("\\N", "z\\")]
    assert read(f'a,b\n1,"C:\\data"{end}', escape="\\").rows == [("1", "C:\\data")]
    assert read(f'a,b\n\\\\host,"\\\\"{end}', escape="\\").rows == [("\\\\host", "\\")]


def test_a_small_gzip_file_that_holds_a_vast_line_is_refused_before_its_end(refusal):
    endless = gzip.compress(b"a,b\r\n1,2\r\n") + gzip.compress(b"x" * 2**20) * 12 + b"never reached"
    assert "t.csv:3: this line is longer than the limit" in refusal(endless)


def test_a_row_of_many_lines_has_the_limit_of_a_line(refusal):
    said = refusal("a,b\n1,2\n3," + f'"{"x" * 1000}\n",' * 9000)
    assert "t.csv:3: a quote that opens in this row is not closed within the limit" in said


@pytest.mark.parametrize("header", ["a", "a,b"])
def test_many_blank_lines_at_the_end(read, header):
    assert len(read(f"{header}\r\n{header}\r\n" + "\r\n" * 200_000).rows) == 1


@pytest.mark.parametrize("rule", ["{metric: row_count, gt: 0}", "{has_columns: [a]}", "{column: a, not_null: true}"])
@pytest.mark.parametrize("last", ["3,4,5", "3", '3,"4'])
def test_a_fault_is_found_by_a_rule_that_reads_other_columns(checks, tmp_path, size, rule, last):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 5000 + f"{last}\n")
    [check] = checks(
        f"{{datasets: {{t: {{file: t.csv}}}}, checks: {{c: {{kind: rules, dataset: t, rules: [{rule}]}}}}}}"
    ).values()
    assert check["status"] == "error"
