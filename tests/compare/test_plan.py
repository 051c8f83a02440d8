"""Two tables on one server: what stays there, and the way out when the server cannot do the work."""

import pytest
from engines import SERVERS

import tieout
from tieout.datasets.session import Session

MOVED = "the compare ran in DuckDB, on a copy of the rows, because "


@pytest.fixture
def arrived(monkeypatch):
    """The number of rows in each stream from a server."""
    counts, localize = [], Session.localize

    def counting(session, relation):
        local = localize(session, relation)
        counts.append(session.local.execute(f"select count(*) from {local.sql}")[0][0])
        return local

    monkeypatch.setattr(Session, "localize", counting)
    return counts


def twice(columns, rows, change):
    """SQL for two tables that are the same but for one UPDATE."""
    tables = (f"create table {name} (id integer, {columns}); insert into {name} values {rows};" for name in "ab")
    return f"{''.join(tables)} update b set {change}"


@pytest.mark.parametrize("engine", SERVERS)
def test_only_rows_that_differ_leave_their_server(engine, compare, arrived):
    instant = "timestamptz" if engine == "postgresql" else "timestamp"
    rows = ", ".join(f"({n}, 'w{n}', {n}.5, '2024-07-01 12:00', 1)" for n in range(200))
    check = compare(
        f"""create table a (id integer, w varchar(9), n decimal(9,2), seen $timestamp, f varchar(3));
        create table b (id bigint, w text, n double precision, seen {instant}, f smallint);
        {"set time zone 'UTC';" * (engine == "postgresql")}
        insert into a values {rows}; insert into b values {rows}; update b set w = 'W7' where id = 7""",
        engine=engine,
    )
    assert (check["matched"], check["changed"], sum(arrived)) == (199, 1, 2)


@pytest.mark.parametrize("engine", SERVERS)
def test_rows_that_are_equal_by_their_settings_stay(engine, compare, arrived):
    rows = ", ".join(f"({n}, 'w{n}', '', 'A', {n})" for n in range(50))
    check = compare(
        twice(
            "w text, e text, code text, n integer",
            rows,
            "w = concat(' W', id, ' '), e = null, code = '1', n = n + case id when 7 then 1 when 8 then 2 else 0 end",
        ),
        "key: id\nnormalize: [trim, case, empty_is_null]\ntolerance: 1\ncolumns: {code: {map: {A: 1}}}",
        engine=engine,
    )
    assert (check["matched"], check["within_tolerance"], check["changed"]) == (49, 1, 1)
    assert (sum(arrived), check["notes"]) == (4, [])


def test_identical_rows_of_any_one_type_stay(compare, arrived):
    columns = "j json, x xml, v integer[], took interval, b bytea, u uuid, f boolean, r numrange, s real"
    row = "'[1]', '<a/>', '{1}', '1 day', 'a', md5('a')::uuid, true, '[1,2)', 15.1"
    check = compare(twice(columns, f"(1, {row}), (2, {row})", "b = 'b', f = false where id = 2"), engine="postgresql")
    assert (check["matched"], sum(arrived), check["notes"]) == (1, 2, [])
    assert [check["samples"][0]["target"][name] for name in ("b", "f", "took", "s")] == [
        "0x62",
        "false",
        "1 day",
        "15.1",
    ]


def test_a_pair_of_types_that_the_server_cannot_judge(cells):
    check = cells("time", "interval", [("'14:00'", "'14 hours'"), ("'12:00'", "'13 hours'")], engine="postgresql")
    assert (check["matched"], check["changed"]) == (1, 1)
    assert check["notes"] == [f"{MOVED}the server cannot tell which values of `v` are equal (time and interval)"]


@pytest.mark.parametrize("width", [341, 600])
def test_wide_tables(width, compare):
    columns = ", ".join(f"c{n} varchar(3)" for n in range(width))
    rows = ", ".join(f"({id}{', 1' * width})" for id in (1, 2))
    check = compare(twice(columns, rows, "c300 = 'x' where id = 2"), engine="mariadb")
    assert (check.get("matched"), check.get("changed")) == (1, 1), check["message"]
    assert width == 341 or check["notes"][0].startswith(MOVED)


@pytest.mark.parametrize(
    ("type", "size", "is_moved"),
    [("longtext", 70_000, False), ("longblob", 70_000, False), ("json", 70_000, False), ("longblob", 9_000_000, True)],
)
def test_long_values_that_differ_only_at_their_end(type, size, is_moved, compare):
    value = f"""concat('"', repeat('x', {size}), '{{}}"')""".format
    sql = twice(f"v {type}", f"(1, {value('a')}), (2, {value('a')})", f"v = {value('b')} where id = 2")
    check = compare(sql, engine="mariadb")
    assert (check.get("matched"), check.get("changed")) == (1, 1), check["message"]
    assert bool(check["notes"]) == is_moved


def test_a_row_of_more_than_16_megabytes(compare):
    row = ", ".join(["repeat('x', 6000000)"] * 3)
    sql = twice("p longtext, q longtext, r longtext", f"(1, {row}), (2, '', '', '')", "id = 3 where id = 1")
    check = compare(sql, engine="mariadb")
    assert [check.get(figure) for figure in ("matched", "missing", "extra")] == [1, 1, 1], check["message"]


def test_letter_case_in_a_database_that_is_not_utf8(postgresql):
    url = postgresql.load("select 1")
    name = f"{url.rpartition('/')[2]}_latin1"
    with postgresql.admin(url) as connection:
        connection.execute(
            f"create database {name} encoding 'LATIN1' template template0 locale 'C' locale_provider libc"
        )
    url += "_latin1"
    with postgresql.admin(url) as connection:
        connection.execute(twice("v text", "(1, 'é'), (2, 'a')", "v = case id when 1 then 'É' else 'b' end"))
        connection.execute("grant select on a, b to public")
    check = tieout.diff(f"{url}#a", f"{url}#b", "id", normalize=["case"]).checks["diff"]
    assert (check.matched, check.changed) == (1, 1)
    (note,) = check.notes
    assert note.startswith(MOVED)
    assert "LATIN1" in note


@pytest.mark.parametrize("engine", SERVERS)
def test_a_mistake_in_users_sql_is_still_an_error(engine, compare):
    check = compare(
        twice("v integer", "(1, 1), (2, 2)", "v = v"), "key: id\nwhere: v = (select v from b)", engine=engine
    )
    assert check["status"] == "error"
    assert "more than" in check["message"]


@pytest.mark.parametrize("engine", SERVERS)
def test_keys_that_repeat_only_by_duckdbs_reading(engine, compare):
    sql = twice("k varchar(9)", "(1, '1.0'), (2, '1'), (3, '2')", "id = id")
    check = compare(sql, "key: k\ncolumns: {k: {as: number}}", engine=engine)
    assert (check["matched"], check["duplicate_keys"]) == (3, 1)
