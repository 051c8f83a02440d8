"""Apache Airflow 2 and 3: a job is a DAG."""

from typing import Any

from tieout.core.errors import DataError
from tieout.services.client import Client, Headers, Refused, segment
from tieout.services.runs import Listed, Pages, meanings, moment
from tieout.suite.services import AirflowSpec

STATUSES = meanings(success="success", failed="failed", running="queued running")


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
        yield [_listed(run) for run in [*page, *reply["dag_runs"]]]
        page, offset = [], offset + len(reply["dag_runs"])
        if not reply["dag_runs"] or offset >= reply["total_entries"]:
            return


def _dag_path(client: Client, job: str) -> str:
    """Airflow 3 answers the path of 2 by naming its own. Airflow 2 tells of an unknown DAG only here."""
    path = f"/api/v1/dags/{segment(job)}"
    try:
        client.get(path)
    except Refused as error:
        if error.status != 404 or "/api/v2" not in error.text:
            raise
        return f"/api/v2/dags/{segment(job)}"
    return path


def _listed(run: dict[str, Any]) -> Listed:
    start = run.get("start_date") or (run.get("queued_at") if run["state"] == "queued" else None)
    old_data = run.get("run_type") == "backfill"
    return Listed(run["state"], moment(start), moment(run.get("end_date")), "skipped" if old_data else None)
