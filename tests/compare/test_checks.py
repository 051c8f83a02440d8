"""Pairing, verdicts, masks and row files."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import PUSHDOWN

import tieout

TABLES = """
create table a (id integer, first varchar(9), last varchar(9), amt decimal(9,2), note varchar(9));
create table b ("ID" integer, name varchar(20), amount decimal(9,2), loaded integer);
insert into a values (1, 'Mei', 'Lin', 1, 'x'), (2, 'Jan', 'Bos', 2, 'x'),
    (3, 'Ana', 'Paz', 3, 'x'), (4, 'Li', 'Wu', 4, 'x');
insert into b values (1, 'Mei Lin', 1, 0), (2, 'Jan Bos', 2, 0), (3, 'Ana Paz', 3, 0), (4, 'Li Wu', 5, 0)
"""
UNDONE = """key: id
columns: {full: {source: "concat(first, ' ', last)", target: name}, amt: amount}
"""


def test_a_source_column_with_no_partner_fails(compare):
    check = compare(TABLES, UNDONE + "where: id < 4")
    assert (check["status"], check["matched"]) == ("fail", 3)
    assert (check["source_only_columns"], check["target_only_columns"]) == (["note"], ["loaded"])
    assert check["message"] == "the target has no column for `note`"


@pytest.mark.parametrize(("allowed", "status"), [("0", "fail"), ("1", "pass"), ("25%", "pass"), ("24.99%", "fail")])
def test_max_differences_includes_its_edge(allowed, status, compare):
    assert compare(TABLES, f"{UNDONE}ignore: NOTE\nmax_differences: {allowed}")["status"] == status


def test_a_renamed_column_goes_by_either_name(compare):
    assert compare(TABLES, f"{UNDONE}ignore: [note, amount]")["status"] == "pass"
    assert compare(TABLES, UNDONE.replace("key: id", "key: name"))["key"] == ["full"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("key: idd", "no column `idd`; did you mean `id`?"),
        ("key: note", "the target has no column `note` for the key"),
        ("key: id\nignore: id\ncolumns: {amt: amount}", "`id` is part of the key, so it cannot be ignored"),
        ("key: id\nignore: nope", "no column `nope`"),
        ("key: id\ncolumns: {amt: amout}", "`b`: no column `amout`; did you mean `amount`?"),
        ("key: id\ncolumns: {id: {tolerance: 1}}", "cannot have a `tolerance`"),
        ("columns: {amt: {target: amount, tolerance: 1}}", "a `tolerance` needs a `key`"),
        ("key: id\ncolumns: {amt: {target: amount, tolerance: 2s}}", "`amt` holds numbers"),
        ("key: id\ncolumns: {amt: {target: 'amount +'}}", "syntax error"),
        ("ignore: id", "no column is left to compare"),
    ],
)
def test_a_mistake_is_named_with_its_line(keys, says, compare):
    check = compare(TABLES, keys)
    assert check["status"] == "error"
    assert says in check["message"]
    assert check["message"].startswith("tieout.yml:")


@pytest.mark.parametrize("engine", PUSHDOWN)
def test_normalize_and_map_apply_to_keys(engine, compare):
    check = compare(
        """create table a (k varchar(9), g varchar(1), v integer); create table b (k varchar(9), g integer, v integer);
        insert into a values ('x', 'A', 1), ('X\t', 'A', 2), (' y', 'B', 3), ('z', 'A', 4);
        insert into b values ('x', 1, 1), ('x', 1, 9), ('Y', 2, 30), ('Z ', 1, 4)""",
        "key: [k, g]\nnormalize: [trim, case]\ncolumns: {g: {map: {A: 1, B: 2}}}",
        engine=engine,
    )
    assert check["status"] == "fail", check["message"]
    assert [check[figure] for figure in ("matched", "changed", "missing", "extra", "duplicate_keys")] == [2, 1, 1, 1, 1]


def test_repeated_keys_of_a_type_that_the_differing_rows_lack(compare):
    check = compare(
        """create table a (id date, v integer); insert into a values ('0000-00-00', 1), ('0000-00-00', 1),
        ('2024-01-01', 1);
        create table b as select * from a; update b set v = 2 where id > '2000-01-01'""",
        engine="mariadb",
    )
    assert (check["matched"], check["changed"], check["duplicate_keys"]) == (2, 1, 1)


SECRETS = """
create table a (mail varchar(30), iban varchar(30), city varchar(30), n integer);
create table b (address varchar(30), account varchar(30), city varchar(30), n integer, tail varchar(9));
insert into a values ('secret1', 'secret-a', 'Oslo', 1), ('secret2', 'secret-b', 'Rome', 2),
    ('secret3', 'secret-c', 'Bern', 3);
insert into b values ('secret1', 'SECRET-A', 'Oslo', 1, 'zz'), ('secret2', 'Rome', 'secret-b', 7, 'zz'),
    ('SECRET3', 'secret-c', 'Bern', 3, 'zz')
"""


@pytest.mark.parametrize("masks", [{"a": "[mail, iban]", "b": "[]"}, {"a": "[]", "b": "[address, account]"}])
def test_a_mask_hides_keys_expressions_causes_and_files(masks, load, suite, tmp_path):
    path = suite(
        f"""
        datasets:
          a: {{connection: db, table: a, mask: {masks["a"]}}}
          b: {{connection: db, table: b, mask: {masks["b"]}}}
        checks:
          c:
            kind: compare
            source: a
            target: b
            key: mail
            columns: {{mail: address, iban: account, start: {{source: "left(iban, 6)", target: tail}}}}
        """,
        db=load("duckdb", SECRETS),
    )
    result = tieout.run(path, rows=tmp_path / "rows")
    files = [file.read_text(encoding="utf-8") for file in (tmp_path / "rows").iterdir()]
    assert len(files) == 3
    assert "secret" not in "".join([json.dumps(result.to_dict()), str(result), *files]).lower().replace(
        str(tmp_path).lower(), ""
    )
    columns = result.to_dict()["checks"][0]["columns"]
    assert {cause["cause"] for cause in columns["iban"]["causes"]} == {"case", "columns_swapped"}
    assert "2 became 7" in columns["n"]["causes"][0]["text"]


def test_a_masked_column_needs_a_partner_though_a_subquery_might_read_it(compare):
    keys = "key: id\ncolumns: {loaded: {source: '(select 0)'}}\nignore: [first, last, amt]"
    assert compare(TABLES, keys, source={"mask": "note"})["source_only_columns"] == ["note"]


def test_no_samples_keeps_causes_but_no_values():
    source = pa.table({"id": ["k1", "k2", "k3"], "v": [12.75, 1.0, 1.0], "land": ["NL", "TW", "TW"]})
    target = pa.table({"id": ["k1", "K2"], "v": [12.0, 1.0], "land": ["NL", "TW"]})
    (check,) = tieout.diff(source, target, "id", samples=False).to_dict()["checks"]
    assert check["columns"]["v"]["causes"][0]["text"] == "decimals lost in 1 row"
    assert len(check["patterns"]) >= 2
    assert not any(value in json.dumps(check) for value in ("12.75", "TW", "K2", "k2"))


def test_row_files_hold_every_row_and_no_formula(tmp_path):
    source = pl.DataFrame({"id": range(100), "v": ["=1+1"] * 100, "n": [-1] * 100})
    target = pd.DataFrame({"id": range(30, 150), "v": ["@x"] * 120, "n": [-1] * 120})
    tieout.diff(source, target, ["id"], rows=tmp_path)
    missing, extra, changed = (
        list(csv.reader((tmp_path / f"diff.{part}.csv").read_text("utf-8-sig").splitlines()))
        for part in ("missing", "extra", "changed")
    )
    assert sorted(missing[1:]) == sorted([str(n), "'=1+1", "-1"] for n in range(30))
    assert (extra[0], len(extra), len(changed)) == (["id", "v", "n"], 51, 71)
    assert changed[0] == ["id", "(changed columns)", "v (source)", "v (target)", "n (source)", "n (target)"]
    assert ["30", "v", "'=1+1", "'@x", "-1", "-1"] in changed


def test_the_terminal_shows_what_cannot_be_seen():
    source = pa.table({"id": [1, 2, 3, 4], "v": ["a", "b", "é", "[red]c"]})
    target = pa.table({"id": [1, 2, 3, 4], "v": ["a ", "b\u200b", "e\u0301", "\x1b[2Jc"]})
    lines = [line.split(None, 2) for line in str(tieout.diff(source, target, "id")).splitlines()]
    shown = [" ".join(line[2].split()) for line in lines if line[1:2] == ["v"]]
    assert shown == ["a 'a '", r"b b\u200b", r"\xe9 e\u0301", r"[red]c \u001b[2Jc"]


def test_diff_uses_a_primary_key_unless_told_not_to(engine, load, tmp_path):
    url = load(engine, "create table t (id integer primary key, v integer); insert into t values (1, 1), (2, 2)")
    (tmp_path / "t.csv").write_text("ID,v\n1,1\n2,3\n")
    keyed, whole = (tieout.diff(tmp_path / "t.csv", f"{url}#t", key).checks["diff"] for key in (None, []))
    assert (keyed.changed, keyed.notes) == (1, ["rows are paired by id, the primary key of t"])
    assert (whole.changed, whole.missing, whole.notes) == (0, 1, [])


def test_flags_go_to_the_sides_that_they_suit(cli, load, tmp_path):
    url = load(
        "duckdb", "create table t as from (values (1, 'ZOË', 1.5), (2, 'x', 0), (3, 'y', 0)) t(id, name, amount)"
    )
    (tmp_path / "t.csv").write_bytes("id;name;amt\n1;Zoë ;1,51\n9;z;0\n".encode("cp1252"))
    flags = ["--encoding", "cp1252", "--where", "id::int < 3", "--target-where", "id <> 2", "--normalize", "trim,case"]
    done = cli("diff", "t.csv", f"{url}#t", "--key", "id", "--columns", "{amt: amount}", "--tolerance", "1%", *flags)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Passed: diff: 1 row differs within tolerance.")


def test_an_unknown_option_is_an_error():
    table = pa.table({"id": [1]})
    assert "unknown option `tolerence`; did you mean `tolerance`?" in tieout.diff(table, table, tolerence=1).message


def test_a_dry_run_reads_no_row(engine, load, suite):
    text = "datasets: {a: {connection: db, table: a}, b: {connection: db, table: b}}\n"
    path = suite(text + "checks: {c: {kind: compare, source: a, target: b, key: id}}", db=load(engine, TABLES))
    (check,) = tieout.run(path, dry_run=True).run.checks
    assert (check.status, bool(check.sql)) == ("pass", True)


def test_the_chain_example_blames_the_right_steps(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "chain"
    subprocess.run([sys.executable, example / "build.py"], cwd=tmp_path, check=True)
    load, model, export = tieout.run(shutil.copy(example / "tieout.yml", tmp_path)).run.checks
    assert (load.status, load.matched) == ("pass", 1000)
    assert {name: column.causes[0].cause for name, column in model.columns.items()} == {"balance": "decimals_lost"}
    assert {name: column.causes[0].cause for name, column in export.columns.items()} == {"zip": "leading_zeros"}
    assert (export.missing, export.patterns[0].pattern) == (50, "after")


@pytest.mark.parametrize("keys", [{"key": "pin"}, {"columns": {"pin": {"target": "code"}}}, {}])
def test_a_row_that_was_taken_for_the_header_stays_masked(tmp_path, keys):
    (tmp_path / "a.csv").write_text("name,pin\nKim,hush-1\n")
    (tmp_path / "b.csv").write_text("Kim,hush-1\nLou,hush-2\n")
    result = tieout.diff(tmp_path / "a.csv", tmp_path / "b.csv", mask="pin", **keys)
    assert result.status == "error"
    assert "hush" not in str(result.to_dict())
