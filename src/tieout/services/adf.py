"""Azure Data Factory: a job is a pipeline."""

from datetime import timedelta
from typing import Any

from tieout.services.client import Client, Headers, segment
from tieout.services.entra import azure_sign_in
from tieout.services.runs import Listed, Pages, from_first_try, meanings, moment
from tieout.suite.services import DataFactorySpec

STATUSES = meanings(success="succeeded", failed="failed cancelled", running="queued inprogress canceling")


def sign_in(client: Client, spec: DataFactorySpec) -> Headers:
    return azure_sign_in(client, spec, "https://management.azure.com/.default")


def runs(client: Client, spec: DataFactorySpec, job: str) -> Pages:
    return from_first_try(_pages(client, spec, job), "Succeeded")


def _pages(client: Client, spec: DataFactorySpec, job: str) -> Pages:
    path = (
        f"/subscriptions/{segment(spec.subscription)}/resourceGroups/{segment(spec.resource_group)}"
        f"/providers/Microsoft.DataFactory/factories/{segment(spec.factory)}/queryPipelineRuns"
    )
    # The window is on a run's last update, so it spans all of the 45 days that are kept, whichever day is judged.
    query: dict[str, Any] = {
        "lastUpdatedAfter": (client.real_now - timedelta(days=46)).isoformat(),
        "lastUpdatedBefore": (client.real_now + timedelta(days=1)).isoformat(),
        "filters": [{"operand": "PipelineName", "operator": "Equals", "values": [job]}],
        "orderBy": [{"orderBy": "RunStart", "order": "DESC"}],
    }
    while True:
        reply = client.ask("POST", path, params={"api-version": "2018-06-01"}, json=query)
        yield [_listed(run) for run in reply["value"]]
        if not reply.get("continuationToken"):
            return
        query["continuationToken"] = reply["continuationToken"]


def _listed(run: dict[str, Any]) -> Listed:
    start, end = moment(run.get("runStart")), moment(run.get("runEnd") or run.get("lastUpdated"))
    id, first = run.get("runId"), run.get("runGroupId")
    return Listed(run["status"], start, end, id=id, resumes=None if first == id else first)
