"""Databricks Jobs 2.2."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import Any

from tieout.services.client import Client, Headers
from tieout.services.entra import azure_sign_in
from tieout.services.names import id_of, is_number
from tieout.services.runs import Listed, Pages, meanings
from tieout.suite.services import DatabricksSpec

STATUSES = meanings(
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
    for page in _pages(client, "runs/list", "runs", job_id=job, limit=25):
        yield [_listed(run) for run in page if run["job_id"] == int(job)]


def _listed(run: dict[str, Any]) -> Listed:
    if status := run.get("status"):
        state, result = status["state"], (status.get("termination_details") or {}).get("code")
    else:  # the deprecated form
        state, result = run["state"]["life_cycle_state"], run["state"].get("result_state")
    start, end = _moment(run.get("start_time")), _moment(run.get("end_time"))
    if state != "TERMINATED":
        return Listed(state, start, end)
    return Listed(result or state, start, end, otherwise="failed")  # there are dozens of ways, and more to come


def _moment(milliseconds: int | None) -> datetime | None:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds) if milliseconds else None


def _pages(client: Client, path: str, key: str, **query: object) -> Iterator[list[Any]]:
    token = None
    while True:
        reply = client.get(f"/api/2.2/jobs/{path}", **query, page_token=token)
        yield reply.get(key, [])
        if not (token := reply.get("next_page_token")):
            return
