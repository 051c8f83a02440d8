"""Settings that could let a real difference through."""

import pytest
from engines import RICHLY_TYPED

import tieout


def files(folder, source, target):
    for name, values in (("a.csv", source), ("b.csv", target)):
        (folder / name).write_text("id;v\n" + "".join(f"{n};{value}\n" for n, value in enumerate(values)))
    return folder / "a.csv", folder / "b.csv"


def test_a_tolerance_for_the_whole_check_passes_over_codes(tmp_path):
    sides = files(tmp_path, [" 007", "-007", "+3112345678", "+1.50"], ["7", "-7", "3112345678", "1.5"])
    check = tieout.diff(*sides, "id", tolerance=0.01).checks["diff"]
    assert (check.changed, check.matched) == (3, 1)


@pytest.mark.parametrize("engine", RICHLY_TYPED)
@pytest.mark.parametrize(
    ("type", "value", "terms", "said"),
    [
        ("text", "'A'", "map: {a: 1, A: 2}, normalize: [case]", "`a` and `A` are one code"),
        ("integer", "1", "map: {1: 1, 01: 2}", "`1` and `01` are one code"),
    ],
)
def test_a_map_that_parts_one_code_is_refused(type, value, terms, said, engine, compare):
    tables = f"create table a (id int, v {type}); create table b (id int, v int);"
    rows = f"insert into a values (1, {value}); insert into b values (1, 1)"
    check = compare(tables + rows, f"key: id\ncolumns: {{v: {{{terms}}}}}", engine=engine)
    assert (check["status"], said in check["message"]) == ("error", True)


def test_one_code_may_be_listed_twice_alike(cells):
    assert cells("text", "integer", [("'A'", 1)], "map: {a: 1, A: 1}, normalize: [case]")["matched"] == 1
