"""Runs that look like a load and are not. Judged at 07:00, last night's load is 7 h old and the one before 31 h."""

import json
from dataclasses import replace

import pytest
from services import fakes
from services.fakes import TOKEN, Run, at, nightly, shanghai, zulu
from services.test_connectors import SERVICES, outcome


@pytest.fixture
def judge(serve, stage):
    """`details` has replies by the end of their path."""

    def judge(name, runs, details=None, **options):
        service, details = SERVICES[name], details or {}
        rest = service.fake(runs)
        server = serve(
            lambda request: next((v for k, v in details.items() if request.path.endswith(k)), None) or rest(request)
        )
        judge.requests = server.requests
        return stage({**service.keys, "url": server.url + service.path, "token": TOKEN}, "sales", **options)

    return judge


@pytest.fixture
def hours(judge):
    """The age when a run with these fields, from 03:00 to 04:00, follows those of the two nights before last."""

    def hours(name, fields, details=None, **options):
        success = SERVICES[name].success
        runs = [*nightly(success, 2, last=1), Run(success, at("03:00"), at("04:00"), fields)]
        found = judge(name, runs, details, **options)
        assert found["status"] != "error", found["message"]
        return found["age_s"] / 3600

    return hours


def day(back):
    return {"data_interval_start": zulu(at("00:00", back + 1)), "data_interval_end": zulu(at("00:00", back))}


@pytest.mark.parametrize("name", ["airflow2", "airflow3"])
def test_an_airflow_run_is_no_newer_than_its_date(hours, name):
    assert (hours(name, {}), hours(name, day(0)), hours(name, day(-1))) == (4, 7, 4)
    assert hours(name, day(5)) == hours(name, {"run_after": zulu(at("00:00", 5))}) == 31


def test_a_miss_says_why_a_green_run_does_not_count(judge, monkeypatch):
    failed = {"/taskInstances": {"task_instances": [{"state": "failed"}]}}
    for fields, why in (
        (day(5), "it loaded no current data"),
        ({"dag_run_id": "r"}, "one of its tasks failed (`partial`)"),
    ):
        runs = [*nightly("success", 1, last=1), Run("success", at("03:00"), at("04:00"), fields)]
        assert judge("airflow3", runs, failed)["notes"] == [f"s's green run that ended at 04:00 is no load: {why}"]
    monkeypatch.setattr("tieout.checks.freshness.history.MAX_INSPECTED", 2)
    runs = [replace(run, more={"dag_run_id": "r"}) for run in nightly("success", 3)]
    assert "none of its last 2 green runs" in judge("airflow3", runs, failed)["message"]


def test_a_catch_up_is_no_load(judge):
    catch_up = [Run("success", at(f"0{6 - back}:00"), at(f"0{6 - back}:30"), day(back)) for back in (4, 3, 2)]
    before = Run("success", at("00:00", 5), at("00:30", 5), day(5))
    assert judge("airflow3", [before, *catch_up])["age_s"] == (5 * 24 + 7) * 3600
    assert outcome(judge("airflow3", catch_up)) == "not_run"
    # Airflow 3's schedules have no intervals, so only the run after it shows that one was behind.
    cron = [replace(run, more={"run_after": run.more["data_interval_end"]}) for run in (before, *catch_up)]
    cron[-1].status = "running"
    assert judge("airflow3", cron)["age_s"] == (5 * 24 + 7) * 3600


def test_pages_of_cleared_runs_do_not_hide_the_newest_date(judge):
    cleared = [
        Run("success", at(f"05:{n // 60:02}:{n % 60:02}"), at("06:00"), {"run_after": zulu(at("00:00", 200 - n))})
        for n in range(100)
    ]
    assert judge("airflow3", [*nightly("success", 1), *cleared])["age_s"] == 7 * 3600


def test_a_later_stage_that_ran_for_an_old_date_caps_the_watermark(serve, checks, tmp_path):
    (tmp_path / "rows.csv").write_text("made\n2026-03-09 11:00\n2026-03-09 23:00\n")
    (tmp_path / "loads.csv").write_text("started_at,ended_at,status\n2026-03-10 00:00,2026-03-10 00:45,ok\n")
    server = serve(fakes.airflow([Run("success", at("01:00"), at("02:00"), {"run_after": zulu(at("12:00", 1))})], 3))
    text = """
        timezone: UTC
        datasets: {rows: {file: rows.csv}, loads: {file: loads.csv}}
        checks:
          c:
            kind: freshness
            max_age: 12h
            watermark: {dataset: rows, column: made}
            stages: [{name: load, runs: loads}, {name: transform, connection: svc, job: sales}]
    """
    found = checks(text, now="2026-03-10T07:00Z", svc={"type": "airflow", "url": server.url, "token": TOKEN})["c"]
    assert (found["age_s"], found["cause"]) == (20 * 3600, {"kind": "not_run", "stage": "transform"})


def test_airflow_tasks_tell_a_marked_or_partly_cleared_run(hours, judge):
    def by(*tasks, **options):
        listed = [{"state": state, "start_date": zulu(start)} for state, start in tasks]
        details = {"/last/taskInstances": {"task_instances": listed, "total_entries": len(listed)}}
        return hours("airflow3", {"dag_run_id": "last"}, details, **options)

    assert hours("airflow3", {"dag_run_id": "last"}) == by(("success", at("03:01")), ("skipped", None)) == 4
    assert by(("success", at("01:00")), ("success", at("03:01"))) == 6
    assert by(("failed", at("03:01")), ("skipped", None)) == by(("skipped", None)) == 31
    assert by(("failed", at("03:01")), keys="statuses: {partial: success}") == 4
    runs = [replace(run, more={"dag_run_id": f"run{n}"}) for n, run in enumerate(nightly("success", 30))]
    judge("airflow3", runs)
    assert sum(request.path.endswith("taskInstances") for request in judge.requests) == 1


@pytest.mark.parametrize(
    ("fields", "age"),
    [
        ({"commandType": "SCHEDULER", "taskDependType": "TASK_POST", "testFlag": 0, "commandParam": "{}"}, 4),
        ({"commandType": "RECOVER_SERIAL_WAIT", "restartTime": shanghai(at("03:30"))}, 3.5),
        ({"commandType": "EXECUTE_TASK", "restartTime": shanghai(at("03:30")), "taskDependType": "TASK_ONLY"}, 4),
        ({"commandType": "REPEAT_RUNNING", "historyCmd": "COMPLEMENT_DATA,REPEAT_RUNNING"}, 31),
        ({"commandType": "RECOVER_SERIAL_WAIT", "commandParam": json.dumps({"complementStartDate": "2026-01-01"})}, 31),
        ({"taskDependType": "TASK_ONLY"}, 31),
        ({"commandParam": json.dumps({"StartNodeList": "7"})}, 31),
        ({"commandParam": json.dumps({"startNodes": [7]})}, 31),
        ({"testFlag": 1}, 31),
    ],
)
def test_dolphinscheduler(hours, fields, age):
    assert hours("dolphin32", fields) == age


@pytest.mark.parametrize("command", ["EXECUTE_TASK", "REPEAT_RUNNING", "START_FAILURE_TASK_PROCESS"])
def test_dolphinscheduler_running_an_old_date_again_changes_nothing(judge, command):
    again = {"commandType": command, "restartTime": shanghai(at("05:00")), "scheduleTime": shanghai(at("00:00", 9))}
    runs = [Run("SUCCESS", at("00:00", 9), at("06:00"), again), *nightly("SUCCESS", 2, last=1)]
    assert judge("dolphin33", runs)["age_s"] == 31 * 3600


def test_power_bi(hours, judge):
    def refresh(type, *tables):
        return {"type": type, "objects": [{"table": table} for table in tables]}

    enhanced = {"refreshType": "ViaEnhancedApi", "requestId": "last"}
    assert hours("powerbi", {"refreshType": "WebModeling"}) == 31
    assert hours("powerbi", enhanced) == hours("powerbi", enhanced, {"/last": refresh("Full", "a", "b")}) == 4
    for details in (refresh("Calculate"), refresh("clearValues"), refresh("Full", "a", "LocalDateTable_1")):
        assert hours("powerbi", enhanced, {"/last": details}) == 31
    assert hours("powerbi", enhanced, {"/last": refresh("Full", "a")}, keys="statuses: {subset: success}") == 4
    runs = [replace(run, more={**enhanced, "requestId": f"r{n}"}) for n, run in enumerate(nightly("Completed", 2))]
    details = {"/r0": refresh("Full", "a", "b", "c"), "/r1": refresh("Full", "a", "b")}
    assert judge("powerbi", runs, details)["age_s"] == 31 * 3600


def test_data_factory(hours):
    def by(*activities):
        value = [{"activityName": name, "status": status} for name, status in activities]
        return hours("adf", {"runId": "last"}, {"/last/queryActivityruns": {"value": value}})

    assert by(("copy", "Failed"), ("tell", "Succeeded")) == 31
    assert by(("copy", "Failed"), ("copy", "Succeeded")) == hours("adf", {"runId": "last"}) == 4
    run = {"runId": "last", "invokedBy": {"id": "t", "name": "daily", "invokedByType": "TumblingWindowTrigger"}}
    for back, age in ((0, 7), (20, 31)):
        fired = {"triggerRunId": "t", "properties": {"windowEndTime": zulu(at("00:00", back))}}
        assert hours("adf", run, {"/queryTriggerRuns": {"value": [fired]}}) == age


def test_databricks(hours):
    def task(key, code, **more):
        return {"task_key": key, "status": {"state": "TERMINATED", "termination_details": {"code": code}}, **more}

    assert hours("databricks", {"tasks": [task("a", "DISABLED"), task("b", "SUCCESS")]}) == 31
    retired = [task("a", "DISABLED", disabled=True), task("b", "DISABLED", depends_on=[{"task_key": "a"}])]
    assert hours("databricks", {"tasks": [*retired, task("c", "SUCCESS")]}) == 4
    assert hours("databricks", {"job_parameters": [{"name": "backfill.iso_date", "value": "2026-01-01"}]}) == 31
    for job, age in (("sales", 31), ("sales backfill", 4)):
        assert hours("databricks", {"run_name": "Backfill"}, {"/jobs/get": {"settings": {"name": job}}}) == age


def test_dbt_cloud(hours):
    assert hours("dbt_cloud", {"trigger": {"cause": "Schedule", "steps_override": None}}) == 4
    for key in ("steps_override", "schema_override", "target_name_override", "github_pull_request_id"):
        assert hours("dbt_cloud", {"trigger": {key: "x"}}) == 31


def test_a_time_with_no_zone_is_in_the_connections(serve, stage):
    server = serve(fakes.power_bi([Run("Completed", None, at("04:00"), {"startTime": "2026-03-10T09:00:00"})]))
    connection = {
        "type": "powerbi",
        "workspace": "Finance",
        "url": server.url,
        "token": TOKEN,
        "timezone": "Asia/Tokyo",
    }
    assert stage(connection, "sales")["age_s"] == 7 * 3600
