"""One table, exported by every writer at hand and at two sizes, gets the verdicts that plain Python gives it."""

import csv
import json
import random
import shutil
import subprocess
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from urllib.parse import urlsplit

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import tieout
from tieout.files import delimited

TYPES = {
    "id": "integer",
    "n": "integer",
    "amount": "decimal(12, 2)",
    "day": "date",
    "seen": "$timestamp",
    "code": "varchar(9)",
    "note": "varchar(20)",
}
RULES = [
    ({"column": "n", "type": "integer", "gt": 0}, lambda n: n > 0),
    ({"column": "amount", "between": [-10, "2500.5"]}, lambda amount: -10 <= amount <= Decimal("2500.5")),
    ({"column": "day", "type": "date", "lt": "2026-02-03"}, lambda day: day < date(2026, 2, 3)),
    ({"column": "seen", "gte": "2026-01-20 12:00"}, lambda seen: seen >= datetime(2026, 1, 20, 12)),
    ({"column": "code", "matches": "0.*"}, lambda code: code.startswith("0")),
    ({"column": "note", "length": [2, 4]}, lambda note: 2 <= len(note) <= 4),
    ({"column": "note", "contains": "\\"}, lambda note: "\\" in note),
]


def drawn(seed):
    draw = random.Random(seed)

    def row():
        return (
            draw.randint(-9, 9) * 10 ** draw.randint(0, 8),
            Decimal(draw.randint(-(10**9), 10**9) // 10 ** draw.randint(0, 8)).scaleb(-2),
            date(2026, 1, 1) + timedelta(draw.randrange(60)),
            datetime(2026, 1, 1) + timedelta(milliseconds=250 * draw.randrange(10**7)),
            f"{draw.randrange(300):03}",
            "".join(draw.choices("ab,;|\"'\n\t\\ é恒", k=draw.randint(1, 6))),
        )

    return [(id, *(value if draw.random() > 0.1 else None for value in row())) for id in range(120)]


ROWS = drawn(1)
TABLE = pa.table(list(map(list, zip(*ROWS, strict=True))), list(TYPES))
_VALUES = (", ".join("null" if v is None else "'" + str(v).replace("'", "''") + "'" for v in row) for row in ROWS)
SQL = f"create table t ({', '.join(map(' '.join, TYPES.items()))}); insert into t values ({'), ('.join(_VALUES)});"
ESCAPED = {"delimiter": "tab", "quote": "none", "escape": "\\", "header": list(TYPES), "null_values": ["\\N"]}


@pytest.fixture
def agrees(tmp_path, monkeypatch):
    """Checks the file that a test wrote in its folder, by rules and against the table itself."""
    monkeypatch.chdir(tmp_path)

    def agrees(file="t.csv", **keys):
        check = {"kind": "rules", "dataset": "t", "rules": [rule for rule, _ in RULES]}
        (tmp_path / "tieout.yml").write_text(
            json.dumps({"datasets": {"t": {"file": file, **keys}}, "checks": {"c": check}})
        )
        for largest_stored in [2**20, 0] if file == "t.csv" else [0]:
            monkeypatch.setattr(delimited, "LARGEST_STORED", largest_stored)
            [result] = tieout.run("tieout.yml").to_dict()["checks"]
            assert result["status"] == "fail", result["message"]
            for found, (rule, holds) in zip(result["rules"], RULES, strict=True):
                values = TABLE[rule["column"]].to_pylist()
                meant = Counter("null" if v is None else "match" if holds(v) else "not_match" for v in values)
                assert {bucket: found[bucket] for bucket in meant} == meant, rule
                assert found["total"] == len(ROWS)
            compared = tieout.diff(file, TABLE, key="id", **keys).checks["diff"]
            assert (compared.status, compared.matched) == ("pass", len(ROWS)), compared.message

    return agrees


def client(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs the program {command[0]}")
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.mark.parametrize("options", [{}, {"delimiter": ";", "quoting": csv.QUOTE_ALL}, {"dialect": "excel-tab"}])
def test_python(agrees, tmp_path, options):
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **options).writerows([TYPES, *ROWS])
    agrees()


@pytest.mark.parametrize(
    "write",
    [
        lambda: pyarrow.csv.write_csv(TABLE, "t.csv"),
        lambda: pl.from_arrow(TABLE).write_csv("t.csv"),
        lambda: pl.from_arrow(TABLE).write_csv("t.csv", separator="|", include_bom=True, date_format="%d.%m.%Y"),
        lambda: TABLE.to_pandas().to_csv("t.csv", index=False),
        lambda: TABLE.to_pandas().astype({"amount": float}).to_csv("t.csv", index=False, sep=";", decimal=","),
        lambda: duckdb.connect().from_arrow(TABLE).write_csv("t.csv"),
    ],
    ids=["pyarrow", "polars", "polars-day-first", "pandas", "pandas-decimal-comma", "duckdb"],
)
def test_dataframes(agrees, write):
    write()
    agrees()


@pytest.mark.parametrize("options", [{}, {"iso_dates": True}, {"write_only": True}])
def test_openpyxl(agrees, options):
    book = openpyxl.Workbook(**options)
    sheet = book.create_sheet()
    for row in [list(TYPES), *ROWS]:
        sheet.append(row)
    book.save("t.xlsx")
    agrees("t.xlsx")


def test_a_workbook_from_pandas(agrees):
    pd.DataFrame(ROWS, columns=list(TYPES)).astype({"amount": float}).to_excel("t.xlsx", index=False, engine="openpyxl")
    agrees("t.xlsx")


@pytest.mark.parametrize(("options", "keys"), [("format csv, header", {}), ("format text", ESCAPED)])
def test_postgresql(agrees, tmp_path, load, postgresql, options, keys):
    url = load("postgresql", SQL)
    with postgresql.admin(url) as connection, connection.cursor().copy(f"copy t to stdout ({options})") as copy:
        (tmp_path / "t.csv").write_bytes(b"".join(copy))
    agrees(**keys)


def test_mariadb_into_outfile(agrees, load, mariadb):
    file = mariadb.home / "exported.tsv"
    with mariadb.admin(load("mariadb", SQL)) as connection, connection.cursor() as cursor:
        cursor.execute("set sql_mode = ''")
        cursor.execute(f"select * from t into outfile '{file}' character set utf8mb4")
    shutil.move(file, "t.csv")
    agrees(**ESCAPED)


def test_the_mariadb_client(agrees, tmp_path, load, mariadb):
    url = urlsplit(load("mariadb", SQL))
    login = [f"--host={url.hostname}", f"--port={url.port}", f"--user={url.username}", f"--password={url.password}"]
    options = ["--no-defaults", *login, "--batch", "--default-character-set=utf8mb4", "--execute=select * from t"]
    (tmp_path / "t.csv").write_bytes(client("mariadb", *options, url.path[1:]))
    agrees(quote="none", escape="\\", null_values=["NULL"])


def test_the_sqlite_shell(agrees, tmp_path):
    (tmp_path / "t.csv").write_bytes(
        client("sqlite3", "-csv", "-header", ":memory:", SQL.replace("$", "") + "select * from t")
    )
    agrees()
