"""Loads the orders into throwaway PostgreSQL and MariaDB servers. Run alone, it times reading them back."""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from measure import ROOT, Contender, machine, print_table, product, race
from orders import orders

sys.path.append(str(ROOT / "tests"))
import servers

_TABLE = """create table {name} (id bigint primary key, customer_id integer, amount decimal(12, 2),
    discount double precision, status varchar(10), country varchar(2), email varchar(60), note varchar(20),
    order_day date, created_at {timestamp})"""


def _as_text(rows: int, name: str, *, in_key_order: bool) -> Path:
    """Tab-separated, as both servers load it. A child writes it, as its memory would count in later peaks."""
    folder = orders(rows)
    file = folder / f"{name}{'-ordered' * in_key_order}.tsv"
    if not file.exists():
        select = f"FROM '{name}.parquet'{' ORDER BY id' * in_key_order}"
        copy = rf"COPY ({select}) TO 'partial' (FORMAT csv, DELIMITER '\t', HEADER false, NULLSTR '\N', QUOTE '')"
        subprocess.run([sys.executable, "-c", f"import duckdb; duckdb.execute({copy!r})"], cwd=folder, check=True)
        (folder / "partial").rename(file)
    return file


def load_postgresql(server: servers.Postgres, rows: int, names: Sequence[str]) -> str:
    url = server.load("select 1")
    with server.admin(url) as connection:
        for name in names:
            connection.execute(_TABLE.format(name=name, timestamp="timestamp").replace(" primary key", ""))
            source = _as_text(rows, name, in_key_order=False)
            with source.open("rb") as file, connection.cursor().copy(f"copy {name} from stdin") as copy:
                while block := file.read(1 << 20):
                    copy.write(block)
            connection.execute(f"alter table {name} add primary key (id)")
            connection.execute(f"vacuum (freeze, analyze) {name}")
    return url


def load_mariadb(server: servers.MariaDB, rows: int, names: Sequence[str]) -> str:
    url = server.load("select 1")
    with server.admin(url) as connection, connection.cursor() as cursor:
        cursor.execute("set sql_mode = '', unique_checks = 0, foreign_key_checks = 0")
        for name in names:
            cursor.execute(_TABLE.format(name=name, timestamp="datetime"))
            cursor.execute(f"load data local infile %s into table {name}", [_as_text(rows, name, in_key_order=True)])
            cursor.execute(f"analyze table {name}")
    return url


@contextmanager
def postgresql(rows: int, names: Sequence[str] = ("source",)) -> Iterator[str]:
    """The URL of a database with a table for each named file of `orders`."""
    server = servers.Postgres("shared_buffers=1GB", "max_wal_size=4GB")
    try:
        yield load_postgresql(server, rows, names)
    finally:
        server.stop()


@contextmanager
def mariadb(rows: int, names: Sequence[str] = ("source",)) -> Iterator[str]:
    """Like `postgresql`."""
    server = servers.MariaDB("innodb-buffer-pool-size=1G", "innodb-log-file-size=512M")
    try:
        yield load_mariadb(server, rows, names)
    finally:
        server.stop()


_TIEOUT = """
import sys
from tieout.authoring.arguments import SuiteBuilder
from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace
builder = SuiteBuilder("read")
builder.dataset("orders", sys.argv[1] + "#source", {})
with Workspace(builder.suite) as workspace:
    session = Session(workspace)
    orders = session.dataset("orders")
    local = session.localize(orders.select(column.name for column in orders.columns))
    print(session.local.rows(f"select count(*) from {local.sql} t")[0][0])
"""
_PSYCOPG = """
import sys, psycopg
with psycopg.connect(sys.argv[1]).cursor().copy("copy source to stdout (format csv)") as copy:
    print(sum(1 for _ in copy))
"""
_PYMYSQL = """
import sys, pymysql, urllib.parse
url = urllib.parse.urlsplit(sys.argv[1])
login = dict(host=url.hostname, port=url.port, user=url.username, password=url.password, database=url.path[1:])
cursor = pymysql.connect(**login, conv=pymysql.converters.encoders, use_unicode=False).cursor(pymysql.cursors.SSCursor)
cursor.execute("select * from source")
print(sum(1 for _ in cursor))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    rows, python = arguments.rows, product() / "python"
    print(machine())
    for title, server, driver in (("PostgreSQL", postgresql, _PSYCOPG), ("MariaDB", mariadb, _PYMYSQL)):
        scripts = {"tieout, typed into DuckDB": _TIEOUT}
        scripts |= {} if arguments.no_peers else {"the driver alone, unparsed and not kept": driver}
        with server(rows) as url:
            contenders = [
                Contender(name, [python, "-c", script, url], lambda printed: int(printed) == rows)
                for name, script in scripts.items()
            ]
            print_table(f"Reading {rows:,} rows from {title}", race(contenders, orders(rows), runs=3))


if __name__ == "__main__":
    main()
