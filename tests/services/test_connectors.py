"""What every connector must do, and the traps of each."""

from dataclasses import dataclass
from functools import partial

import pytest
from services import fakes
from services.fakes import MODEL, PASSWORD, TOKEN, Run, at, nightly, shanghai


@dataclass
class Service:
    fake: object
    keys: dict
    success: object
    failed: list
    running: list
    skipped: tuple = ()
    id: str = "81"
    path: str = ""


ENDED = "TERMINATED:"
DOLPHIN = {
    "keys": {"type": "dolphinscheduler", "project": "shop", "timezone": "Asia/Shanghai"},
    "success": "SUCCESS",
    "failed": ["FAILURE", "STOP", "PAUSE", "BLOCK"],
    "running": [
        "SUBMITTED_SUCCESS",
        "RUNNING_EXECUTION",
        "READY_PAUSE",
        "READY_STOP",
        "READY_BLOCK",
        "DELAY_EXECUTION",
        "SERIAL_WAIT",
        "WAIT_TO_RUN",
        "FAILOVER",
    ],
    "path": "/dolphinscheduler",
}
AIRFLOW = ({"type": "airflow"}, "success", ["failed"], ["queued", "running"], (), "sales")
SERVICES = {
    "adf": Service(
        fakes.data_factory,
        {"type": "adf", "subscription": "sub", "resource_group": "rg", "factory": "f"},
        "Succeeded",
        ["Failed", "Cancelled"],
        ["Queued", "InProgress", "Canceling"],
        id="sales",
    ),
    "powerbi": Service(
        fakes.power_bi,
        {"type": "powerbi", "workspace": "Finance"},
        "Completed",
        ["Failed", "Cancelled", "TimedOut"],
        ["Unknown"],
        ("Disabled",),
        MODEL,
    ),
    "dbt_cloud": Service(fakes.dbt_cloud, {"type": "dbt_cloud", "account": 7}, 10, [20, 30], [1, 2, 3]),
    "databricks": Service(
        fakes.databricks,
        {"type": "databricks"},
        f"{ENDED}SUCCESS",
        [ENDED + code for code in ("SUCCESS_WITH_FAILURES", "USER_CANCELED", "DRIVER_ERROR", "NOT_YET_INVENTED")],
        ["BLOCKED", "PENDING", "QUEUED", "WAITING", "RUNNING", "TERMINATING"],
        [ENDED + c for c in ("SKIPPED", "DISABLED", "MAX_CONCURRENT_RUNS_EXCEEDED", "MAX_JOB_QUEUE_SIZE_EXCEEDED")],
    ),
    "airflow2": Service(partial(fakes.airflow, version=2), *AIRFLOW),
    "airflow3": Service(partial(fakes.airflow, version=3), *AIRFLOW),
    "dolphin32": Service(partial(fakes.dolphinscheduler, noun="process"), **DOLPHIN),
    "dolphin33": Service(partial(fakes.dolphinscheduler, noun="workflow"), **DOLPHIN),
}
every_service = pytest.mark.parametrize("name", SERVICES)


@pytest.fixture
def ask(serve, stage, name):
    service, runs = SERVICES[name], []
    server = serve(service.fake(runs))

    def ask(listed, job="sales", login=None, **options):
        runs[:], server.requests[:] = listed, []
        return stage({**service.keys, "url": server.url + service.path, **(login or {"token": TOKEN})}, job, **options)

    ask.server, ask.earlier = server, nightly(service.success, 2, last=1)
    return ask


def outcome(found):
    return found["cause"]["kind"] if found.get("cause") else found["status"]


@every_service
def test_a_job_is_found_by_name_or_id(ask, name):
    for job in ("sales", SERVICES[name].id):
        [found] = ask(nightly(SERVICES[name].success, 3), job)["stages"]
        assert (found["started_at"], found["duration_s"]) == ("2026-03-10T00:00:00+00:00", 2700)


@every_service
def test_every_status(ask, name):
    service = SERVICES[name]
    for words, expected in ((service.failed, "failed"), (service.running, "running"), (service.skipped, "not_run")):
        for word in words:  # with an end, even if it is running
            assert outcome(ask([*ask.earlier, Run(word, at("00:00"), at("00:45"))])) == expected, word
    assert outcome(ask([*ask.earlier, Run(service.failed[0], at("00:00"), None)])) == "failed"
    assert outcome(ask([*ask.earlier, Run(service.running[0], at("00:00"), None)])) == "running"


@every_service
def test_an_unknown_status_is_an_error_until_it_is_mapped(ask):
    runs = [*ask.earlier, Run("Odd", at("00:00"), at("00:45"))]
    assert "unknown status `Odd`" in ask(runs)["message"]
    assert ask(runs, keys="statuses: {odd: success}")["status"] == "pass"


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - {"powerbi"}))
def test_pages_are_fetched_as_far_as_needed(ask, name):
    service = SERVICES[name]
    ask(nightly(service.success, 400))
    few = len(ask.server.requests)
    found = ask(nightly(service.success, 190, last=210) + nightly(service.failed[0], 210))
    assert (found["age_s"], outcome(found)) == ((210 * 24 + 7) * 3600, "failed")
    assert few <= 4 and few + 2 <= len(ask.server.requests)


@every_service
def test_a_history_that_is_too_short_is_an_error(ask, name):
    found = ask(nightly(SERVICES[name].success, 3), now="2026-03-01T07:00:00Z")
    assert found["status"] == "error" and "goes back only to 2026-03-08 00:00" in found["message"]
    assert "lists no run" in ask([])["message"]


@every_service
def test_a_history_of_failures_that_spans_the_promise_is_a_miss(ask, name):
    found = ask(nightly(SERVICES[name].failed[0], 3))
    assert (found["status"], found["age_s"], outcome(found)) == ("fail", None, "failed")


@every_service
def test_an_unknown_job_and_a_bad_token_are_errors(ask):
    assert ask(ask.earlier, "sails")["status"] == "error"
    found = ask(ask.earlier, login={"token": "expired-long-ago"})
    assert found["status"] == "error" and "wrong or expired" in found["message"]


@every_service
def test_a_busy_service_is_asked_again(ask, name):
    ask.server.first += [(429, "", {"Retry-After": "0"}), (503, "<h1>Busy</h1>", {"Retry-After": "0"})]
    assert ask(nightly(SERVICES[name].success, 3))["status"] == "pass"


@pytest.mark.parametrize("name", ["airflow2", "airflow3", "databricks"])
def test_a_password_signs_in(ask, name):
    user, secret = ("client_id", "client_secret") if name == "databricks" else ("username", "password")
    assert outcome(ask(ask.earlier, login={user: "app", secret: PASSWORD})) == "not_run"
    assert "401" in ask(ask.earlier, login={user: "app", secret: "a wrong one"})["message"]


@pytest.mark.parametrize("name", ["airflow2", "airflow3"])
def test_airflow_sees_a_queued_run_and_takes_no_backfill_for_news(ask):
    assert outcome(ask([*ask.earlier, Run("success", at("01:00"), at("02:00"), {"run_type": "backfill"})])) == "not_run"
    assert outcome(ask([*nightly("success", 200), Run("queued", None, None)], now=None)) == "running"
    assert "DAG not found" in ask([], "sails")["message"]
    assert "every DAG" in ask([], "~")["message"]


@pytest.mark.parametrize("name", ["dbt_cloud"])
def test_dbt_cloud_runs_that_never_left_the_queue(ask):
    assert outcome(ask([*ask.earlier, Run(1, None, None)])) == "running"
    assert outcome(ask([*ask.earlier, Run(30, None, None)])) == "failed"
    assert outcome(ask([*ask.earlier, Run(3, at("05:00"), None), Run(30, None, None)])) == "running"


@pytest.mark.parametrize(
    ("name", "first", "retry"),
    [
        ("adf", {"runId": "a", "runGroupId": "a"}, {"runId": "b", "runGroupId": "a"}),
        ("dbt_cloud", {"id": 1}, {"id": 2, "retrying_run_id": 1}),
    ],
)
def test_a_rerun_of_a_failed_run_counts_from_that_runs_start(ask, name, first, retry):
    success, failed = SERVICES[name].success, SERVICES[name].failed[0]

    def hours(status, between=(), days_back=0):
        runs = [Run(status, at("00:00", days_back), at("00:10", days_back), first), *between]
        return ask([*runs, Run(success, at("03:00"), at("04:00"), retry)])["age_s"] / 3600

    assert (hours(failed), hours(success)) == (7, 4)
    assert hours(failed, days_back=1) == hours(success, days_back=1) == 31  # the rerun of an old date
    assert hours(success, [Run(success, at("01:00"), at("01:10"), {"runId": "c", "id": 3})]) == 6
    between = [
        *ask.earlier,
        Run(failed, at("00:00"), at("00:10"), first),
        Run(success, at("08:00"), at("09:00"), retry),
    ]
    assert outcome(ask(between)) == "failed"  # at 07:00 it had not been tried again yet
    pages = [Run(failed, at(f"01:{n // 60:02}:{n % 60:02}", 1), at("02:00", 1)) for n in range(150)]
    assert hours(failed, pages, days_back=1) == 31
    assert ask([Run(success, at("03:00"), at("04:00"), retry)])["age_s"] == 4 * 3600  # the first try has expired


@pytest.mark.parametrize("name", ["databricks"])
def test_any_way_in_which_databricks_ends_can_be_mapped(ask):
    runs = [*ask.earlier, Run(f"{ENDED}USER_CANCELED", at("00:00"), at("00:45"))]
    assert outcome(ask(runs, keys="statuses: {USER_CANCELED: skipped}")) == "not_run"


@pytest.mark.parametrize("name", ["databricks"])
def test_databricks_in_its_deprecated_words(ask):
    expected = {
        f"{ENDED}SUCCESS": "pass",
        f"{ENDED}TIMEDOUT": "failed",
        "INTERNAL_ERROR:FAILED": "failed",
        "WAITING_FOR_RETRY": "running",
        "SKIPPED": "not_run",
        f"{ENDED}UPSTREAM_FAILED": "not_run",
    }
    for word, kind in expected.items():
        assert outcome(ask([*ask.earlier, Run(word, at("00:00"), at("00:45"), {"deprecated": True})])) == kind, word


@pytest.mark.parametrize("name", ["powerbi"])
def test_power_bi_goes_by_the_extended_status(ask):
    for word, kind in {"NotStarted": "running", "InProgress": "running", "TimedOut": "failed"}.items():
        assert outcome(ask([*ask.earlier, Run("Unknown", at("00:00"), None, {"extendedStatus": word})])) == kind
    assert "did you mean `sales`" in ask([], "sails")["message"]


@pytest.mark.parametrize("name", ["dolphin32", "dolphin33"])
def test_dolphinscheduler_reruns_dry_runs_and_errors(ask):
    def age(**more):
        return ask([*ask.earlier, Run("SUCCESS", at("00:00"), at("04:00"), more)])["age_s"] / 3600

    restart = shanghai(at("03:00"))
    assert age(restartTime=restart, commandType="REPEAT_RUNNING") == 4
    assert age(restartTime=restart, commandType="START_FAILURE_TASK_PROCESS") == 7
    later = {"restartTime": shanghai(at("08:00")), "commandType": "START_FAILURE_TASK_PROCESS"}
    assert outcome(ask([*ask.earlier, Run("SUCCESS", at("00:00"), at("09:00"), later)])) == "failed"
    assert age(dryRun=1) == age(commandType="COMPLEMENT_DATA") == 31
    assert "error 50003: 工作流定义不存在" in ask([], "sails")["message"]


def test_a_name_that_repeats_asks_for_the_id(serve, stage):
    server = serve(fakes.dbt_cloud([], jobs=[("sales", 81), ("sales", 83)]))
    found = stage({"type": "dbt_cloud", "account": 7, "url": server.url, "token": TOKEN}, "sales")
    assert "give its id: 81, 83" in found["message"]
