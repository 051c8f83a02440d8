"""URLs, logins, TLS and catalogs."""

import socket
import sys
from datetime import timedelta
from urllib.parse import quote

import pytest
import servers

from tieout.core.errors import DataError, QueryError, SuiteError
from tieout.data.address import Address
from tieout.suite.sources import ConnectionSpec

TABLE = "create table t (id integer); insert into t values (1);"
ODD = "p@ss/w:ö恒 #?&%41+'\\"


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("x://host/db", (None, None, "host", "db", {})),
        ("x://me@host:1", ("me", None, "host:1", None, {})),
        ("x://me@corp:p@s/s?#@[::1]:5/db?a=b+c", ("me@corp", "p@s/s?#", "[::1]:5", "db", {"a": "b+c"})),
        ("x://me:%40%2F@host/my%20db?user=a@b", ("me", "@/", "host", "my db", {"user": "a@b"})),
        ("x://host:5/db?user=a@b", (None, None, "host:5", "db", {"user": "a@b"})),
        ("x:///db?host=/run/pg", (None, None, "", "db", {"host": "/run/pg"})),
    ],
)
def test_the_parts_of_a_url(url, parts):
    assert Address.of(ConnectionSpec.model_construct(url=url)) == Address(*parts)


@pytest.mark.parametrize(
    ("engine", "scheme"),
    [("postgresql", "postgres"), ("postgresql", "PostgreSQL+psycopg2"), ("mariadb", "mariadb"),
     ("mariadb", "mysql+mysqldb"), ("sqlite", "sqlite+pysqlite")],
)  # fmt: skip
def test_other_spellings_of_a_scheme(engine, scheme, load, dataset, streamed):
    assert streamed(dataset(f"{scheme}://{load(engine, TABLE).partition('://')[2]}#t"))["id"][1] == ["1"]


@pytest.mark.parametrize("engine", ["postgresql", "mariadb"])
def test_a_password_may_hold_any_character(engine, load, dataset, streamed, monkeypatch):
    literal = ODD.replace("'", "''")
    user, database = {
        "postgresql": (f"create user odd password '{literal}'", "postgres"),
        "mariadb": (f"create user odd@'127.0.0.1' identified by '{literal}'", ""),
    }[engine]
    url = load(engine, user).replace(f"tester:{servers.PASSWORD}", "odd:{}").rpartition("/")[0] + f"/{database}"
    monkeypatch.setenv("ODD", ODD)
    for password, keys in (("${ODD}", {}), (quote(ODD, safe=""), {}), ("", {"password": ODD})):
        assert streamed(dataset(url.format(password), query="select 1 as id", connection=keys))["id"][1] == ["1"]
    with pytest.raises(DataError, match=r"cannot connect to \w+ at 127.0.0.1:\d+: (password auth|Access denied)"):
        dataset(url.format("wrong"), query="select 1")


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "oracle", "mssql", "firebirdsql"])
def test_a_silent_server_is_given_up_on(scheme, dataset):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DataError, match="cannot connect"):
        url = f"{scheme}://me:secret@127.0.0.1:{silent.getsockname()[1]}/db#t"
        dataset(url, connection={"timeout": timedelta(seconds=1)})


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"),
    [("postgresql", "psycopg", "postgres"), ("mysql", "pymysql", "mysql"), ("oracle", "oracledb", "oracle"),
     ("mssql", "mssql_python", "mssql"), ("mssql", "sqlalchemy", "mssql"), ("db2", "sqlalchemy", "sqlalchemy")],
)  # fmt: skip
def test_a_missing_driver_names_its_extra(scheme, driver, extra, dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, driver, None)
    for module in ("engines.postgres", "engines.mysql", "readers.alchemy"):
        monkeypatch.delitem(sys.modules, f"tieout.data.{module}", raising=False)
    with pytest.raises(DataError, match=f"`{extra}` extra"):
        dataset(f"{scheme}://127.0.0.1:{servers.free_port()}/db#t")


def test_a_misspelt_scheme_or_option_gets_a_hint(dataset):
    place = f"127.0.0.1:{servers.free_port()}/db"
    with pytest.raises(DataError, match="did you mean `postgresql`"):
        dataset(f"postgersql://{place}#t")
    with pytest.raises(SuiteError, match="did you mean `ssl_mode`"):
        dataset(f"mysql://{place}?sslmode=required#t")


def test_mysql_tls_is_verified_when_asked(load, dataset, tmp_path):
    import trustme

    with pytest.raises(DataError, match="SSL"):
        dataset(load("mariadb", TABLE) + "?ssl_mode=required#t")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    authority.issue_cert("db.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    server = servers.MariaDB(f"ssl-cert={tmp_path}/server.pem", f"ssl-key={tmp_path}/server.pem")
    try:
        url = server.load(TABLE)
        for options in ("", "ssl-mode=REQUIRED", f"ssl_mode=verify_ca&ssl_ca={tmp_path}/ca.pem"):
            data = dataset(f"{url}?{options}#t")
            assert data.database.rows("SHOW STATUS LIKE 'Ssl_cipher'")[0][1]
            assert data.session.localize(data.select(["id"])).engine is data.session.local
        for options in (f"ssl_ca={tmp_path}/ca.pem", f"ssl_mode=verify_ca&ssl_ca={tmp_path}/other.pem"):
            with pytest.raises(DataError, match="CERTIFICATE_VERIFY_FAILED"):
                dataset(f"{url}?{options}#t")
    finally:
        server.stop()


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "sqlite"])
def test_the_catalog(engine, load, dataset):
    url = load(engine, 'create table "My%T" (a int, b int, primary key (b, a)); create view v as select 1 as x')
    data = dataset(f"{url}#my%t")
    schema = {"postgresql": "public", "sqlite": "main"}.get(engine, url.rpartition("/")[2])
    assert data.primary_key() == dataset(f"{url}#{schema}.My%T").primary_key() == ["b", "a"]
    assert dataset(f"{url}#v").primary_key() == []
    assert data.database.tables() == data.database.tables(schema) == ["My%T", "v"]
    assert schema in data.database.schemas()
    with pytest.raises(SuiteError, match="did you mean `My%T`"):
        dataset(f"{url}#my%tt")


def test_the_servers_hint_is_passed_on(load, dataset):
    url = load("postgresql", "create table t (amount integer)")
    with pytest.raises(QueryError, match="did you mean `amount`"):
        dataset(f"{url}#t", where="amout > 0").select([])
