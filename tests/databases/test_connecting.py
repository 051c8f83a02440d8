"""URLs, logins, TLS and catalogs."""

import socket
import sys
from datetime import timedelta
from urllib.parse import quote

import pytest
import servers
from engines import SERVERS

from tieout.core.address import Address
from tieout.core.errors import DataError, QueryError, SuiteError
from tieout.engines.address import address_of, connect_seconds
from tieout.suite.load import load_suite
from tieout.suite.sources import ConnectionSpec

TABLE = "create table t (id integer); insert into t values (1);"
ODD = "p@ss/w:ö恒 #?&%41+'\\"


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("x://host/db", (None, None, "host", "db", {})),
        ("x://me@host:1", ("me", None, "host:1", None, {})),
        ("x://me@corp:p@s/s?#@[::1]:5/db?a=b+c", ("me@corp", "p@s/s?#", "[::1]:5", "db", {"a": "b c"})),
        ("x://host?a=b%2Bc&token=d+e==&connect_timeout=9", (None, None, "host", None, {"a": "b+c", "token": "d+e=="})),
        ("x://me:%40%2F@host/my%20db?user=a@b", ("me", "@/", "host", "my db", {"user": "a@b"})),
        ("x://host:5/db?user=a@b", (None, None, "host:5", "db", {"user": "a@b"})),
        ("x:///db?host=/run/pg", (None, None, "", "db", {"host": "/run/pg"})),
    ],
)
def test_the_parts_of_a_url(url, parts):
    assert address_of(ConnectionSpec.model_construct(url=url)) == Address(*parts)


@pytest.mark.parametrize(
    ("engine", "scheme"),
    [("postgresql", "postgres"), ("postgresql", "PostgreSQL+psycopg2"), ("mariadb", "mariadb"),
     ("mariadb", "mysql+mysqldb"), ("sqlite", "sqlite+pysqlite")],
)  # fmt: skip
def test_other_spellings_of_a_scheme(engine, scheme, load, dataset, streamed):
    assert streamed(dataset(f"{scheme}://{load(engine, TABLE).partition('://')[2]}#t"))["id"][1] == ["1"]


@pytest.mark.parametrize("engine", SERVERS)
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
    for module in ("postgres.connection", "mysql.connection", "sqlalchemy.urls"):
        monkeypatch.delitem(sys.modules, f"tieout.engines.{module}", raising=False)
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
            assert data.connection.rows("SHOW STATUS LIKE 'Ssl_cipher'")[0][1]
            assert data.session.localize(data.select(["id"])).engine is data.session.local
        for options in (f"ssl_ca={tmp_path}/ca.pem", f"ssl_mode=verify_ca&ssl_ca={tmp_path}/other.pem"):
            with pytest.raises(DataError, match="CERTIFICATE_VERIFY_FAILED"):
                dataset(f"{url}?{options}#t")
    finally:
        server.stop()


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite"])
def test_the_catalog(engine, load, dataset):
    url = load(engine, 'create table "My%T" (a int, b int, primary key (b, a)); create view v as select 1 as x')
    data = dataset(f"{url}#my%t")
    schema = {"postgresql": "public", "sqlite": "main"}.get(engine, url.rpartition("/")[2])
    assert data.primary_key() == dataset(f"{url}#{schema}.My%T").primary_key() == ["b", "a"]
    assert dataset(f"{url}#v").primary_key() == []
    assert data.connection.tables() == data.connection.tables(schema) == ["My%T", "v"]
    assert schema in data.connection.schemas()
    with pytest.raises(SuiteError, match="did you mean `My%T`"):
        dataset(f"{url}#my%tt")


def test_the_servers_hint_is_passed_on(load, dataset):
    url = load("postgresql", "create table t (amount integer)")
    with pytest.raises(QueryError, match="did you mean `amount`"):
        dataset(f"{url}#t", where="amout > 0").select([])


def spec_of(tmp_path, connection):
    """A connection as a suite gives it, and that suite's secrets."""
    (tmp_path / "suite.yml").write_text(f"connections:\n  db: {connection}")
    suite = load_suite(tmp_path / "suite.yml", only_connections={"db"})
    return suite.connections["db"], suite.secrets


def test_a_plus_is_a_space_in_a_typed_option_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("APP", "c++ & co")
    spec, _ = spec_of(tmp_path, "mssql+pyodbc://me:a+b@host/d+b?driver=ODBC+Driver+18&app=${APP}&PWD=x+y")
    options = {"driver": "ODBC Driver 18", "app": "c++ & co", "PWD": "x+y"}
    assert address_of(spec) == Address("me", "a+b", "host", "d+b", options)


@pytest.mark.parametrize(
    "connection",
    [
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3D%7Bhunter%3B2%7D%3BServer%3Dx",
        "{url: 'mssql+pyodbc://', options: {odbc_connect: 'UID=me;Pwd={hunter;2};Server=x'}}",
        "{url: 'spark://yarn', options: {spark.hadoop.fs.azure.account.key.lake: 'hunter;2'}}",
        "sc://host/;x-api-key=hunter%3B2;use_ssl=true",
        "snowflake://me@account/db?private_key=hunter%3B2&role=r",
    ],
)
def test_secrets_among_the_options_are_known(connection, tmp_path):
    assert spec_of(tmp_path, connection)[1].scrub("refused hunter;2, true") == "refused ***, true"


@pytest.mark.parametrize(
    ("connection", "seconds"),
    [
        ("x://host", 15),
        ("{url: 'x://host', timeout: 3s}", 3),
        ("{url: 'x://host', timeout: 3s, connect_timeout: 2m}", 120),
        ("x://host/db?connect_timeout=90", 90),
        ("{url: 'x://host', options: {connect_timeout: 1m}}", 60),
        ("x://host?connect_timeout=0", 3600),
    ],
)
def test_the_time_to_connect(connection, seconds, tmp_path):
    assert connect_seconds(spec_of(tmp_path, connection)[0]) == seconds


@pytest.mark.parametrize(
    ("url", "keys", "said"),
    [
        ("sqlite:///a.db?mode=rw", {}, "`mode` does not apply to sqlite://"),
        ("sqlite:///a.db", {"password": "hunter2"}, "`password` does not apply"),
        ("duckdb:///a.db", {"options": {"threads": "1"}}, "`threads` does not apply to duckdb://"),
        ("duckdb:///a.db?connect_timeout=5", {}, "`connect_timeout` does not apply"),
        ("postgresql://127.0.0.1:1/db?sslmode=require&sslmode=disable", {}, "`sslmode` twice"),
        ("postgresql://127.0.0.1:1/db?password=a&hunter2", {}, "write & as %26"),
        ("postgresql://127.0.0.1:1/db?connect_timeout=soon", {}, "a number of seconds"),
        ("postgresql://127.0.0.1:hunter2/db", {}, "HOST:PORT"),
    ],
)
def test_what_would_have_no_effect_is_refused(url, keys, said, dataset):
    with pytest.raises(DataError, match=said) as caught:
        dataset(url, query="select 1", connection=keys)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("jdbc", "url"),
    [
        ("mysql://db1:3306/shop?user=me&password=hunter2", "mysql://USER@db1:3306/shop"),
        ("postgresql://me:12;a=hunter2@db1/shop", "postgresql://USER@HOST/DATABASE"),
        ("sqlserver://db1:1433;password=hunter2;databaseName=shop", "mssql://USER@db1:1433/shop"),
        ("oracle:thin:me/hunter2@db1:1521:ORCL", "oracle://USER@db1:1521/ORCL"),
        ("oracle:thin:@tcps://db1:2484/shop", "oracle://USER@db1:2484/?service_name=shop&protocol=tcps"),
        ("sqlite:data/shop.db", "sqlite:///data/shop.db"),
    ],
)
def test_a_jdbc_url_gets_the_one_to_write(jdbc, url, tmp_path):
    with pytest.raises(SuiteError) as caught:
        spec_of(tmp_path, f"jdbc:{jdbc}")
    assert str(caught.value).endswith(f"write {url}")
