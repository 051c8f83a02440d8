"""Power BI: a job is a semantic model, and its runs are refreshes."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from tieout.services.client import Client, Headers, segment
from tieout.services.entra import azure_sign_in
from tieout.services.names import id_of
from tieout.services.runs import ListedRun, Pages, moment, status_map
from tieout.suite.services import PowerBISpec

STATUSES = status_map(
    success="completed",
    failed="failed cancelled timedout",
    running="unknown notstarted inprogress",
    skipped="disabled",
)

_GROUPS = "/v1.0/myorg/groups"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PAGE = 5000
_READ_NO_DATA = ("OnDemandTraining", "WebModeling")  # they train query caches, or edit the model
_LOADS = ("full", "dataonly")  # `automatic` reads only the partitions that are empty
_DATE_TABLES = ("LocalDateTable_", "DateTableTemplate_")  # hidden, and calculated along with any table
_COMPARED = 10  # the latest enhanced refreshes, which tell what tables the model has


def sign_in(client: Client, spec: PowerBISpec) -> Headers:
    return azure_sign_in(client, spec, "https://analysis.windows.net/powerbi/api/.default")


def runs(client: Client, spec: PowerBISpec, job: str) -> Pages:
    path = f"{model_path(client, spec, job)}/refreshes"
    refreshes = client.get(path, **{"$top": 60})["value"]
    enhanced = [
        refresh["requestId"]
        for refresh in sorted(refreshes, key=lambda refresh: refresh.get("startTime") or "", reverse=True)
        if (refresh.get("refreshType"), refresh["status"]) == ("ViaEnhancedApi", "Completed") and "requestId" in refresh
    ]
    details = cache(lambda id: client.details("GET", f"{path}/{segment(id)}"))
    inspect = partial(_inspected, client, details, enhanced[:_COMPARED])
    yield [
        ListedRun(
            refresh.get("extendedStatus") or refresh["status"],
            moment(refresh.get("startTime"), spec.timezone),
            moment(refresh.get("endTime"), spec.timezone),
            "skipped" if refresh.get("refreshType") in _READ_NO_DATA else None,
            id=refresh.get("requestId"),
            inspect=inspect if refresh.get("requestId") in enhanced else None,
        )
        for refresh in refreshes
    ]


def _inspected(client: Client, details: Callable[[Any], Any], others: list[str], run: ListedRun) -> ListedRun:
    """Look at an enhanced refresh: it is `Completed` even if it only recalculated, or read only some tables."""
    with client.reading():
        own = details(run.id)
        if (own.get("type") or "full").lower() not in _LOADS:
            return replace(run, outcome="skipped")
        tables = _tables(own)
        some = len(tables) == 1 or (bool(tables) and any(tables < _tables(details(id)) for id in others))
        return replace(run, subset=some)


def _tables(details: dict[str, Any]) -> set[str]:
    return {item["table"] for item in details.get("objects") or [] if not item["table"].startswith(_DATE_TABLES)}


def model_path(client: Client, spec: PowerBISpec, model: str) -> str:
    models = f"{_GROUPS}/{segment(_workspace(client, str(spec.workspace)))}/datasets"
    if not _GUID.fullmatch(model):
        model = id_of("model", model, ((item["name"], item["id"]) for item in client.get(models)["value"]))
    return f"{models}/{segment(model)}"


def _workspace(client: Client, name: str) -> str:
    if _GUID.fullmatch(name):
        return name
    listed = []
    for skip in range(0, 20 * _PAGE, _PAGE):
        page = client.get(_GROUPS, **{"$top": _PAGE, "$skip": skip})["value"]
        listed += [(item["name"], item["id"]) for item in page]
        if len(page) < _PAGE:
            break
    return id_of("workspace", name, listed)
