import io
import json
import re
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from tieout.files import excel


def kinds(opened):
    return [str(column.type.kind) for column in opened.relation.columns]


def workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def test_cells_keep_their_types_and_digits(read):
    rows = [
        ["id", "zip", "rate", "day", "at", "clock", "ok"],
        [1, "007", 0.1234567890123, date(2024, 1, 31), datetime(2024, 1, 31, 13, 5, 0, 123000), time(13, 5), True],
        [123456789012345, "1.50", 1e-12, date(9999, 12, 31), date(2024, 2, 1), time(0, 0), False],
    ]
    opened = read(name=workbook(one=rows))
    assert kinds(opened) == ["integer", "text", "float", "date", "timestamp", "time", "boolean"]
    assert opened.rows == [
        ("1", "007", "0.1234567890123", "2024-01-31", "2024-01-31 13:05:00.123", "13:05:00", "true"),
        ("123456789012345", "1.50", "1e-12", "9999-12-31", "2024-02-01 00:00:00", "00:00:00", "false"),
    ]


def test_a_column_of_mixed_cells_is_text(read):
    cells = [*range(1500), 0.1234567890123, "007", date(2024, 1, 31), True, "#DIV/0!", "NA"]
    opened = read(name=workbook(one=[["n", "v"], *enumerate(cells)]))
    assert [v for _, v in opened.rows[-7:]] == ["1499", "0.1234567890123", "007", "2024-01-31", "true", "#DIV/0!", "NA"]


def test_text_among_numbers_and_dates(read):
    rows = [["n", "d", "m"], [1.234, date(2024, 2, 1), 5], ["1.000,5", "31/01/2024", "NA"]]
    opened = read(name=workbook(one=rows), decimal=",", null_values="NA")
    assert opened.typed("n", "decimal") == ["1.234", "1000.5"]
    assert opened.typed("d", "date") == ["2024-02-01", "2024-01-31"]
    assert kinds(opened)[2] == "integer"


@pytest.mark.parametrize("keys", [{}, {"thousands": "."}])
def test_a_number_cell_keeps_its_point_among_text_with_decimal_commas(read, keys):
    cells = [1.234, "1.000,5", "2.000,5", "3.000,5"]
    opened = read(name=workbook(one=[["n", "v"], *enumerate(cells)]), **keys)
    assert opened.typed("v", "decimal") == ["1.234", "1000.5", "2000.5", "3000.5"]


def test_sixteen_digits_among_text(read):
    assert read(name=workbook(one=[["v"], [4111111111111111], ["A1"]])).rows == [("4111111111111111",), ("A1",)]


def test_durations_are_told_from_days_in_1900(read):
    hours = [timedelta(hours=count) for count in (2, 25, -1.5, 1)]
    rows = [[], [None, "worked", "day", "owed"], [None, hours[0], date(1900, 1, 1), hours[2]]]
    opened = read(name=workbook(one=[*rows, [None, hours[1], date(1900, 1, 2), hours[3]]]))
    assert kinds(opened) == ["interval", "date", "interval"]
    assert opened.rows == [("02:00:00", "1900-01-01", "-01:30:00"), ("25:00:00", "1900-01-02", "01:00:00")]


def test_a_title_empty_rows_and_a_footer(read):
    rows = [[], [None, "Sales"], [], [None, "id", 2024], [None, 1, "#N/A"], [], [None, 2, 6], [], [None, "Total", 6]]
    opened = read(name=workbook(one=rows), skip_footer=1)
    assert (opened.names, opened.rows) == (["id", "2024"], [("1", "#N/A"), ("2", "6")])
    assert "`Sales`" in opened.notes
    assert "skipped 1 empty row" in opened.notes
    assert read(name="t.xlsx", skip=4, header=["a", "b"], skip_footer=1).rows == opened.rows


def test_sheets(read, refusal):
    name = workbook(Blank=[], First=[["a"], [1]], Second=[["b"], [2]], Twice=[["c", "c"], [1, 2]])
    assert read(name=name).names == ["a"]
    assert "`First`, one of 4 sheets" in read(name=name).notes
    assert read(name=name, sheet="second").names == read(name=name, sheet=3).names == ["b"]
    assert "did you mean `Second`?" in refusal(name=name, sheet="Secnod")
    assert "is empty" in refusal(name=name, sheet="Blank")
    assert "t.xlsx:1: two columns are named `c`" in refusal(name=name, sheet="Twice")
    assert "is not a workbook" in refusal(Path(name).read_bytes()[:900], name)
    assert "t.xlsx is empty" in refusal(b"", name)


def test_a_stray_cell_in_the_far_corner(refusal):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("t.xlsx")
    assert "reaches cell XFD1048576, past the limit" in refusal(name="t.xlsx")


def test_workbooks_whose_columns_differ_in_type(read):
    workbook("a.xlsx", one=[["id", "v"], [1, 2]])
    workbook("b.xlsx", one=[["V", "id"], [2.5, "x"]])
    assert read(name="*.xlsx").rows == [("1", "2.0"), ("x", "2.5")]


def test_numbers_that_stand_for_dates(read):
    opened = read(name=workbook(one=[["a", "b"], [20240131, 45322.5]]), date_format={"a": "%Y%m%d", "b": "excel"})
    assert (opened.typed("a", "date"), opened.typed("b", "timestamp")) == (["2024-01-31"], ["2024-01-31 12:00:00"])


def edited(name, pattern, replacement, member="xl/worksheets/sheet1.xml"):
    """The workbook as another writer would have left it."""
    with zipfile.ZipFile(io.BytesIO(Path(name).read_bytes())) as old, zipfile.ZipFile(name, "w") as new:
        for each in old.namelist():
            text, count = (
                re.subn(pattern, replacement, old.read(each).decode()) if each == member else (old.read(each), 1)
            )
            assert count
            new.writestr(each, text)
    return name


def ods(*cells, repeated=1):
    """A sheet with the columns n and v. Each of `cells` is the attributes of one in v."""
    names = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{n}</text:p></table:table-cell>' for n in "nv"
    )
    rows = "".join(
        f'<table:table-row table:number-rows-repeated="{repeated}">'
        f'<table:table-cell office:value-type="float" office:value="1"/><table:table-cell {cell}/></table:table-row>'
        for cell in cells
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"<table:table-row>{names}</table:table-row>{rows}"
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return "t.ods"


@pytest.mark.parametrize(
    ("stored_as", "values", "kind", "meant"),
    [
        ("time", ["PT09H00M00S", "PT23H59M59.5S"], "time", ["09:00:00", "23:59:59.5"]),
        ("time", ["PT25H05M00S", "-PT01H30M00S", "PT1H"], "interval", ["25:05:00", "-01:30:00", "01:00:00"]),
        ("date", ["2024-01-31", "1899-12-31"], "date", ["2024-01-31", "1899-12-31"]),
        ("date", ["2024-01-31", "2024-01-31T13:05:00"], "timestamp", ["2024-01-31 00:00:00", "2024-01-31 13:05:00"]),
    ],
)
def test_dates_and_times_in_an_ods_sheet(read, stored_as, values, kind, meant):
    opened = read(name=ods(*(f'office:value-type="{stored_as}" office:{stored_as}-value="{v}"' for v in values)))
    assert (kinds(opened)[1], [v for _, v in opened.rows]) == (kind, meant)


def test_dates_stored_as_iso_text_are_dates(read):
    book = openpyxl.Workbook(iso_dates=True)
    for row in ["abc", [date(2024, 1, 31), datetime(2024, 1, 31, 1, 2, 3), time(1, 2, 3)]]:
        book.active.append(list(row))
    book.save("t.xlsx")
    opened = read(name="t.xlsx")
    assert kinds(opened) == ["date", "timestamp", "time"]
    assert opened.rows == [("2024-01-31", "2024-01-31 01:02:03", "01:02:03")]


@pytest.mark.parametrize("error", ["#SPILL!", "#GETTING_DATA", "#CALC!", "#REF!"])
def test_an_error_cell_is_its_text(read, error):
    name = edited(workbook(one=[["v"], [5], ["#N/A"]]), "#N/A", error)
    assert read(name=name).rows == [("5",), (error,)]


FORMULAS = [["qty", "total"], [5, 10], [6, "=A3*2"]]


@pytest.mark.parametrize(
    "saved",
    [
        lambda: workbook(one=FORMULAS),
        lambda: edited(workbook(one=FORMULAS), "<v ?/>|<v></v>", ""),
        lambda: edited(workbook(one=FORMULAS), "<v ?/>|<v></v>", "<v>0</v>"),  # as XlsxWriter does
        lambda: edited(
            ods('office:value-type="float" office:value="2"', 'table:formula="of:=1"'), ">v<", ">total<", "content.xml"
        ),
    ],
)
def test_a_formula_that_was_never_calculated_is_an_error_if_its_column_is_used(checks, tmp_path, monkeypatch, saved):
    monkeypatch.chdir(tmp_path)
    results = checks(
        f"""
        datasets: {{d: {{file: {saved()}}}, above: {{file: {saved()}, skip_footer: 1}}}}
        checks:
          unused: {{kind: rules, dataset: d, rules: [{{metric: row_count, eq: 2}}]}}
          footer: {{kind: rules, dataset: above, rules: [{{column: total, gt: 0}}]}}
          named: {{kind: rules, dataset: d, rules: [{{column: total, optional: true, gt: 0}}]}}
          in_sql: {{kind: rules, dataset: d, rules: [{{sql: "total is not null"}}]}}
        """
    )
    assert [check["status"] for check in results.values()] == ["pass", "pass", "error", "error"]
    assert ":3: `total` has a formula that was never calculated" in json.dumps(results["named"])


def test_a_formula_is_its_last_result(read):
    cells = '<c r="B2"><f>A2-5</f><v>0</v></c><c r="C2" t="str"><f>""</f><v></v></c>'
    cells += '<c r="D2"><f t="shared" si="0"/><v>7</v></c>'
    name = edited(workbook(one=[list("abcd"), [5, "=A2"]]), '<c r="B2".*?</c>', cells)
    assert read(name=name).rows == [("5", "0", None, "7")]


def test_a_sheet_is_judged_by_its_filled_cells(read, refusal):
    book = openpyxl.Workbook()
    book.active.append(["v"])
    book.active.append([1])
    book.active["XFD1048576"].number_format = "0.00"
    book.create_sheet("far")["A1"] = book["far"]["GA1000000"] = 1
    book.save("t.xlsx")
    assert read(name="t.xlsx").rows == [("1",)]
    edited("t.xlsx", "<dimension [^>]*>", "", "xl/worksheets/sheet2.xml")
    assert "reaches cell GA1000000, past the limit" in refusal(name="t.xlsx", sheet="far")


def test_a_workbook_that_outgrows_its_memory_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(excel, "MAX_MEMORY", 3 * 10**8)
    cell = f'office:value-type="string" office:string-value="{"x" * 30_000}"'
    assert "t.ods does not fit in memory" in refusal(name=ods(cell, repeated=1_000_000))


def test_an_ods_sheet_that_repeats_its_cells_past_the_limit(refusal):
    cell = 'table:number-columns-repeated="1000" office:value-type="float" office:value="1"'
    assert "more cells than the limit" in refusal(name=ods(cell, repeated=1_000_000))


def test_rows_above_a_remark_are_not_a_title(refusal):
    assert "set `skip: 2` or `skip: 0`" in refusal(
        name=workbook(one=[["tag"], ["a"], ["b", "check"], ["c"], ["d"], ["e"]])
    )


def test_numbers_among_text_are_flagged_so_that_type_text_cannot_pass(read):
    opened = read(name=workbook(one=[["code", "name"], ["007", "a"], [8, "b"]]))
    assert [column.type.mixed for column in opened.dataset.columns] == [True, False]
    assert read(name="t.xlsx", query="select code as c from file").dataset.columns[0].type.mixed
