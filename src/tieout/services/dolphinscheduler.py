"""Apache DolphinScheduler 3: a job is a workflow, which was called a process until 3.3."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import count
from typing import Any

from tieout.core.errors import DataError
from tieout.services.client import Client, Headers, Refused, segment
from tieout.services.names import id_of, is_number
from tieout.services.runs import Listed, Pages, meanings, moment, zoneless_end
from tieout.suite.services import DolphinSchedulerSpec

STATUSES = meanings(
    success="success",
    failed="failure stop pause block",
    running="submittedsuccess runningexecution readypause readystop readyblock delayexecution serialwait waittorun"
    " failover",
)

_FILTERS = {"workflow": "workflowDefinitionCode", "process": "processDefineCode"}


def sign_in(client: Client, spec: DolphinSchedulerSpec) -> Headers:
    token = str(spec.token).strip()
    client.secrets.add(token)
    return {"token": token}


def runs(client: Client, spec: DolphinSchedulerSpec, job: str) -> Pages:
    project = str(spec.project)
    if not is_number(project):
        project = id_of("project", project, ((item["name"], item["code"]) for item in _data(client, "/projects/list")))
    path = f"/projects/{segment(project)}"
    noun = _noun(client, path)
    if not is_number(job):
        found = _data(client, f"{path}/{noun}-definition/query-by-name", name=job)
        job = str(found.get(f"{noun}Definition", found)["code"])
    for number in count(1):
        page = _data(client, f"{path}/{noun}-instances", **{_FILTERS[noun]: job}, pageNo=number, pageSize=100)
        # A server ignores a filter that it does not know.
        own = (run for run in page["totalList"] if str(run[f"{noun}DefinitionCode"]) == job)
        yield [listed for run in own for listed in _tries(run, spec.timezone)]
        if number >= page["totalPage"]:
            return


def _noun(client: Client, project: str) -> str:
    try:
        reply = client.get(f"{project}/workflow-instances", pageNo=1, pageSize=1)
    except Refused as error:
        if error.status in (401, 429):
            raise
        return "process"
    return "workflow" if isinstance(reply, dict) and "code" in reply else "process"


def _data(client: Client, path: str, **query: object) -> Any:
    reply = client.get(path, **query)
    if reply["code"] != 0:  # errors come with status 200
        raise DataError(f"`{client.name}` answered with error {reply['code']}: {client.brief(str(reply.get('msg')))}")
    return reply["data"]


def _tries(run: dict[str, Any], zone: tzinfo) -> Iterator[Listed]:
    """A rerun keeps its row and its first start. One that only resumes still holds what its first tasks read then."""
    command = str(run.get("commandType"))
    if run.get("dryRun") or command == "COMPLEMENT_DATA":
        return
    first, restart, end = (moment(run.get(key), zone) for key in ("startTime", "restartTime", "endTime"))
    start, resumed = restart or first, command.startswith(("RECOVER_", "START_FAILURE_"))
    if resumed and start != first:
        yield Listed("FAILURE", first, None)
    end = start and end and zoneless_end(end, start, zone)
    yield Listed(run["state"], start, end, first_start=first if resumed else None)
