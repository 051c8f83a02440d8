"""Users' SQL gives the same rows on a MySQL that lacks its zone tables as on one that has them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from engines import SERVERS
from loaders import ask

AMSTERDAM = ZoneInfo("Europe/Amsterdam")
DAYS = [(1, 15), (3, 29), (7, 1), (10, 25)]  # both seasons, and both changes
INSTANTS = [
    datetime(2026, month, day, tzinfo=UTC) + timedelta(minutes=30 * n) for month, day in DAYS for n in range(-8, 52)
]
WALLS = [instant.astimezone(AMSTERDAM).replace(tzinfo=None) for instant in INSTANTS]
ROWS = ", ".join(
    f"({n}, '{instant:%F %T}', '{wall}', {instant.timestamp()})"
    for n, (instant, wall) in enumerate(zip(INSTANTS, WALLS, strict=True))
)
TABLE = f"""create table t (id int, ts timestamp null, dt datetime, unix bigint, key (ts));
insert into t values {ROWS}, (-1, null, null, null);
create table days (ts date); insert into days values ('2026-07-01')"""
JULY, MARCH, OCTOBER = datetime(2026, 7, 1), datetime(2026, 3, 29), datetime(2026, 10, 25)


def on(day):
    return lambda wall: wall.date() == day.date()


FILTERS = {
    "ts >= '2026-07-01'": lambda wall: wall >= JULY,
    "dt >= '2026-07-01'": lambda wall: wall >= JULY,
    "'2026-07-01' > t.`ts`": lambda wall: wall < JULY,
    "ts >= '2026-03-29' and ts < '2026-03-30' -- 23 hours": on(MARCH),
    "ts between '2026-10-25' and '2026-10-25 23:59:59'": on(OCTOBER),
    "ts in ('2026-01-15 00:00', '2026-07-01 00:00')": lambda wall: wall in (datetime(2026, 1, 15), JULY),
    "ts >= '2026-03-29' and ts < '2026-03-29' + interval 1 day": on(MARCH),
    "ts >= date '2026-07-01' and ts < '9999-12-31 23:59:59' and ts > 0": lambda wall: wall >= JULY,
    "date(ts) = '2026-10-25'": on(OCTOBER),
    "cast(ts as date) = '2026-03-29'": on(MARCH),
    "hour(ts) = 0": lambda wall: wall.hour == 0,
    "ts like '2026-07-01%'": on(JULY),
    "ts = dt": lambda wall: True,
    "ts is not null and unix_timestamp(ts) = unix": lambda wall: True,
    "from_unixtime(unix) = dt": lambda wall: True,
    "from_unixtime(unix_timestamp(ts), '%H') = '00'": lambda wall: wall.hour == 0,
    "unix >= unix_timestamp('2026-07-01')": lambda wall: wall >= JULY,
    "unix_timestamp(date(ts)) = unix": lambda wall: (wall.hour, wall.minute) == (0, 0),
    "ts = (select max(ts) from t)": lambda wall: wall == WALLS[-1],
    "dt = (select min(ts) from t where ts >= '2026-07-01')": lambda wall: wall == JULY,
    "dt in (select ts from t)": lambda wall: True,
    "exists (select ts from t u where u.ts = t.ts)": lambda wall: True,
}
QUERIES = {
    **{f"select id from t where {where}": wanted for where, wanted in FILTERS.items()},
    "select id from (select id, ts as at from t) d where date(at) = '2026-07-01'": on(JULY),
    "with d as (select * from t) select id from d where ts >= '2026-07-01' order by ts": lambda wall: wall >= JULY,
    "select id from t a join days on date(a.ts) = days.ts where days.ts = '2026-07-01'": on(JULY),
    "select id from t where date(ts) in (select ts from days where ts >= '2026-07-01')": on(JULY),
    "select id, date(ts) as ts from t where ts >= '2026-07-01'": lambda wall: wall >= JULY,
}


def counted(checks, url, sources, now):
    """For each dataset, the sum of its ids' squares, which tells the sets of rows apart."""
    text = "timezone: Europe/Amsterdam\ndatasets:\n"
    text += "".join(f"  d{n}: {{connection: db, {source}}}\n" for n, source in enumerate(sources))
    rule = "{metric: sql, sql: 'sum(id * id)', gt: 0}"
    text += "checks:\n" + "".join(
        f"  c{n}: {{kind: rules, dataset: d{n}, rules: [{rule}]}}\n" for n in range(len(sources))
    )
    results = checks(text, now=now, db=url).values()
    return [check["message"] if check["status"] == "error" else int(check["rules"][0]["value"]) for check in results]


def expected(wanted):
    return sum(n * n for n, wall in enumerate(WALLS) if wanted(wall))


@pytest.mark.parametrize("now", ["2026-01-20T12:00", "2026-07-20T12:00"])
def test_every_season_has_its_own_offset(now, load, checks):
    cases = {f'table: t, where: "{where}"': wanted for where, wanted in FILTERS.items()}
    cases |= {f'query: "{query}"': wanted for query, wanted in QUERIES.items()}
    cases["query: 'select id, ts from t', where: \"date(ts) = '2026-03-29'\""] = on(MARCH)
    found = counted(checks, load("mariadb", TABLE), cases, now)
    assert dict(zip(cases, found, strict=True)) == {case: expected(wanted) for case, wanted in cases.items()}


def test_variables_span_a_change_of_offset(load, checks):
    cases = {
        f'table: t, where: "{column} {test.replace("#", column)}"': wanted
        for column in ("ts", "dt")
        for test, wanted in {
            ">= ${yesterday} and # < ${today}": on(MARCH),
            ">= ${now-24h} and # < ${now}": lambda wall: MARCH - timedelta(hours=1) <= wall < MARCH + timedelta(days=1),
        }.items()
    }
    assert counted(checks, load("mariadb", TABLE), cases, "2026-03-30T00:00") == list(map(expected, cases.values()))


def test_a_comparison_with_a_literal_keeps_its_index(load, mariadb, checks):
    url = load("mariadb", TABLE)
    text = """
    timezone: Europe/Amsterdam
    datasets: {d: {connection: db, table: t, where: "ts >= '2026-07-01' and ts < '2026-07-01 03:00'"}}
    checks: {c: {kind: rules, dataset: d, rules: [{column: id, gt: 0}]}}
    """
    (sql,) = checks(text, now="2026-01-20T12:00", db=url)["c"]["sql"]
    assert ask(mariadb, url, f"explain {sql}")[0][3] == "range"


def test_a_name_that_could_be_either_type_is_refused(load, checks):
    query = "select id from t, (select * from days) d where d.ts >= '2026-07-01'"
    (message,) = counted(checks, load("mariadb", TABLE), [f'query: "{query}"'], "2026-01-20T12:00")
    assert "lacks its time zone tables" in message


@pytest.mark.parametrize("offset", ["+02:00", "+01:00"])
@pytest.mark.parametrize("engine", SERVERS)
def test_now_in_the_repeated_hour_is_the_instant(engine, offset, load, checks):
    table = TABLE
    if engine == "postgresql":
        columns = "id int, ts timestamptz, dt timestamp, unix bigint"
        table = f"set timezone = 'UTC'; create table t ({columns}); insert into t values {ROWS}"
    now = datetime.fromisoformat(f"2026-10-25T02:30{offset}")
    sources = [f'table: t, where: "{column} < ${{now}}"' for column in ("ts", "dt")]
    assert counted(checks, load(engine, table), sources, now.isoformat()) == [
        sum(n * n for n, instant in enumerate(INSTANTS) if instant < now),
        expected(lambda wall: wall < now.replace(tzinfo=None)),
    ]
