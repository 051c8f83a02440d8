"""Control totals, against sums in Python."""

import random
from decimal import Decimal, localcontext

import pytest

import tieout


def test_totals_are_exact(compare, engine):
    chance, big = random.Random(1), 10**5 if engine == "sqlite" else 10**28
    source = {n: Decimal(f"{chance.randrange(-big, big)}.25") for n in range(60)}
    with localcontext(prec=60):
        target = {n: value + (0, 0, 7, Decimal("0.25"))[n % 4] for n, value in source.items() if n > 4} | {
            99: Decimal(3)
        }
        expected = [
            sum(source.values()),
            sum(target.values()),
            sum(source[n] for n in range(5)),
            3,
            7 * 14,
            Decimal("3.5"),
        ]
    sql = ""
    for name, rows in (("a", source), ("b", target)):
        values = ", ".join(f"({n}, '{value}')" for n, value in rows.items())
        sql += f"create table {name} (id int, v decimal(34,2)); insert into {name} values {values}, (100, null);"
    check = compare(sql, "key: id\ntolerance: 0.5\ntotals: v", engine=engine)
    assert list(map(Decimal, check["totals"]["v"].values())) == expected


def test_floats_count_as_they_print_and_copies_each_count(compare):
    sql = """create table a (v double); insert into a values (0.1), (0.2), (0.2), (1e20), ('nan');
        create table b (v text); insert into b values ('0.10000000000000001'), ('0.2'), ('1e20'), ('n/a')"""
    check = compare(sql, "totals: v")
    assert list(check["totals"]["v"].values()) == [f"{10**20}.5", f"{10**20}.3", "0.2", "0", "0", "0"]
    assert "the totals of `v` leave out 1 value in the target that is no number" in check["notes"]


def test_files_are_added_up_in_their_own_formats(tmp_path):
    (tmp_path / "a.csv").write_text("id;v\n1;1.234,50\n2;0,25\n")
    (tmp_path / "b.csv").write_text("id,v\n1,1234.5\n2,1.25\n")
    options = {"key": "id", "totals": "V", "source_decimal": ",", "source_thousands": "."}
    (check,) = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", **options).to_dict()["checks"]
    assert list(check["totals"]["v"].values()) == ["1234.75", "1235.75", "0", "0", "1", "0"]
    assert not tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", samples=False, **options).to_dict()["checks"][0][
        "totals"
    ]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("day", "does not hold amounts"),
        ("name", "no value of `name` is a number"),
        ("pay", "is masked"),
        ("pai", "`pay`"),
    ],
)
def test_a_column_with_no_totals_is_refused(compare, column, cause):
    sql = "create table a as select 1 as id, current_date as day, 'x' as name, 5 as pay; create table b as from a"
    check = compare(sql, f"key: id\ntotals: {column}", source={"mask": "pay"})
    assert check["status"] == "error"
    assert cause in check["message"]
