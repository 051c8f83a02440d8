"""A small pipeline from an ERP to an export. The model and the export each have a fault."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

NAMES = ["Mei Lin", "Jan Bos ", "Ana Paz", "Li Wu", "Zoë Ek"]
CUSTOMERS = [
    (n, NAMES[n % 5], f"user{n}@example.com", "ABC"[n % 3], f"{n * 37 % 2000:04}", n * 1.25, n % 100 == 0)
    for n in range(1, 1001)
]
TABLE = """(id integer primary key, full_name text, email text, grade text, zip text,
    balance decimal(9, 2), is_test boolean)"""

for name in ("erp.db", "warehouse.duckdb"):
    Path(name).unlink(missing_ok=True)

with closing(sqlite3.connect("erp.db")) as erp, erp:
    erp.execute(f"create table customers {TABLE}")
    erp.executemany("insert into customers values (?, ?, ?, ?, ?, ?, ?)", CUSTOMERS)

with duckdb.connect("warehouse.duckdb") as warehouse:
    warehouse.execute(f"create schema staging; create schema mart; create table staging.customers {TABLE}")
    warehouse.execute("insert into staging.customers values " + ", ".join(map(str, CUSTOMERS)))
    warehouse.execute("""
        update staging.customers set full_name = trim(full_name);

        create table mart.customers as
        select id as customer_id, split_part(full_name, ' ', 1) as first_name,
            split_part(full_name, ' ', 2) as last_name, email, strpos('ABC', grade) as grade, zip,
            trunc(balance)::integer as balance  -- the first fault
        from staging.customers where not is_test;

        copy (
            select * replace (zip::integer as zip) from mart.customers where customer_id < 950  -- the second
        ) to 'export.csv'
    """)
