"""Power BI: a job is a semantic model, and its runs are refreshes."""

import re

from tieout.services.client import Client, Headers, segment
from tieout.services.entra import azure_sign_in
from tieout.services.names import id_of
from tieout.services.runs import Listed, Pages, meanings, moment
from tieout.suite.services import PowerBISpec

STATUSES = meanings(
    success="completed",
    failed="failed cancelled timedout",
    running="unknown notstarted inprogress",
    skipped="disabled",
)

_GROUPS = "/v1.0/myorg/groups"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PAGE = 5000


def sign_in(client: Client, spec: PowerBISpec) -> Headers:
    return azure_sign_in(client, spec, "https://analysis.windows.net/powerbi/api/.default")


def runs(client: Client, spec: PowerBISpec, job: str) -> Pages:
    refreshes = client.get(f"{model_path(client, spec, job)}/refreshes", **{"$top": 60})["value"]
    yield [
        Listed(
            refresh.get("extendedStatus") or refresh["status"],
            moment(refresh.get("startTime")),
            moment(refresh.get("endTime")),
            # This trains a model's query caches, and reads no data.
            "skipped" if refresh.get("refreshType") == "OnDemandTraining" else None,
        )
        for refresh in refreshes
    ]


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
