"""A server's own limits are `Unsupported`, and the tables that reach them can still be streamed."""

import pytest
from loaders import ask

from tieout.sql.capabilities import Unsupported

TABLE = "create table t (id integer); insert into t values (1), (2);"


def each(template, count):
    return ", ".join(map(template.format, range(count)))


@pytest.mark.parametrize(
    ("engine", "select"),
    [
        ("postgresql", f"SELECT {each('{}', 1700)}"),
        ("postgresql", "SELECT 'a' COLLATE \"none-x-icu\""),
        ("mariadb", f"SELECT COUNT(*) FROM {each('t t{}', 70)}"),
        ("mariadb", "SELECT 'a' COLLATE none_ci"),
        ("mariadb", "SELECT LENGTH(HEX(REPEAT('x', 9000000)))"),
        ("mariadb", f"SELECT '{'x' * 2**24}'"),
    ],
    ids=["columns", "ICU", "tables", "collation", "long value", "long statement"],
)
def test_a_limit_is_unsupported_and_the_connection_goes_on(engine, select, load, dataset):
    connection = dataset(f"{load(engine, TABLE)}#t").connection
    with pytest.raises(Unsupported):
        connection.rows(select)
    assert connection.rows("SELECT COUNT(*) FROM t") == [(2,)]


def test_a_full_temporary_table_is_unsupported(load, dataset):
    connection = dataset(f"{load('mariadb', TABLE)}#t").connection
    connection.rows("SET tmp_table_size = 1024, tmp_disk_table_size = 1024")
    with pytest.raises(Unsupported, match="full"):
        connection.rows("SELECT COUNT(*) FROM (SELECT DISTINCT REPEAT(seq, 20) FROM seq_1_to_100000) t")


@pytest.mark.parametrize(("width", "type"), [(341, "varchar(3)"), (1000, "int")])
def test_a_wide_mariadb_table_is_streamed(width, type, load, dataset, streamed):
    url = load("mariadb", f"create table t ({each('c{} ' + type, width)}); insert into t values ({each('{}', width)})")
    assert [values for _, values in streamed(dataset(f"{url}#t")).values()] == [[str(n)] for n in range(width)]


def test_a_blob_whose_hex_is_too_long_for_mariadb_is_streamed(load, dataset):
    data = dataset(load("mariadb", "create table t (b longblob); insert into t values (repeat(x'ff', 9e6))") + "#t")
    local = data.localize(data.select(["b"]))
    assert data.local.rows(f"SELECT b FROM {local.sql}") == [(b"\xff" * 9_000_000,)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_postgresql_database_that_is_not_utf8_is_streamed(encoding, postgresql, dataset, streamed):
    name = encoding.lower()
    settings = f"encoding {encoding} template template0 locale 'C' locale_provider libc"
    ask(postgresql, "/postgres", f"create database {name} {settings}")
    stored = "é".encode("latin-1" if encoding == "LATIN1" else "utf-8").hex()
    ask(postgresql, name, f"create table t as select convert_from('\\x{stored}', '{encoding}') as v")
    data = dataset(f"{postgresql.url(name)}#t")
    if encoding == "LATIN1":
        with pytest.raises(Unsupported, match="encoding"):
            data.connection.rows("SELECT COUNT(*) FROM t WHERE v = '恒'")
    with pytest.raises(Unsupported, match=encoding):
        data.connection.dialect.lower("v")
    assert streamed(data) == {"v": ("text", ["é"])}
