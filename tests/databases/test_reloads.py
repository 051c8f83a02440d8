"""A table that a loader replaces during a check is read whole, or the check is told to start again."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from loaders import ask, wait_until

from tieout.core.errors import DataChanged, QueryError

TABLES = """
create table t (id int, v int); insert into t values (1, 1), (2, -1);
create table other (id int); insert into other values (1);
create table staged (id int, v int);
create view over_t as select * from t;
"""
PARTS = """
create table p (id int, v int) partition by list (id);
create table p1 partition of p for values in (1); create table p2 partition of p for values in (2);
insert into p select * from t;
create materialized view m as select * from t;
create function total() returns bigint language plpgsql stable as 'begin return (select sum(v) from t); end';
create schema live; create table live.t as table t; create schema next; create table next.t (like t);
"""
REFILL = "truncate t; insert into t values (1, 1), (2, -1)"
STAGE = "insert into staged values (2, -1);"
RELOADS = {
    "truncate": ("table t", REFILL),
    "view": ("table over_t", REFILL),
    "subquery": ("select * from other where id in (select id from t)", REFILL),
    "function": ("select 1 where total() = 0", REFILL),
    "dbt": (
        "table t",
        "create table n as table t; alter table t rename to b; alter table n rename to t; drop table b cascade",
    ),
    "swap": ("table t", f"{STAGE} alter table t rename to b; alter table staged rename to t"),
    "schema swap": (
        "table live.t",
        "insert into next.t table t; alter schema live rename to b; alter schema next rename to live",
    ),
    "view swap": ("table over_t", f"{STAGE} create or replace view over_t as table staged"),
    "column swap": (
        "table t",
        "alter table t add w int; update t set w = v; alter table t drop v; alter table t rename w to v",
    ),
    "rewrite": ("table t", "alter table t alter v type bigint"),
    "refresh": ("table m", "refresh materialized view m"),
    "partition": ("table p", "truncate p2; insert into p values (2, -1)"),
    "detach": ("table p", "alter table p detach partition p2"),
    "drop partition": ("table p", "drop table p2"),
    "attach": ("table p", "insert into staged values (3, -1); alter table p attach partition staged for values in (3)"),
}
HARMLESS = """
insert into t values (3, 3); delete from p; analyze; create index on t (id); grant select on t, p, over_t to public;
truncate staged; comment on table t is 'x'
"""


def read(data, query):
    return data.connection.rows(f"SELECT COUNT(*) FROM ({query}) q")


@pytest.mark.parametrize("name", RELOADS)
def test_postgresql_notices_a_reload_after_the_snapshot(name, load, postgresql, dataset):
    query, reload = RELOADS[name]
    url = load(
        "postgresql",
        f"{TABLES}{PARTS} {'drop materialized view m; drop view over_t' * (name in ('rewrite', 'column swap'))}",
    )
    data = dataset(f"{url}#other")
    ask(postgresql, url, reload)
    read(data, query)
    with pytest.raises(QueryError):  # a refused query must not make it forget what was read
        read(data, "select nothing")
    with pytest.raises(DataChanged, match="was reloaded while the check read it"):
        data.session.verify()
    again = dataset(f"{url}#other")
    read(again, query)
    again.session.verify()


def test_postgresql_minds_no_change_that_the_snapshot_covers(load, postgresql, dataset):
    url = load("postgresql", TABLES + PARTS)
    data = dataset(f"{url}#other")
    ask(postgresql, url, HARMLESS)
    ask(postgresql, url, "begin; alter table p detach partition p2; alter table t rename v to w; truncate t; rollback")
    assert [read(data, f"table {name}") for name in ("t", "p", "over_t", "m")] == [[(2,)]] * 4
    data.session.verify()


SUITE = """
datasets: {d: {connection: db, %s}}
checks: {c: {kind: rules, dataset: d, allow_empty: true, rules: [{column: v, gt: 0}]}}
"""


@pytest.mark.parametrize("source", ["table: t", "table: over_t", "query: select * from t"])
def test_a_check_that_waits_for_a_loader_judges_the_loaded_rows(source, load, postgresql, checks):
    url = load("postgresql", TABLES)
    with ThreadPoolExecutor() as pool, postgresql.admin(url) as loader:
        loader.execute("begin; truncate t; insert into t values (1, -1), (2, -1), (3, 1)")
        result = pool.submit(checks, SUITE % source, db=url)
        wait_until(lambda: result.done() or ask(postgresql, url, "select 1 from pg_locks where not granted"))
        loader.execute("commit")
    (rule,) = result.result()["c"]["rules"]
    assert (rule["total"], rule["not_match"]) == (3, 2)


@pytest.mark.parametrize(
    "rule",
    [
        "{column: id, references: {dataset: parent, column: id}, where: id > 0}",
        "{sql: 'id in (select id from over_t)', where: id > 0}",
    ],
)
def test_mysql_makes_a_swap_wait_for_tables_that_are_read_later(rule, load, mariadb, checks, monkeypatch):
    from tieout.engines.mysql.connection import MySQL

    url, rows, swaps = load("mariadb", TABLES), MySQL.rows, []
    waiting = "select 1 from information_schema.processlist where state like '%metadata lock' and db = database()"

    def swap_after_the_first_read(self, select):
        found = rows(self, select)
        if not swaps:
            ask(mariadb, url, "insert into staged select * from t")
            swaps.append(pool.submit(ask, mariadb, url, "rename table t to old, staged to t"))
            wait_until(lambda: swaps[0].done() or ask(mariadb, url, waiting))
        return found

    monkeypatch.setattr(MySQL, "rows", swap_after_the_first_read)
    text = f"""
    datasets: {{d: {{connection: db, table: other}}, parent: {{connection: db, table: t}}}}
    checks: {{c: {{kind: rules, dataset: d, rules: [{{column: id, gt: 0}}, {rule}]}}}}
    """
    with ThreadPoolExecutor() as pool:
        assert checks(text, db=url)["c"]["status"] == "pass"
    swaps[0].result()


def test_mysql_judges_a_table_that_was_being_replaced(load, mariadb, checks):
    url = load("mariadb", TABLES)
    waiting = "select 1 from information_schema.processlist where state like '%metadata lock' and db = database()"
    with ThreadPoolExecutor() as pool, closing(mariadb.admin(url)) as loader:
        for step in ("lock tables t write", "truncate t", "insert into t values (1, -1), (2, -1), (3, 1)"):
            loader.query(step)
        result = pool.submit(checks, SUITE % "table: t", db=url)
        wait_until(lambda: result.done() or ask(mariadb, url, waiting))
    (rule,) = result.result()["c"]["rules"]
    assert (rule["total"], rule["not_match"]) == (3, 2)


def test_mysql_notices_a_truncate_of_a_table_that_it_did_not_hold(load, mariadb, dataset):
    url = load("mariadb", TABLES)
    data = dataset(f"{url}#other")
    read(data, "select * from other")
    ask(mariadb, url, REFILL)
    with pytest.raises(DataChanged):
        read(data, "select * from t")
    with pytest.raises(DataChanged):
        data.session.verify()


@pytest.mark.parametrize("table", ["t", "over_t"])
def test_mysql_notices_a_change_to_a_table_without_snapshots(table, load, mariadb, dataset):
    url = load("mariadb", f"{TABLES} alter table t engine = MyISAM")
    data = dataset(f"{url}#{table}")
    read(data, f"select * from {table}")
    read(data, f"select * from {table}")
    data.session.verify()
    ask(mariadb, url, "update t set v = 1")
    with pytest.raises(DataChanged, match="only InnoDB"):
        data.session.verify()
