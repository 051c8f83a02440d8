"""Databases reached through SQLAlchemy. Firebird is live; Oracle and SQL Server are not."""

from contextlib import closing
from datetime import timedelta

import pyarrow as pa
import pytest
import sqlglot

import tieout
from tieout.core.errors import DataError, SuiteError, TieoutError
from tieout.core.types import Column
from tieout.data.landing import land
from tieout.data.readers.alchemy import open_url
from tieout.data.readers.alchemy.mssql import SqlServer, mssql_type
from tieout.data.readers.alchemy.oracle import Oracle, oracle_type
from tieout.sql.printing import tidy

TYPES = [
    ("bigint", "9223372036854775807", "integer", "9223372036854775807"),
    ("numeric(18,4)", "12345678901234.5678", "decimal", "12345678901234.5678"),
    ("float", "15.1", "float", "15.1"),
    ("double precision", "0.1", "float", "0.1"),
    ("boolean", "true", "boolean", "true"),
    ("date", "'2020-01-01'", "date", "2020-01-01"),
    ("timestamp", "'2020-01-01 10:00:00.1234'", "timestamp", "2020-01-01 10:00:00.1234"),
    ("time", "'10:00'", "time", "10:00:00"),
    ("char(5)", "'ab'", "text", "ab"),
    ("varchar(5)", "'é '", "text", "é "),
    ("blob", "x'00ff'", "binary", "0x00ff"),
    ("blob sub_type text", "'long'", "text", "long"),
]
ORDERS = """create table orders (id integer not null primary key, amount numeric(9,2), note varchar(9));
insert into orders values (1, 10.25, 'it''s 5%');
insert into orders values (2, -1, '');
insert into orders values (3, null, null);
"""


@pytest.fixture(scope="module")
def orders(firebird):
    wipe = "create procedure wipe returns (n integer) as begin delete from orders; n = 1; suspend; end"
    return firebird.load(f"{ORDERS}create view big as select id from orders;\ncreate sequence s;\n{wipe}")


def test_each_type_keeps_its_value(firebird, dataset, streamed):
    url = firebird.load(
        f"create table t ({', '.join(f'c{n} {case[0]}' for n, case in enumerate(TYPES))});\n"
        f"insert into t values ({', '.join(case[1] for case in TYPES)});\ninsert into t (c0) values (null)"
    )
    for data in (dataset(f"{url}#t"), dataset(url, query="select * from t")):
        assert list(streamed(data).values()) == [(kind, [value, None]) for _, _, kind, value in TYPES]


def test_rules_read_only_the_columns_and_rows_that_they_need(orders, checks):
    check = checks(
        """
        vars: {note: "it's 5%"}
        datasets: {orders: {connection: db, table: orders, where: "id < 3 or note = ${note}"}}
        checks:
          c:
            kind: rules
            dataset: orders
            rules:
              - {column: amount, gt: 0}
              - {sql: "note containing 'IT'"}
              - {metric: sql, sql: "sum(amount) * 2", eq: 18.5}
              - {sql: "nothing > 0"}
        """,
        db=orders,
    )["c"]
    assert [(rule.get("match"), rule.get("total")) for rule in check["rules"][:2]] == [(1, 2), (1, 2)]
    assert [rule["status"] for rule in check["rules"]] == ["fail", "fail", "pass", "error"]
    assert "NOTHING" in check["rules"][3]["message"]


def test_compare_with_another_database(orders, load):
    other = load("postgresql", ORDERS + "update orders set amount = 10 where id = 1")
    check = tieout.diff(f"{orders}#orders", f"{other}#orders", key=["id"]).to_dict()["checks"][0]
    assert (check["matched"], check["changed"], check["missing"], check["extra"]) == (2, 1, 0, 0)


def test_the_catalog(orders, dataset):
    data = dataset(f"{orders}#Orders")
    assert (data.primary_key(), data.database.tables(), data.database.schemas()) == (["ID"], ["BIG", "ORDERS"], [])
    with pytest.raises(SuiteError, match="did you mean `ORDERS`"):
        dataset(f"{orders}#ordres")


def test_nothing_is_written(orders, firebird, dataset, streamed):
    for query in ("delete from orders", "execute procedure wipe", "select gen_id(s, 1) as n from orders"):
        with pytest.raises(TieoutError):
            streamed(dataset(orders, query=query))
    # This dialect cannot make a session read-only, so a procedure's write is undone instead.
    data = dataset(orders, query="select n from wipe")
    streamed(data)
    data.session.close()
    with closing(firebird.admin(orders)) as connection:
        assert connection.cursor().execute("select count(*) from orders").fetchall() == [(3,)]


def test_a_slow_query_times_out_though_the_driver_cannot_cancel(orders, firebird, dataset, streamed):
    slow = "select count(*) as n from rdb$types a, rdb$types b, rdb$types c, rdb$types d"
    with pytest.raises(DataError, match="longer than the connection's `timeout`"):
        streamed(dataset(orders, query=slow, connection={"timeout": timedelta(seconds=2)}))
    with closing(firebird.admin(orders)) as connection:
        connection.cursor().execute("delete from mon$attachments where mon$attachment_id <> current_connection")
        connection.commit()


def test_a_lost_connection_is_an_error(orders, firebird, dataset, streamed):
    data = dataset(f"{orders}#orders")
    assert data.columns
    with closing(firebird.admin(orders)) as connection:
        connection.cursor().execute("delete from mon$attachments where mon$attachment_id <> current_connection")
        connection.commit()
    with pytest.raises(DataError, match="was lost"):
        streamed(data)


def test_a_dialect_that_can_gives_a_read_only_snapshot(load, postgresql, dataset, streamed, monkeypatch):
    def through_sqlalchemy(spec, zone, folder, log):
        return open_url(spec, zone, log)

    monkeypatch.setattr("tieout.data.session.connect", through_sqlalchemy)
    url = load(
        "postgresql", f"{ORDERS} create function wipe() returns int language sql as 'delete from orders; select 1'"
    )
    generic = url.replace("postgresql:", "postgresql+psycopg:")
    data = dataset(f"{generic}#ORDERS")  # found after a refused query
    assert data.columns
    with postgresql.admin(url) as writer:
        writer.execute("insert into orders (id) values (4)")
    assert streamed(data)["amount"] == ("decimal", ["10.25", "-1.00", None])
    with pytest.raises(TieoutError, match="read-only"):
        streamed(dataset(generic, query="select wipe() as n"))


TEN, UUID = "2020-01-01 10:00:00", "0a000000-0000-4000-8000-00000000000a"
# A type, what the server is expected to print for `sent`, and the kind and value that this must become.
PRINTED = [
    (Oracle, oracle_type("number", 0, -127), "-.5", "decimal", "-0.5"),
    (Oracle, oracle_type("number", 9, 2), ".5", "decimal", "0.50"),
    (Oracle, oracle_type("number", 10, 0), "9999999999", "integer", "9999999999"),
    (Oracle, oracle_type("number", 38, 0), "9" * 38, "integer", "9" * 38),
    (Oracle, oracle_type("number", None, None), "1E+100", "decimal*", "1E+100"),
    (Oracle, oracle_type("date", None, None), TEN, "timestamp", TEN),
    (Oracle, oracle_type("date", None, None), "-0044-03-15 00:00:00", "timestamp*", "-0044-03-15 00:00:00"),
    (Oracle, oracle_type("timestamp_tz", 0, 9), f"{TEN}.500000000", "instant", f"{TEN}.5+00:00"),
    (Oracle, oracle_type("interval_ds", 2, 6), "-1 days -90000000 microseconds", "interval", "-1 day -00:01:30"),
    (SqlServer, mssql_type("money", 19, 4), "-1234.5678", "decimal", "-1234.5678"),
    (SqlServer, mssql_type("datetime", 23, 3), f"{TEN}.003", "timestamp", f"{TEN}.003"),
    (SqlServer, mssql_type("datetime2(7)", 27, 7), f"{TEN}.1234560", "timestamp", f"{TEN}.123456"),
    (SqlServer, mssql_type("datetime2(7)", 27, 7), f"{TEN}.1234567", "timestamp*", f"{TEN}.1234567"),
    (SqlServer, mssql_type("datetimeoffset(7)", 34, 7), f"{TEN}.0000000", "instant", f"{TEN}+00:00"),
    (SqlServer, mssql_type("time(7)", 16, 7), "10:00:00.5000000", "time", "10:00:00.5"),
    (SqlServer, mssql_type("uniqueidentifier", 0, 0), UUID.upper(), "uuid", UUID),
]


@pytest.mark.parametrize(("reader", "type", "text", "kind", "value"), PRINTED)
def test_what_oracle_and_sql_server_print_keeps_its_digits(reader, type, text, kind, value, dataset):
    sent = sqlglot.parse_one(reader.sent("x", type), read="oracle" if reader is Oracle else "tsql")
    assert {column.name for column in sent.find_all(sqlglot.exp.Column)} == {"x"}
    engine = dataset(pa.table({"any": [1]})).session.local
    relation = land([[pa.array([text, None], pa.large_string())]], [Column("x", type)], engine)
    landed = relation.types["x"]
    values = [
        tidy(printed, landed) for (printed,) in engine.rows(f"SELECT {relation.printed('x')} FROM {relation.sql}")
    ]
    assert (landed.kind + "*" * landed.as_text, values) == (kind, [value, None])
