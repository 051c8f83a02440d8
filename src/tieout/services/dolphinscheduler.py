"""Apache DolphinScheduler 3: a job is a workflow, which was called a process until 3.3."""

import json
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import count
from typing import Any

from tieout.core.errors import DataError
from tieout.services.client import Client, Headers, Refused, segment
from tieout.services.names import id_of, is_number
from tieout.services.runs import ListedRun, Pages, is_old, moment, status_map, zoneless_end
from tieout.suite.services import DolphinSchedulerSpec

STATUSES = status_map(
    success="success",
    failed="failure stop pause block",
    running="submittedsuccess runningexecution readypause readystop readyblock delayexecution serialwait waittorun"
    " failover",
)

_FILTERS = {"workflow": "workflowDefinitionCode", "process": "processDefineCode"}
_RESUMES = ("RECOVER_", "START_FAILURE_", "START_CURRENT_TASK", "EXECUTE_TASK")  # they keep the other tasks' work
_BACKFILL = ("complementScheduleDateList", "complementStartDate", "backfillTimeList")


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
    starts: list[datetime | None] = []
    for number in count(1):
        page = _data(client, f"{path}/{noun}-instances", **{_FILTERS[noun]: job}, pageNo=number, pageSize=100)
        # A server ignores a filter that it does not know.
        own = [
            run for run in page["totalList"] if str(run[f"{noun}DefinitionCode"]) == job and not _loads_nothing_new(run)
        ]
        starts += [moment(run.get("startTime"), spec.timezone) for run in own]
        yield [listed for run in own for listed in _tries(run, spec.timezone, starts)]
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


def _commands(run: dict[str, Any]) -> list[str]:
    """A run's commands, oldest first, except the one that only ends a wait in the queue."""
    commands = [*(run.get("historyCmd") or "").split(","), run.get("commandType")]
    return [command for command in commands if command and command != "RECOVER_SERIAL_WAIT"] or ["START_PROCESS"]


def _parameters(run: dict[str, Any]) -> Any:
    return json.loads(run.get("commandParam") or "{}") or {}


def _loads_nothing_new(run: dict[str, Any]) -> bool:
    backfill = "COMPLEMENT_DATA" in _commands(run) or any(map(_parameters(run).get, _BACKFILL))
    return bool(backfill or run.get("dryRun") or run.get("testFlag"))


def _is_subset(run: dict[str, Any]) -> bool:
    if _commands(run)[-1] == "EXECUTE_TASK":  # it overwrites the following with those of its one task
        return False
    chosen = any(map(_parameters(run).get, ("StartNodeList", "StartNodeNameList", "startNodes")))
    return chosen or run.get("taskDependType") in ("TASK_ONLY", "TASK_PRE")


def _tries(run: dict[str, Any], zone: tzinfo, starts: list[datetime | None]) -> Iterator[ListedRun]:
    """The tries of a run, which share one row. A resumed try still holds what the first try's tasks read."""
    first, restart, end = (moment(run.get(key), zone) for key in ("startTime", "restartTime", "endTime"))
    command, start, subset = _commands(run)[-1], restart or first, _is_subset(run)
    resumed = command.startswith(_RESUMES)
    if resumed and start != first and command != "EXECUTE_TASK":
        yield ListedRun("FAILURE", first, None, subset=subset)
    # The rerun of a scheduled run has the dates of that run.
    same_dates = resumed or (command == "REPEAT_RUNNING" and run.get("scheduleTime"))
    old = same_dates and first and start and is_old(first, start, starts)
    end = start and end and zoneless_end(end, start, zone)
    yield ListedRun(
        run["state"], start, end, first_start=first if resumed else None, dated=first if old else None, subset=subset
    )
