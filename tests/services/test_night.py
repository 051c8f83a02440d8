"""A night from the source to the report, through Data Factory, dbt Cloud and the model in Power BI."""

import pytest
from services import fakes
from services.fakes import TOKEN, at, nightly

import tieout

SUITE = """
timezone: UTC
checks:
  Sales:
    kind: freshness
    watermark: {connection: bi, model: sales, table: Orders, column: Created}
    stages:
      - {name: load, connection: factory, job: sales}
      - {name: transform, connection: dbt, job: sales}
      - {name: report, connection: bi, job: sales}
    at: "07:00"
    max_age: 12h
"""


@pytest.fixture
def night(serve, suite):
    loads = nightly("Succeeded", 130)
    rows = [{"Created": f"2026-03-0{day}T23:00:00", "Loaded": None, "Id": day} for day in range(1, 10)]
    servers = {
        "factory": serve(fakes.data_factory(loads)),
        "dbt": serve(fakes.dbt_cloud(nightly(10, 130, "01:30", "02:00"))),
        "bi": serve(fakes.power_bi(nightly("Completed", 5, "05:00", "05:30"), rows)),
    }
    keys = {
        "factory": {"type": "adf", "subscription": "sub", "resource_group": "rg", "factory": "f"},
        "dbt": {"type": "dbt_cloud", "account": 7},
        "bi": {"type": "powerbi", "workspace": "Finance"},
    }

    def night(text=SUITE, **options):
        connections = {name: {**keys[name], "url": server.url, "token": TOKEN} for name, server in servers.items()}
        return tieout.run(suite(text, **connections), now="2026-03-10T09:00", **options).checks["Sales"]

    night.loads, night.rows, night.servers, night.keys = loads, rows, servers, keys
    return night


def test_an_ordinary_night_is_eight_hours(night):
    found = night()
    assert (found.status, found.age_s) == ("pass", 8 * 3600)
    assert (found.watermark, found.pipeline_ended_at, found.refresh_ended_at) == (
        at("23:00", 1),
        at("02:00"),
        at("05:30"),
    )


def test_when_the_load_overruns_every_run_is_green_and_the_report_a_day_old(night):
    night.loads[-1].end = at("01:45")
    night.rows.pop()
    found = night()
    assert (found.status, found.cause.kind, found.cause.stage) == ("fail", "race", "transform")
    assert found.message.splitlines()[0] == (
        "At Tue 07:00 the data was 32 h old (SLA: 12 h). "
        "transform started at 01:30, 15 min before load ended, so it read yesterday's load."
    )


def test_looking_back_ends_where_the_shortest_history_does(night):
    night.loads[-3].end = at("01:45", 2)
    assert [day.held for day in night(days=7).look_back.days] == [None, None, True, True, False, True, True]


def test_a_failure_while_looking_back_leaves_the_verdict_alone(night):
    dbt, first_page = night.servers["dbt"], night.servers["dbt"].answer
    dbt.answer = lambda request: first_page(request) if request.query["offset"] == "0" else (400, "")
    found = night(SUITE.replace("- {name: report, connection: bi, job: sales}", ""), days=120)
    assert (found.status, found.look_back) == ("pass", None)
    assert "400 Bad Request" in found.notes[0]


def test_the_models_times_are_in_its_connections_zone(night):
    night.keys["bi"]["timezone"] = "Europe/Amsterdam"
    assert night().age_s == 9 * 3600
    del night.keys["bi"]["timezone"]
    assert "`timezone`" in night(SUITE.replace("timezone: UTC", "")).message


def test_a_blank_loaded_at_does_not_count(night):
    night.rows[-2]["Loaded"] = "2026-03-09T00:30:00"
    assert night(SUITE.replace("Created}", "Created, loaded_at: Loaded}")).age_s == 32 * 3600


def test_a_row_from_the_future_warns(night):
    night.rows.append({"Created": "2999-01-01T00:00:00"})
    found = night()
    assert (found.status, found.age_s) == ("warn", 8 * 3600)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("column: Crated", "400 Bad Request: Column cannot be found"),
        ("column: Id", "'Orders'[Id] does not hold dates or times"),
        ("column: Created, loaded_at: Id", "does not hold dates or times"),
    ],
)
def test_a_column_that_is_no_watermark(night, typed, says):
    found = night(SUITE.replace("column: Created", typed))
    assert found.status == "error" and says in found.message


def test_an_error_inside_a_good_reply(night):
    bi, cut = night.servers["bi"], {"rows": [{"[newest0]": "2026-03-09T23:00:00"}], "error": {"message": "Too much"}}
    rest = bi.answer
    bi.answer = lambda request: {"results": [{"tables": [cut]}]} if request.method == "POST" else rest(request)
    assert "could not answer the watermark's query: Too much" in night().message


def test_names_stay_names_in_dax(night):
    bi, rest = night.servers["bi"], night.servers["bi"].answer
    bi.answer = lambda request: (
        {"results": [{"tables": [{"rows": [{}]}]}]} if request.method == "POST" else rest(request)
    )
    found = night(SUITE.replace("table: Orders, column: Created", "table: \"Bob's\", column: 'a]b'"), dry_run=True)
    assert found.status == "pass" and "MAX('Bob''s'[a]]b])" in found.sql[0]
