"""dbt Cloud, by its Administrative API v2."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tieout.services.client import Client, Headers
from tieout.services.names import id_of, is_number
from tieout.services.runs import Listed, Pages, meanings, moment
from tieout.suite.services import DbtCloudSpec

STATUSES = meanings(success="10", failed="20 30", running="1 2 3")


def sign_in(client: Client, spec: DbtCloudSpec) -> Headers:
    return client.credential(str(spec.token))


def runs(client: Client, spec: DbtCloudSpec, job: str) -> Pages:
    account = f"/api/v2/accounts/{spec.account}"
    if not is_number(job):
        jobs = chain.from_iterable(islice(_pages(client, f"{account}/jobs/", name__icontains=job), 100))
        job = id_of("job", job, ((item["name"], item["id"]) for item in jobs))
    for page in _pages(client, f"{account}/runs/", job_definition_id=job, order_by="-id"):
        yield [
            Listed(
                str(run["status"]), moment(run.get("started_at") or run["created_at"]), moment(run.get("finished_at"))
            )
            for run in page
            if run["job_definition_id"] == int(job)
        ]


def _pages(client: Client, path: str, **query: str) -> Iterator[list[Any]]:
    offset = 0
    while True:
        reply = client.get(path, **query, limit=100, offset=offset)
        yield reply["data"]
        offset += len(reply["data"])
        if not reply["data"] or offset >= reply["extra"]["pagination"]["total_count"]:
            return
