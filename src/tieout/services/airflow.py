"""Apache Airflow 2 and 3: a job is a DAG."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tieout.core.errors import DataError
from tieout.services.client import Client, Headers, Refused, segment
from tieout.services.runs import OLD_DATE, PARTIAL, ListedRun, Pages, moment, status_map
from tieout.suite.services import AirflowSpec

STATUSES = status_map(success="success", failed="failed", running="queued running")


def sign_in(client: Client, spec: AirflowSpec) -> Headers:
    if spec.token:
        return client.credential(spec.token)
    try:
        reply = client.send("POST", "/auth/token", {}, json={"username": spec.username, "password": spec.password})
    except Refused as error:
        if error.status not in (404, 405):
            raise
        return client.basic(str(spec.username), str(spec.password))  # Airflow 2 gives out no tokens
    return client.credential(reply["access_token"])


def runs(client: Client, spec: AirflowSpec, job: str) -> Pages:
    if job == "~":
        raise DataError("`~` stands for every DAG; name one")
    path = f"{_dag_path(client, job)}/dagRuns"
    # Queued runs have no start, so a database may sort them last.
    page = client.get(path, state="queued", limit=100)["dag_runs"]
    offset = 0
    while True:
        reply = client.get(path, order_by="-start_date", limit=100, offset=offset)
        yield [_listed(client, path, run) for run in [*page, *reply["dag_runs"]]]
        page, offset = [], offset + len(reply["dag_runs"])
        if not reply["dag_runs"] or offset >= reply["total_entries"]:
            return


def _dag_path(client: Client, job: str) -> str:
    """Find the DAG's API path. Airflow 3 refuses version 2's path and names its own; an unknown DAG fails here."""
    path = f"/api/v1/dags/{segment(job)}"
    try:
        client.get(path)
    except Refused as error:
        if error.status != 404 or "/api/v2" not in error.text:
            raise
        return f"/api/v2/dags/{segment(job)}"
    return path


def _listed(client: Client, path: str, run: dict[str, Any]) -> ListedRun:
    start, end, queued, since, until, due = (
        moment(run.get(key), client.spec.timezone)
        for key in ("start_date", "end_date", "queued_at", "data_interval_start", "data_interval_end", "run_after")
    )
    start = start or (queued if run["state"] == "queued" else None)
    # A catch-up is listed as `scheduled`. It started when the next interval was already over.
    catch_up = start and since and until and since < until and start - until >= max(until - since, OLD_DATE)
    id = run.get("dag_run_id")
    return ListedRun(
        run["state"],
        start,
        end,
        "skipped" if catch_up or run.get("run_type") == "backfill" else None,
        dated=until or due,
        inspect=partial(_by_its_tasks, client, f"{path}/{segment(id)}/taskInstances") if id else None,
    )


def _by_its_tasks(client: Client, path: str, run: ListedRun) -> ListedRun:
    """Look at a run's tasks: one marked as a success keeps failed tasks, and a partly cleared one old times."""
    with client.reading():
        tasks = [*_tasks(client, path)]
        states = {task.get("state") for task in tasks}
        if run.status == "success" and states & {"failed", "upstream_failed"}:
            return replace(run, status=PARTIAL)
        if states and states <= {"skipped", "removed", None}:  # it was marked before any task had run
            return replace(run, outcome="skipped")
        starts = (
            moment(task.get("start_date"), client.spec.timezone) for task in tasks if task.get("state") == "success"
        )
        return replace(run, first_start=min(filter(None, starts), default=None))


def _tasks(client: Client, path: str) -> Iterator[dict[str, Any]]:
    offset = 0
    while True:
        reply = client.details("GET", path, params={"limit": 100, "offset": offset})
        yield from (page := reply.get("task_instances", []))
        offset += len(page)
        if not page or offset >= reply.get("total_entries", 0):
            return
