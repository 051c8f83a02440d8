"""dbt Cloud, by its Administrative API v2."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import chain, islice
from typing import Any

from tieout.services.client import Client, Headers
from tieout.services.names import id_of, is_number
from tieout.services.runs import ListedRun, Pages, from_first_try, moment, status_map
from tieout.suite.services import DbtCloudSpec

STATUSES = status_map(success="10", failed="20 30", running="1 2 3")

# A trigger with one of these builds somewhere else than the job does.
_ELSEWHERE = (
    "schema_override",
    "target_name_override",
    "github_pull_request_id",
    "gitlab_merge_request_id",
    "azure_pull_request_id",
)


def sign_in(client: Client, spec: DbtCloudSpec) -> Headers:
    return client.credential(str(spec.token))


def runs(client: Client, spec: DbtCloudSpec, job: str) -> Pages:
    account = f"/api/v2/accounts/{spec.account}"
    if not is_number(job):
        jobs = chain.from_iterable(islice(_pages(client, f"{account}/jobs/", name__icontains=job), 100))
        job = id_of("job", job, ((item["name"], item["id"]) for item in jobs))
    pages = _pages(client, f"{account}/runs/", job_definition_id=job, order_by="-id", include_related='["trigger"]')
    own = ([run for run in page if run["job_definition_id"] == int(job)] for page in pages)
    yield from from_first_try((_listed(page, spec.timezone) for page in own), "10")


def _listed(page: list[dict[str, Any]], zone: tzinfo | None) -> list[ListedRun]:
    # Whichever of the two runs names the other, the retry has the greater id.
    links = [(run["id"], other) for run in page if (other := run.get("retrying_run_id"))]
    resumes = {max(link): min(link) for link in links}
    started: list[ListedRun] = []
    queued: list[ListedRun] = []
    for run in page:
        trigger = run.get("trigger") or {}
        listed = ListedRun(
            str(run["status"]),
            moment(run.get("started_at") or run["created_at"], zone),
            moment(run.get("finished_at"), zone),
            "skipped" if any(map(trigger.get, _ELSEWHERE)) else None,
            id=run.get("id"),
            resumes=resumes.get(run.get("id")),
            subset=bool(trigger.get("steps_override")) and run.get("id") not in resumes,
        )
        (started if run.get("started_at") else queued).append(listed)
    # A run that was cancelled as surplus, behind one that was still working, says nothing of how that one went.
    return started + [run for run in queued if run.status != "30" or not any(_behind(run, one) for one in started)]


def _behind(run: ListedRun, other: ListedRun) -> bool:
    return bool(run.start and other.start and other.start <= run.start and (not other.end or run.start < other.end))


def _pages(client: Client, path: str, **query: str) -> Iterator[list[Any]]:
    offset = 0
    while True:
        reply = client.get(path, **query, limit=100, offset=offset)
        yield reply["data"]
        offset += len(reply["data"])
        if not reply["data"] or offset >= reply["extra"]["pagination"]["total_count"]:
            return
