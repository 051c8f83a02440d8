"""Databricks Jobs 2.2."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

from tieout.services.client import Client, Headers
from tieout.services.entra import azure_sign_in
from tieout.services.names import id_of, is_number
from tieout.services.runs import ListedRun, Pages, status_map
from tieout.suite.services import DatabricksSpec

STATUSES = status_map(
    success="success",
    failed="internalerror",
    running="blocked pending queued waiting running terminating waitingforretry",
    skipped="skipped disabled maxconcurrentrunsexceeded maxjobqueuesizeexceeded maximumconcurrentrunsreached"
    " excluded upstreamfailed upstreamcanceled",
)


def sign_in(client: Client, spec: DatabricksSpec) -> Headers:
    if spec.client_id and not spec.tenant_id:
        login = client.basic(spec.client_id, str(spec.client_secret))
        form = {"grant_type": "client_credentials", "scope": "all-apis"}
        return client.credential(client.send("POST", "/oidc/v1/token", login, data=form)["access_token"])
    return azure_sign_in(client, spec, "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default")


def runs(client: Client, spec: DatabricksSpec, job: str) -> Pages:
    if not is_number(job):
        jobs = chain.from_iterable(islice(_pages(client, "list", "jobs", name=job, limit=100), 100))
        job = id_of("job", job, ((item["settings"]["name"], item["job_id"]) for item in jobs))
    for page in _pages(client, "runs/list", "runs", job_id=job, limit=25, expand_tasks=True):
        yield [_listed(client, run) for run in page if run["job_id"] == int(job)]


def _listed(client: Client, run: dict[str, Any]) -> ListedRun:
    state, result = _state(run)
    return ListedRun(
        (result or state) if state == "TERMINATED" else state,
        _moment(run.get("start_time")),
        _moment(run.get("end_time")),
        "skipped" if any(map(_is_backfill, run.get("job_parameters") or [])) else None,
        otherwise="failed" if state == "TERMINATED" else None,  # there are dozens of ways, and more to come
        subset=_left_out_tasks(run.get("tasks") or []),
        inspect=partial(_by_its_name, client, run["job_id"]) if "backfill" in run.get("run_name", "").lower() else None,
    )


def _by_its_name(client: Client, job: int, run: ListedRun) -> ListedRun:
    """Detect a backfill, whose run has the job's name with that word added."""
    with client.reading():
        settings = client.details("GET", "/api/2.2/jobs/get", params={"job_id": job}).get("settings", {})
        return run if "backfill" in settings.get("name", "").lower() else replace(run, outcome="skipped")


def _state(run: dict[str, Any]) -> tuple[str, str | None]:
    """Of a run or a task: how far it is, and how it ended."""
    if status := run.get("status"):
        return status["state"], (status.get("termination_details") or {}).get("code")
    return run["state"]["life_cycle_state"], run["state"].get("result_state")  # the deprecated form


def _is_backfill(parameter: dict[str, Any]) -> bool:
    value = str(parameter.get("value") or "")
    return bool(value) and (parameter.get("name", "").startswith("backfill.") or "{{backfill." in value)


def _left_out_tasks(tasks: list[dict[str, Any]]) -> bool:
    """Whether a task was disabled for this run alone: not in the job's settings, nor by following one that is."""
    off = [task for task in tasks if (task.get("status") or task.get("state")) and _state(task)[1] == "DISABLED"]
    keys = {task.get("task_key") for task in off}
    return any(
        not task.get("disabled") and not any(parent["task_key"] in keys for parent in task.get("depends_on") or [])
        for task in off
    )


def _moment(milliseconds: int | None) -> datetime | None:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds) if milliseconds else None


def _pages(client: Client, path: str, key: str, **query: object) -> Iterator[list[Any]]:
    token = None
    while True:
        reply = client.get(f"/api/2.2/jobs/{path}", **query, page_token=token)
        yield reply.get(key, [])
        if not (token := reply.get("next_page_token")):
            return
