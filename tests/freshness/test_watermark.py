"""The watermark query, on every engine."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from engines import RICHLY_TYPED, SERVERS

import tieout

AMSTERDAM = ZoneInfo("Europe/Amsterdam")


def suite_text(watermark="column: seen", more="max_age: 2h", zone="timezone: Europe/Amsterdam", dataset=""):
    return f"""
        {zone}
        datasets: {{t: {{{dataset or "connection: db, table: t"}}}}}
        checks: {{c: {{kind: freshness, watermark: {{dataset: t, {watermark}}}, {more}}}}}
    """.replace("\n        ", "\n")


def table(columns, *rows):
    """Rows are values between commas, with `-` for NULL."""
    values = (", ".join("null" if value == "-" else f"'{value}'" for value in row.split(",")) for row in rows)
    return f"create table t ({columns}); insert into t values ({'), ('.join(values)});"


@pytest.fixture
def csv(checks, tmp_path):
    def csv(text, now="2026-06-10T09:00:00+02:00", **keys):
        (tmp_path / "t.csv").write_text(text)
        return checks(suite_text(**{"dataset": "file: t.csv", **keys}), now=now)["c"]

    return csv


@pytest.mark.parametrize("type", ["$timestamp", "varchar(40)"])
def test_age_is_elapsed_time_through_the_repeated_hour(engine, load, checks, type):
    db = load(engine, table(f"seen {type}", "2025-10-26 01:10:00", "2025-10-26 02:50:00", "2025-10-26 03:10:00", "-"))
    found = checks(suite_text(), now="2025-10-26T02:20:00+01:00", db=db)["c"]
    assert (found["status"], found["watermark"], found["age_s"]) == ("pass", "2025-10-26T02:50:00+02:00", 1800)


def test_text_with_mixed_offsets_goes_by_the_instant(engine, load, checks):
    chance = random.Random(4)
    instants = [datetime(2026, 3, 28, 20, tzinfo=UTC) + timedelta(minutes=chance.randrange(600)) for _ in range(40)]
    zones = [ZoneInfo(name) for name in ("UTC", "Asia/Kathmandu", "America/St_Johns")]
    texts = [
        moment.astimezone(chance.choice(zones)).isoformat() if index % 3 else f"{moment.astimezone(AMSTERDAM):%F %T}"
        for index, moment in enumerate(instants)
    ]
    db = load(engine, table("seen varchar(40)", *texts))
    for now in (datetime(2026, 3, 29, hour, 5, tzinfo=UTC) for hour in (0, 1, 4)):
        expected = max(moment for moment in instants if moment <= now)
        assert checks(suite_text(), now=now, db=db)["c"]["age_s"] == (now - expected).total_seconds()


@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_instants_need_no_timezone_and_infinities_are_no_watermark(engine, load, checks):
    db = load(engine, table("seen timestamptz", "2026-06-10 10:30:00+05:00", "-infinity", "infinity"))
    found = checks(suite_text(zone=""), now="2026-06-10T07:00:00Z", db=db)["c"]
    assert (found["status"], found["age_s"]) == ("warn", 5400)
    found = checks(suite_text(zone=""), now="2026-06-01T07:00:00Z", db=db)["c"]
    assert (found["status"], found["age_s"]) == ("fail", None)


@pytest.mark.parametrize("type", ["$timestamp", "varchar(40)"])
def test_a_row_dated_at_the_end_of_time_meets_no_sla(engine, load, checks, type):
    rows = ["2026-06-08 08:00:00,2026-06-08 08:05:00", "9999-12-31 23:59:59,2026-06-08 08:05:00"]
    db = load(engine, table(f"seen {type}, loaded {type}", *rows, "2026-06-10 08:00:00,-"))
    found = checks(suite_text("column: seen, loaded_at: loaded"), now="2026-06-10T09:00", db=db)["c"]
    assert (found["status"], found["age_s"]) == ("fail", 49 * 3600)
    assert "dated in the future" in found["message"]


def test_a_zero_date_is_not_a_load_long_ago(load, checks):
    rows = ["2026-06-08 08:00:00,2026-06-08 08:05:00", "2026-06-10 08:00:00,0000-00-00 00:00:00"]
    db = load("mariadb", "set sql_mode = '';" + table("seen datetime, loaded datetime", *rows))
    found = checks(suite_text("column: seen, loaded_at: loaded"), now="2026-06-10T09:00", db=db)["c"]
    assert (found["status"], found["age_s"]) == ("fail", 49 * 3600)


def test_a_mysql_timestamp_is_an_instant(load, checks):
    db = load("mariadb", "set time_zone = '+05:00';" + table("seen timestamp null", "2026-06-10 10:30:00"))
    assert checks(suite_text(zone=""), now="2026-06-10T07:00:00Z", db=db)["c"]["age_s"] == 5400


@pytest.mark.parametrize("whole", ["false", "true"])
def test_a_date_is_its_start_or_its_end(engine, load, checks, whole):
    db = load(engine, table("seen date", "2026-06-08", "2026-06-09", "2026-06-10"))
    keys = f"column: seen, whole_days: {whole}"
    assert checks(suite_text(keys), now="2026-06-10T09:00", db=db)["c"]["age_s"] == 9 * 3600
    later = checks(suite_text(keys), now="2026-06-11T09:00", db=db)["c"]["age_s"]
    assert later == (9 if whole == "true" else 33) * 3600


@pytest.mark.parametrize("engine", SERVERS)
def test_the_query_reads_from_an_index(engine, load, checks):
    rows = [f"{datetime(2026, 6, 1) + timedelta(minutes=n)}" for n in range(3000)]
    analyze = "analyze t;" if engine == "postgresql" else "analyze table t;"
    db = load(engine, table("seen $timestamp", *rows) + "create index by_time on t (seen);" + analyze)
    statements = checks(suite_text(), now="2026-06-02T09:00", db=db)["c"]["sql"]
    assert len(statements) == 2
    for statement in statements:
        plan = str(explain(engine, db, statement))
        assert "by_time" in plan and "Seq Scan" not in plan and "filesort" not in plan


def explain(engine, url, statement):
    import sqlalchemy

    driver = "postgresql+psycopg" if engine == "postgresql" else "mysql+pymysql"
    with sqlalchemy.create_engine(
        f"{driver}://{url.partition('://')[2]}", poolclass=sqlalchemy.NullPool
    ).connect() as db:
        return db.exec_driver_sql(f"EXPLAIN {statement}").fetchall()


def test_what_cannot_be_read_never_counts_and_is_told(csv):
    found = csv("seen\n2026-06-01 08:00:00\nzzz\n2026-06-31 08:00:00\n")
    assert (found["status"], found["watermark"]) == ("fail", "2026-06-01T08:00:00+02:00")
    assert "2 rows with a time that cannot be read" in found["message"]
    found = csv("seen,at\n2026-06-01,2026-06-01\n2026-06-10 08:00,soon\n", watermark="column: seen, loaded_at: at")
    assert (found["status"], found["watermark"]) == ("fail", "2026-06-01T00:00:00+02:00")


@pytest.mark.parametrize(
    ("text", "keys", "says"),
    [
        ("seen\nyesterday\n", {}, "no value of `seen` is a date or time"),
        ("seen\n2026-06-10 08:00:00\n", {"zone": ""}, "`timezone`"),
        ("seen\n2026-06-09 08:00:00\n", {"watermark": "column: seen, whole_days: true"}, "is for dates"),
        ("seen\n2026-06-09 08:00:00\n", {"watermark": "column: sean"}, "did you mean `seen`"),
    ],
)
def test_what_cannot_be_judged_is_an_error(csv, text, keys, says):
    found = csv(text, **keys)
    assert found["status"] == "error"
    assert says in found["message"]


def test_a_number_is_not_a_time(load, checks):
    found = checks(suite_text(), db=load("duckdb", "create table t (seen bigint)"))["c"]
    assert "`seen` is bigint, not a date or time" in found["message"]


def test_a_file_is_read_in_its_own_spelling(csv):
    found = csv("id,seen\n1,10/06/2026 08:15\n2,25/05/2026 08:00\n")
    assert (found["status"], found["age_s"]) == ("pass", 2700)


def test_levels_include_their_edges(csv):
    def status(seen, keys="max_age: 2h, warn_age: 1h"):
        return csv(f"seen\n2026-06-10 {seen}\n", more=keys)["status"]

    assert [*map(status, ["08:00:00", "07:59:59", "07:00:00", "06:59:59.999999"])] == ["pass", "warn", "warn", "fail"]
    assert status("06:00:00", "max_age: 2h, on_fail: warn") == "warn"
    assert "just over 2 h old" in csv("seen\n2026-06-10 06:59:59\n")["message"]


def test_no_rows_fail_unless_allowed(csv):
    assert csv("id,seen\n")["status"] == "fail"
    assert csv("id,seen\n", more="max_age: 2h, allow_empty: true")["status"] == "pass"
    assert csv("id,seen\n1,\n", more="max_age: 2h, allow_empty: true")["status"] == "fail"


def test_a_masked_column_gives_away_neither_its_value_nor_the_age(csv):
    for seen, status in (("08:17", "pass"), ("05:17", "fail")):
        found = csv(f"seen\n2026-06-10 {seen}:00\n", dataset="file: t.csv, mask: seen")
        assert (found["status"], found["watermark"], found["age_s"]) == (status, None, None)
        assert seen not in str({**found, "sql": []}) and "43 min" not in found["message"]


def test_without_samples_the_watermark_is_left_out(suite, tmp_path):
    (tmp_path / "t.csv").write_text("seen\n2026-06-10 05:17:00\n")
    result = tieout.run(suite(suite_text(dataset="file: t.csv")), now="2026-06-10T09:00", samples=False)
    assert result.checks["c"].age_s == 13380
    assert "05:17" not in str(result)


@pytest.mark.parametrize("type", ["$timestamp", "varchar(40)"])
def test_looking_back_asks_for_every_day_at_once(engine, load, suite, type):
    rows = [f"2026-06-0{day} 23:00:00,2026-06-0{day + 1} {'08' if day == 6 else '01'}:00:00" for day in range(4, 9)]
    text = suite_text("column: seen, loaded_at: loaded", "max_age: 12h, at: '07:00'")
    db = load(engine, table(f"seen {type}, loaded {type}", *rows))
    found = tieout.run(suite(text, db=db), now="2026-06-09T09:00", days=4).checks["c"]
    assert [day.age_s / 3600 for day in found.look_back.days] == [8, 32, 8, 8]
    assert sum("MAX(" in statement for statement in found.sql) <= 2  # today's may be one too
