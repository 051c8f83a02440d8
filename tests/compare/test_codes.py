"""Text as a code, a number or a date: opposite a typed column, under `as`, and under a file's stated format."""

import random
import re
from collections import Counter
from decimal import Decimal, InvalidOperation

import pytest
from engines import PUSHDOWN, RICHLY_TYPED

import tieout

TEXTS = ["7", "007", " 07", "+7", "7.0", "007.0", "+7.0", "7e0", "-7", "-007", "0", "00", "+0", "-0", "0.0", "x", None]
NUMBERS = [7, -7, 0, 8, None]


def meaning(text, *, padded):
    if text is None or (not padded and re.fullmatch(r" *(0\d+|\+\d+) *", text)):
        return text
    try:
        return Decimal(text)
    except InvalidOperation:
        return text


def table(name, type, rows):
    literal = {str: lambda value: f"'{value}'", int: str}
    values = ", ".join(f"({n}, {'null' if v is None else literal[v.__class__](v)})" for n, v in rows)
    return f"create table {name} (id integer, v {type}); insert into {name} values {values};"


@pytest.mark.parametrize("type", ["integer", "decimal(9,2)", "double precision"])
@pytest.mark.parametrize("engine", PUSHDOWN)
def test_a_code_is_no_number_in_cells_keys_and_whole_rows(engine, type, load, checks):
    rng = random.Random(f"{engine} {type}")
    pairs = [(text, number) for text in TEXTS for number in NUMBERS]
    # Among many equal rows, the differing ones are found by their buckets.
    filler = [(n, n) for n in range(1000, 1400)]
    sides = [[(n, pair[side]) for n, pair in enumerate(pairs)] + filler for side in (0, 1)]
    loose = [
        [(rng.randrange(3), rng.choice(values)) for _ in range(60)] + filler for values in (TEXTS, NUMBERS)
    ]  # fmt: skip
    sql = table("a", "varchar(9)", sides[0]) + table("b", type, sides[1])
    sql += table("c", "varchar(9)", loose[0]) + table("d", type, loose[1])
    found = checks(
        """
        datasets: {a: {connection: db, table: a}, b: {connection: db, table: b},
                   c: {connection: db, table: c}, d: {connection: db, table: d}}
        checks:
          cells: {kind: compare, source: a, target: b, key: id}
          close: {kind: compare, source: a, target: b, key: id, tolerance: 1}
          padded: {kind: compare, source: a, target: b, key: id, columns: {v: {as: number}}}
          keys: {kind: compare, source: c, target: d, key: [id, v]}
          whole: {kind: compare, source: c, target: d}
          padded_keys: {kind: compare, source: c, target: d, key: [id, v], columns: {v: {as: number}}}
        """,
        db=load(engine, sql),
    )
    changed, unlike = (sum(meaning(t, padded=padded) != n for t, n in pairs) for padded in (False, True))
    close = sum(meaning(text, padded=False) == 7 and number == 8 for text, number in pairs)
    assert (found["cells"]["changed"], found["padded"]["changed"]) == (changed, unlike)
    assert (found["close"]["changed"], found["close"]["within_tolerance"]) == (changed - close, close)
    causes = {cause["cause"]: cause for cause in found["cells"]["columns"]["v"]["causes"]}
    assert causes["leading_zeros"]["rows"] == changed - unlike
    assert "`as: number`" in causes["leading_zeros"]["text"]
    for name, padded in (("keys", False), ("whole", False), ("padded_keys", True)):
        source = Counter((n, v if n >= 1000 else meaning(v, padded=padded)) for n, v in loose[0])
        target = Counter(loose[1])
        repeated = sum(count > 1 for count in (source | target).values()) if name != "whole" else 0
        expected = ((source - target).total(), (target - source).total(), repeated)
        assert (found[name]["missing"], found[name]["extra"], found[name]["duplicate_keys"]) == expected


def test_a_key_that_lost_its_zeros_is_explained(compare):
    check = compare(
        "create table a as select '007' as id union select '+31'; create table b as from (values (7), (31)) t(id)"
    )
    (pattern,) = [pattern for pattern in check["patterns"] if pattern["pattern"] == "key_leading_zeros"]
    assert (check["matched"], pattern["rows"], "`as: number`" in pattern["text"]) == (0, 2, True)


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_a_mapped_code_is_no_number(engine, cells):
    pairs = [("'A'", 7)]
    assert cells("text", "integer", pairs, "map: {A: '007'}", engine=engine)["changed"] == 1
    assert cells("text", "integer", pairs, "map: {A: '007'}, as: number", engine=engine)["changed"] == 0


@pytest.mark.parametrize("engine", PUSHDOWN)
def test_two_texts_as_numbers_or_dates(engine, cells, compare):
    numbers = [("'007'", "'7.0'"), ("'x'", "'x'"), ("'1'", "'2'"), ("'x'", "null")]
    assert cells("text", "text", numbers, "as: number", engine=engine)["changed"] == 2
    dates = [("'2026-01-05'", "'2026-1-5T01:00+01'"), ("'x'", "'x'"), ("'2026-01-05'", "'2026-05-01'")]
    (cause,) = cells("text", "text", dates, "as: date", engine=engine)["columns"]["v"]["causes"]
    assert (cause["cause"], cause["rows"]) == ("day_month_swapped", 1)
    sql = "create table a (id text); insert into a values ('01'), ('1'); create table b as select * from a"
    assert compare(sql, "key: id\ncolumns: {id: {as: number}}", engine=engine)["duplicate_keys"] == 1


def test_a_tolerance_on_two_texts_leaves_codes_alone(cells):
    assert cells("text", "text", [("'007'", "'7'"), ("'1'", "'1.0'")], "tolerance: 1")["changed"] == 1


def files(folder, source, target):
    for name, values in (("a.csv", source), ("b.csv", target)):
        (folder / name).write_text("id;v\n" + "".join(f"{n};{value}\n" for n, value in enumerate(values)))
    return folder / "a.csv", folder / "b.csv"


DAY_FIRST, MONTH_FIRST = {"source_date_format": "%d/%m/%Y"}, {"target_date_format": "%m/%d/%Y"}
# The options, the pairs that are equal, and those that are not.
FORMATS = {
    "opposite orders": (
        DAY_FIRST | MONTH_FIRST,
        [("25/12/2026", "12/25/2026"), ("n/a", "n/a"), ("-", "-"), ("none", "none"), ("?", "?"), ("9 of", "9 of")],
        [("03/04/2026", "03/04/2026")],
    ),
    "one side states": (DAY_FIRST, [("25/12/2026", "2026-12-25")], [("03/04/2026", "2026-03-04")]),
    "one column states": (
        {"source_date_format": {"V": "%d/%m/%Y"}, "target_date_format": {"v": "%m/%d/%Y"}},
        [("1", "1"), ("2", "2")],
        [("03/04/2026", "03/04/2026")],
    ),
    "few dates": (DAY_FIRST, [("1", "1"), ("25/12/2026", "25/12/2026")], [("1.5", "1.50")]),
    "serial days": ({"source_date_format": "excel"}, [("45292", "2024-01-01")], [("45292", "2024-01-02")]),
    "no serial days": ({"date_format": "excel"}, [("1234", "1234")], [("01234", "1234")]),
    "decimal comma": (
        {"source_decimal": ","},
        [("1,50", "1.5"), ("007", "007"), ("2", "2.0")],
        [("007", "7"), ("+31", "31"), ("1,5", "15")],
    ),
    "opposite marks": (
        {"source_decimal": ",", "source_thousands": ".", "target_decimal": ".", "target_thousands": ","},
        [("1.234,5", '"1,234.50"'), ("+1.000", "1000")],
        [("1.234", "1.234")],
    ),
    "words": ({"decimal": ","}, [("a1", "a1"), ("b2", "b2")], [("1e3", "1000")]),
}


@pytest.mark.parametrize("filler", [0, 300])
@pytest.mark.parametrize("name", FORMATS)
def test_two_text_files_are_read_in_their_stated_formats(name, filler, tmp_path):
    options, equal, unequal = FORMATS[name]
    pairs = unequal + equal + [("", "")] * filler
    check = tieout.diff(*files(tmp_path, *zip(*pairs, strict=True)), "id", **options).to_dict()["checks"][0]
    assert check["status"] == "fail", check["message"]
    assert [int(row["source"]["id"]) for row in check["samples"]] == list(range(len(unequal)))


def test_text_that_was_loaded_as_it_was_written_is_equal(load, tmp_path):
    (tmp_path / "a.csv").write_text("id;day;n\n1;03/04/2026;1,5\n2;04/03/2026;2\n")
    url = load(
        "duckdb", "create table t as from (values (1, '03/04/2026', '1,5'), (2, '03/04/2026', '2')) t(id, day, n)"
    )
    check = tieout.diff(tmp_path / "a.csv", f"{url}#t", "id", date_format="%d/%m/%Y", decimal=",").checks["diff"]
    assert (check.matched, list(check.columns)) == (1, ["day"])


def test_a_fixed_width_files_padding_is_no_code(load, tmp_path):
    (tmp_path / "a.txt").write_text("01007\n02042\n")
    url = load("duckdb", "create table t as from (values (1, 7), (2, 43)) t(id, n)")
    check = tieout.diff(tmp_path / "a.txt", f"{url}#t", "id", layout={"id": "1-2", "n": "3-5"}).checks["diff"]
    assert (check.matched, check.changed) == (1, 1)


def test_mysqls_boolean_is_true_or_false(load, tmp_path):
    rows = ", ".join(f"({n}, {n % 2}, {n % 2})" for n in range(99))
    url = load("mariadb", f"create table t (id integer, ok boolean, n tinyint); insert into t values {rows}")
    words = [("false", "true")[n % 2] for n in range(98)] + ["true"]
    (tmp_path / "a.csv").write_text("id,ok,n\n" + "".join(f"{n},{w},{w}\n" for n, w in enumerate(words)))
    sides = tmp_path / "a.csv", f"{url}#t"
    columns = tieout.diff(*sides, "id", tolerance=1).checks["diff"].columns
    assert {name: column.changed for name, column in columns.items()} == {"ok": 1, "n": 99}
    assert tieout.diff(*sides, ["id", "ok"], ignore="n").checks["diff"].matched == 98
