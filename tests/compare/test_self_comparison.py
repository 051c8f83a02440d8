"""A table that is compared with itself, however it is named."""

import shutil
from contextlib import ExitStack

import pytest
import servers
from engines import EMBEDDED

import tieout

TABLE = "create table t (id integer, v integer); insert into t values (1, 1);"


def is_refused(source, target, **options):
    result = tieout.diff(source, target, **options)
    assert result.status == "pass" or "itself" in result.message, result.message
    return result.status == "error"


@pytest.mark.parametrize(("engine", "scheme"), [("postgresql", "postgres"), ("mariadb", "mariadb")])
def test_one_table_of_a_server_under_other_names(engine, scheme, load):
    url, clone = load(engine, TABLE), load(engine, TABLE)
    database = url.rpartition("/")[2]
    other = f"{scheme}://{url.partition('://')[2]}".replace("127.0.0.1", "localhost")
    assert is_refused(f"{url}#t", f"{other}#{'public' if engine == 'postgresql' else database}.T")
    assert not is_refused(f"{url}#t", f"{clone}#t")


def test_one_table_of_mysql_from_another_database(load):
    url, clone = load("mariadb", TABLE), load("mariadb", TABLE)
    assert is_refused(f"{url}#t", f"{clone}#{url.rpartition('/')[2]}.t")


@pytest.mark.usefixtures("postgresql")
def test_two_servers_with_the_same_names_and_numbers():
    with ExitStack() as stack:
        tables = []
        for _ in range(2):
            stack.callback((server := servers.Postgres()).stop)
            with server.admin() as connection:
                connection.execute(TABLE)
            tables.append(f"{server.url('postgres')}#t")
        assert not is_refused(*tables)


def test_namesakes_in_two_schemas(load):
    url = load("postgresql", f'{TABLE} create schema s; create table s.t as table t; create table "T" as table t')
    assert not is_refused(f"{url}#t", f"{url}#s.t")
    assert not is_refused(f"{url}#t", f"{url}#T")


@pytest.mark.parametrize("engine", EMBEDDED)
def test_one_database_file_under_other_names(engine, load, tmp_path, monkeypatch):
    url = load(engine, TABLE)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.db").symlink_to(url.partition(":///")[2])
    shutil.copy("link.db", "copy.db")
    assert is_refused(f"{url}#t", f"{engine}:///link.db#main.T")
    assert not is_refused(f"{url}#t", f"{engine}:///copy.db#t")


def test_other_rows_or_columns_of_one_table_may_be_compared(load):
    table = f"{load('duckdb', TABLE)}#t"
    assert is_refused(table, table, where="id = 1", ignore="v")
    assert not is_refused(table, table, source_where="id = 1")
    assert not is_refused(table, table, columns={"v": "id"})
    assert not is_refused(table, table, columns={"v": "abs(v)"})


def test_one_file_is_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n")
    (tmp_path / "link.csv").symlink_to("a.csv")
    result = tieout.diff(tmp_path / "a.csv", tmp_path / "link.csv")
    assert (result.status, "itself" in result.checks["diff"].message) == ("warn", True)
    assert tieout.diff(tmp_path / "a*.csv", tmp_path / "a*.csv").status == "warn"
    assert tieout.diff(tmp_path / "a.csv", tmp_path / "a.csv", target_where="id = '1'").status == "pass"
