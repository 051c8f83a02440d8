"""Accept files: what an entry covers, and what the file survives."""

import csv
import re

import pytest

import tieout

SOURCE = 'id,v,w\n007,10.50,2026-01-02\n12345678901234567890,=1+1,é\n3,"a\nb",x\n4,same,same\n'
TARGET = "id,v,w\n007,1e3,1/2\n12345678901234567890,,é\n4,same,same\n5,-,TRUE\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ok.csv"


@pytest.fixture
def diff(tmp_path):
    def diff(source=SOURCE, target=TARGET, key="id", **options):
        for name, text in (("a", source), ("b", target)):
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        result = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", key=key, **options).to_dict()
        return result["checks"][0] if result["checks"] else result

    return diff


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, encoding="utf-8", **format):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **format)
        writer.writeheader()
        writer.writerows(rows)


def test_the_file_has_no_cell_that_a_spreadsheet_would_change(diff, path):
    diff(write_accept=path)
    rows = read(path)
    assert [list(row.values())[:6] for row in rows] == [
        ["diff", "changed", 'id="007"', "v", '"10.50"', '"1e3"'],
        ["diff", "changed", 'id="007"', "w", '"2026-01-02"', '"1/2"'],
        ["diff", "changed", 'id="12345678901234567890"', "v", '"=1+1"', "NULL"],
        ["diff", "extra", 'id="5"', "", "", 'v="-", w="TRUE"'],
        ["diff", "missing", 'id="3"', "", r'v="a\nb", w="x"', ""],
    ]
    assert all(re.match('[a-zN"]|$', cell) for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("encoding", "format"),
    [("cp1252", {"delimiter": ";"}), ("utf-16", {"delimiter": "\t"}), ("utf-8-sig", {"quoting": csv.QUOTE_ALL})],
)
def test_it_survives_being_edited_and_saved(diff, path, encoding, format):
    diff(write_accept=path)
    rows = [dict(reversed([*row.items(), ("Signed by", "Zoë")])) for row in reversed(read(path))]
    rows = [row | {"reason": "agreed; café,\nsee ticket", "until": "12/31/2099 0:00"} for row in rows]
    save(path, [*rows, dict.fromkeys(rows[0], "")], encoding, **format)
    check = diff(accept=path)
    assert (check["status"], check["accepted"], check["changed"]) == ("pass", 4, 2)
    assert check["accept"]["reasons"] == [{"reason": rows[0]["reason"], "until": "12/31/2099 0:00", "entries": 5}]


def test_an_entry_covers_its_very_values_and_nothing_else(diff, path):
    long = "x" * 3000
    source = f"id,v,w\n1,a,a\n2,b,b\n3,c,c\n4,{long}1,d\n5,e,e\n6,f,f\n7,g,g\n"
    diff(source, "id,v,w\n1,A,a\n2,B,b\n3,c,c\n6,F,f\n7,G,g\n", write_accept=path)
    later = "id,v,w\n1,A,worse\n2,BB,b\n3,A,c\n6,f,f\n7,G,g\n"
    check = diff(source.replace("x1", "x2"), later, accept=path)
    assert (check["status"], check["accepted"]) == ("fail", 2)
    assert "2 accepted, 4 not" in check["message"]
    assert [(row["source"]["id"], row["changed"]) for row in check["samples"]] == [
        ("1", ["w"]),
        ("2", ["v"]),
        ("3", ["v"]),
        ("4", []),
    ]
    assert check["accept"]["unneeded_rows"] == [3, 4, 6]
    assert any(note.endswith("3 entries are no longer needed, in rows 3, 4, 6") for note in check["notes"])


@pytest.mark.parametrize("key", ["id", []])
def test_each_copy_of_a_row_needs_an_entry(diff, path, key):
    diff("id,v\n1,a\n", "id,v\n" + "1,a\n" * 3, key, write_accept=path)
    save(path, read(path) * 2)
    check = diff("id,v\n1,a\n", "id,v\n" + "1,a\n" * 4, key, accept=path)
    assert (check["status"], check["extra"], check["accepted"]) == ("fail", 3, 2)


def test_a_masked_difference_is_listed_by_a_salted_digest(diff, path, tmp_path):
    source, target = "id,v\nann@x,secret1\nbob@x,secret2\n", "id,v\nann@x,secret3\n"
    for each in (path, tmp_path / "other.csv"):
        diff(source, target, mask=["id", "v"], write_accept=each)
    assert not re.search("@x|secret", path.read_text())
    assert read(path)[0]["id"].split("-")[1] != read(tmp_path / "other.csv")[0]["id"].split("-")[1]
    assert diff(source, target, mask=["id", "v"], accept=path)["accepted"] == 2
    assert diff(source, target.replace("3", "4"), mask=["id", "v"], accept=path)["accepted"] == 1


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"target": '"1e4"'}, "ok.csv:2: this entry is not as --write-accept wrote it"),
        ({"id": ""}, "ok.csv:2: this entry is not as --write-accept wrote it"),
        ({"until": "soon"}, "ok.csv:2: `until` is `soon`, which is not a date"),
        ({"check": ""}, "ok.csv:2: this entry names no `check`"),
    ],
)
def test_a_spoilt_entry_is_an_error(diff, path, edit, cause):
    diff(write_accept=path)
    first, *rest = read(path)
    save(path, [first | edit, *rest])
    check = diff(accept=path)
    assert check["status"] == "error"
    assert cause in check["message"]


def test_a_file_that_lists_no_differences_is_not_replaced(diff, path):
    path.write_text("id,amount\n1,2\n")
    assert "not a file that --write-accept wrote" in diff(write_accept=path)["message"]
    assert path.read_text() == "id,amount\n1,2\n"


SUITE = """
timezone: Pacific/Auckland
datasets: {a: {file: a.csv}, b: {file: b.csv}}
checks:
  one: {kind: compare, source: a, target: b, key: id, accept: ok.csv}
  "007": {kind: compare, source: a, target: b, key: id, accept: ok.csv}
"""


@pytest.fixture
def signed(diff, suite, path):
    """The entries of a suite of two checks, which have the same differences."""
    diff()
    tieout.run(suite(SUITE.replace(", accept: ok.csv", "")), write_accept=path)
    suite(SUITE)
    return read(path)


def test_entries_are_for_their_own_check_and_expire(signed, path, checks):
    save(
        path,
        [
            row | {"until": "3/4/2026" if row["kind"] == "extra" else "3/31/2026"}
            for row in signed
            if row["check"] == "one"
        ],
    )
    last_day, after = (checks(SUITE, now=f"2026-03-04T{hour}:30Z") for hour in (10, 11))
    assert [last_day[name]["accepted"] for name in ("one", "007")] == [4, 0]
    assert (after["one"]["accepted"], after["one"]["accept"]["expired_rows"]) == (3, [5])
    save(path, [row | {"until": "46085"} for row in signed])
    assert [checks(SUITE, now=f"2026-03-0{day}")["one"]["accepted"] for day in (4, 5)] == [4, 0]
    save(path, [row | {"until": "3/4/2026"} for row in signed])
    assert checks(SUITE, now="2026-03-01")["007"]["status"] == "pass"
    assert "day or month first" in checks(SUITE, now="2026-03-20")["007"]["message"]


def test_rewriting_keeps_what_people_wrote(signed, path, tmp_path):
    save(path, [row | {"reason": f"why {n}", "until": "2099-01-01", "by": "Ann"} for n, row in enumerate(signed)])
    (tmp_path / "b.csv").write_text(TARGET.replace("1e3", "2e3"), encoding="utf-8")
    new = tmp_path / "new.csv"
    tieout.run(tmp_path / "tieout.yml", only="one", write_accept=new)
    expected = [(f"why {n}", "2099-01-01", "Ann") if n != 5 else ("", "", "") for n in range(10)]
    assert [(row["reason"], row["until"], row["by"]) for row in read(new)] == expected
    (tmp_path / "tieout.yml").write_text(SUITE.replace(", accept: ok.csv", ""))
    tieout.run(tmp_path / "tieout.yml", write_accept=new)
    assert [(row["reason"], row["until"], row["by"]) for row in read(new)] == [("", "", ""), *expected[1:]]


def test_entries_hold_from_the_command_line_to_a_suite_and_another_engine(load, checks, path):
    sql = (
        "create table t (id int, v decimal(9,{}), seen $timestamp); insert into t values (1, {}, '2026-01-01 10:00:00')"
    )
    tieout.diff(
        f"{load('duckdb', sql.format(2, 1.5))}#t", f"{load('duckdb', sql.format(2, 2))}#t", key="id", write_accept=path
    )
    text = "checks: {shop: {kind: compare, source: 'old#t', target: 'new#t', key: id, accept: ok.csv}}"
    assert (
        checks(text, old=load("sqlite", sql.format(4, 1.5)), new=load("duckdb", sql.format(4, 2)))["shop"]["accepted"]
        == 1
    )


def test_no_differences_make_a_file_that_accepts_none(diff, path):
    diff(SOURCE, SOURCE, write_accept=path)
    check = diff(accept=path)
    assert (check["status"], check["accepted"]) == ("fail", 0)


def test_entries_of_one_table_neither_cover_nor_replace_those_of_another(load, path):
    create = "create table a (id int primary key); create table b (id int primary key);"
    old, new = (
        load("sqlite", f"{create} insert into a values {rows}; insert into b values {rows}")
        for rows in ("(1), (2)", "(1)")
    )
    tieout.diff(f"{old}#a", f"{new}#a", write_accept=path)
    assert [tieout.diff(f"{old}#{t}", f"{new}#{t}", accept=path).status for t in "ab"] == ["pass", "fail"]
    tieout.diff(f"{old}#b", f"{new}#b", write_accept=path)
    assert [row["check"] for row in read(path)] == ["a", "b"]
    assert tieout.diff(old, new, accept=path).status == "pass"
