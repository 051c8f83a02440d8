"""Azure Data Factory: a job is a pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

from tieout.services.client import Client, Headers, segment
from tieout.services.entra import azure_sign_in
from tieout.services.runs import PARTIAL, ListedRun, Pages, from_first_try, moment, status_map
from tieout.suite.services import DataFactorySpec

STATUSES = status_map(success="succeeded", failed="failed cancelled", running="queued inprogress canceling")

_DETAIL_PAGES = 400


def sign_in(client: Client, spec: DataFactorySpec) -> Headers:
    return azure_sign_in(client, spec, "https://management.azure.com/.default")


def runs(client: Client, spec: DataFactorySpec, job: str) -> Pages:
    factory = (
        f"/subscriptions/{segment(spec.subscription)}/resourceGroups/{segment(spec.resource_group)}"
        f"/providers/Microsoft.DataFactory/factories/{segment(spec.factory)}"
    )
    order = [{"orderBy": "RunStart", "order": "DESC"}]
    pages = _pages(
        client, client.ask, f"{factory}/queryPipelineRuns", filters=_only("PipelineName", job), orderBy=order
    )
    return from_first_try(([_listed(client, factory, run) for run in page["value"]] for page in pages), "Succeeded")


def _listed(client: Client, factory: str, run: dict[str, Any]) -> ListedRun:
    zone = client.spec.timezone
    start, end = moment(run.get("runStart"), zone), moment(run.get("runEnd") or run.get("lastUpdated"), zone)
    id, first = run.get("runId"), run.get("runGroupId")
    inspect = partial(_inspected, client, factory, run.get("invokedBy") or {}) if id else None
    return ListedRun(run["status"], start, end, id=id, resumes=None if first == id else first, inspect=inspect)


def _inspected(client: Client, factory: str, trigger: dict[str, Any], run: ListedRun) -> ListedRun:
    """Look at a run's activities: a pipeline succeeds when its last ones do, even after a failed copy."""
    with client.reading():
        found: dict[str, set[object]] = {"Failed": set(), "Succeeded": set()}
        for activity in _details(client, f"{factory}/pipelineruns/{segment(run.id)}/queryActivityruns"):
            if activity.get("status") in found and (name := activity.get("activityName")):
                found[activity["status"]].add((name, activity.get("iterationHash")))
        if run.status == "Succeeded" and found["Failed"] - found["Succeeded"]:  # each retry is listed
            return replace(run, status=PARTIAL)
        return replace(run, dated=_window_end(client, factory, trigger) or run.dated)


def _window_end(client: Client, factory: str, trigger: dict[str, Any]) -> datetime | None:
    """The end of the run's tumbling window, if any. Such a trigger backfills by running old windows now."""
    if trigger.get("invokedByType") != "TumblingWindowTrigger":
        return None
    order = [{"orderBy": "TriggerRunTimestamp", "order": "DESC"}]
    fired = _details(
        client, f"{factory}/queryTriggerRuns", filters=_only("TriggerName", trigger["name"]), orderBy=order
    )
    own = next((run for run in fired if run.get("triggerRunId") == trigger.get("id")), {})
    return moment((own.get("properties") or {}).get("windowEndTime"))


def _only(operand: str, value: str) -> list[dict[str, Any]]:
    return [{"operand": operand, "operator": "Equals", "values": [value]}]


def _details(client: Client, path: str, **query: Any) -> Iterator[dict[str, Any]]:
    pages = islice(_pages(client, client.details, path, **query), _DETAIL_PAGES)
    return chain.from_iterable(page.get("value", []) for page in pages)


def _pages(client: Client, ask: Callable[..., Any], path: str, **query: Any) -> Iterator[dict[str, Any]]:
    # The window is on a run's last update, so it spans all of the 45 days that are kept, whichever day is judged.
    query["lastUpdatedAfter"] = (client.real_now - timedelta(days=46)).isoformat()
    query["lastUpdatedBefore"] = (client.real_now + timedelta(days=1)).isoformat()
    while True:
        yield (reply := ask("POST", path, params={"api-version": "2018-06-01"}, json=query))
        if not reply.get("continuationToken"):
            return
        query["continuationToken"] = reply["continuationToken"]
