"""Stand-ins for the services, after their makers' documentation. Each is given runs, oldest first."""

import base64
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

TOKEN = "t0ken-of-the-tests"
PASSWORD = "pass&word=of:the+tests"
WORKSPACE, MODEL = "11111111-0000-4000-8000-000000000001", "22222222-0000-4000-8000-000000000002"


@dataclass
class Run:
    status: object
    start: datetime | None
    end: datetime | None
    more: dict = field(default_factory=dict)


def at(clock, days_back=0):
    return datetime.fromisoformat(f"2026-03-10T{clock}Z") - timedelta(days=days_back)


def nightly(status, nights, start="00:00", end="00:45", *, last=0):
    return [Run(status, at(start, back), at(end, back)) for back in reversed(range(last, last + nights))]


def zulu(moment):
    return moment and f"{moment:%Y-%m-%dT%H:%M:%S.%f}0Z"


def basic(request):
    scheme, _, login = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(login).decode() if scheme == "Basic" else None


def entra(server_url, issued):
    """Appends the scope of each token that it gives out to `issued`."""

    def answer(request):
        base = f"{server_url()}/tenant"
        if request.path == "/tenant/v2.0/.well-known/openid-configuration":
            endpoints = {"token_endpoint": "oauth2/v2.0/token", "authorization_endpoint": "oauth2/v2.0/authorize"}
            return {"issuer": f"{base}/v2.0", **{key: f"{base}/{path}" for key, path in endpoints.items()}}
        assert (request.path, request.form["grant_type"]) == ("/tenant/oauth2/v2.0/token", "client_credentials")
        if (request.form["client_id"], request.form["client_secret"]) != ("app", PASSWORD):
            why = "AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"
            return 401, {"error": "invalid_client", "error_description": why, "error_codes": [7000215]}
        issued.append(request.form["scope"])
        return {"token_type": "Bearer", "expires_in": 3540, "access_token": TOKEN}

    return answer


def data_factory(runs):
    path = "/subscriptions/sub/resourceGroups/rg/providers/Microsoft.DataFactory/factories/f/queryPipelineRuns"

    def answer(request):
        if request.bearer != TOKEN:
            return 401, {"error": {"code": "ExpiredAuthenticationToken", "message": "The access token expired."}}
        if (request.method, request.path, request.query) != ("POST", path, {"api-version": "2018-06-01"}):
            return 404, {"error": {"code": "ResourceNotFound", "message": "The resource was not found."}}
        query = request.json
        after, before = (datetime.fromisoformat(query[f"lastUpdated{edge}"]) for edge in ("After", "Before"))
        # The runs' dates are fixed, so the window is checked rather than applied.
        assert after < datetime.now(UTC) - timedelta(days=45) and before > datetime.now(UTC)
        listed = runs if query["filters"][0]["values"] == ["sales"] else []
        listed = listed[::-1] if query.get("orderBy") == [{"orderBy": "RunStart", "order": "DESC"}] else listed
        skip = int(query.get("continuationToken", 0))
        page = [
            {
                "status": r.status,
                "runStart": zulu(r.start),
                "runEnd": zulu(r.end),
                "lastUpdated": zulu(r.end or r.start),
                **r.more,
            }
            for r in listed[skip : skip + 100]
        ]
        return {"value": page, "continuationToken": str(skip + 100) if skip + 100 < len(listed) else None}

    return answer


def power_bi(runs, rows=(), models=(("sales", MODEL), ("Costs", "other"))):
    datasets = f"/v1.0/myorg/groups/{WORKSPACE}/datasets"

    def answer(request):
        if request.bearer != TOKEN:
            return 403, {"error": {"code": "TokenExpired", "message": "Access token has expired"}}
        if request.path == "/v1.0/myorg/groups":
            return {"value": [{"id": "other", "name": "HR"}, {"id": WORKSPACE, "name": "Finance"}]}
        if request.path == datasets:
            return {"value": [{"id": id, "name": name} for name, id in models]}
        if request.path == f"{datasets}/{MODEL}/refreshes":
            value = [{"status": r.status, "startTime": zulu(r.start), "endTime": zulu(r.end), **r.more} for r in runs]
            return {"value": [{k: v for k, v in item.items() if v} for item in value[::-1][:60]]}
        if (request.method, request.path) == ("POST", f"{datasets}/{MODEL}/executeQueries"):
            return _dax(request.json["queries"][0]["query"], rows)
        return 404, {"error": {"code": "PowerBIEntityNotFound"}}

    return answer


def _dax(query, rows):
    """As much of DAX as a watermark needs, on the table Orders."""
    columns = set(re.findall(r"'Orders'\[(\w+)\]", query))
    if rows and (not columns or columns - rows[0].keys()):
        details = [{"code": "DetailsMessage", "detail": {"type": 1, "value": "Column cannot be found."}}]
        return 400, {"error": {"code": "DatasetExecuteQueriesError", "pbi.error": {"details": details}}}
    answer = {}
    for name, value in re.findall(r'"(\w+)", ([^"]+)', query):
        kept = rows
        for column, day, clock in re.findall(r"\[(\w+)\] <= DATE\(([\d, ]+)\) \+ TIME\(([\d, ]+)\)", value):
            limit = datetime(*map(int, f"{day},{clock}".split(","))).isoformat()
            blanks = f"NOT(ISBLANK('Orders'[{column}]))" not in value
            kept = [row for row in kept if (blanks if row[column] is None else str(row[column]) <= limit)]
        greatest = re.search(r"MAX\('Orders'\[(\w+)\]\)", value)
        answer[f"[{name}]"] = max(filter(None, (row[greatest[1]] for row in kept)), default=None)
    return {"results": [{"tables": [{"rows": [answer]}]}]}


def dbt_cloud(runs, jobs=(("sales", 81), ("sales hourly", 82))):
    def listed(run):
        times = {"created_at": run.start or at("06:00"), "started_at": run.start, "finished_at": run.end}
        spelt = {key: moment and moment.isoformat(" ", "microseconds") for key, moment in times.items()}
        return {"job_definition_id": 81, "status": run.status, **spelt, **run.more}

    def answer(request):
        query = request.query
        if request.bearer != TOKEN:
            return 401, {"status": {"code": 401, "is_success": False, "user_message": "Invalid token."}, "data": None}
        if request.path == "/api/v2/accounts/7/jobs/":
            data = [{"id": id, "name": name} for name, id in jobs if query["name__icontains"].lower() in name.lower()]
        elif request.path == "/api/v2/accounts/7/runs/":
            data = [*map(listed, runs)] if query["job_definition_id"] == "81" else []
            data = data[::-1] if query.get("order_by") == "-id" else data
        else:
            return 404, {"status": {"code": 404, "is_success": False, "user_message": "Not found."}, "data": None}
        page = data[int(query["offset"]) :][: min(int(query["limit"]), 100)]
        return {"data": page, "extra": {"pagination": {"count": len(page), "total_count": len(data)}}}

    return answer


def databricks(runs):
    def listed(run):
        start, end = (int(moment.timestamp() * 1000) if moment else 0 for moment in (run.start, run.end))
        state, _, code = run.status.partition(":")
        if run.more.get("deprecated"):
            status = {"state": {"life_cycle_state": state, **({"result_state": code} if code else {})}}
        else:
            status = {"status": {"state": state, **({"termination_details": {"code": code}} if code else {})}}
        return {"job_id": 81, "start_time": start, "end_time": end, **status, **run.more}

    def answer(request):
        query = request.query
        if request.path == "/oidc/v1/token":
            right = basic(request) == f"app:{PASSWORD}" and request.form["scope"] == "all-apis"
            return {"access_token": TOKEN} if right else (401, {"error": "invalid_client"})
        if request.bearer != TOKEN:
            return 401, {"error_code": "UNAUTHENTICATED", "message": "Invalid access token."}
        if request.path == "/api/2.2/jobs/list":
            return {"jobs": [{"job_id": 81, "settings": {"name": "sales"}}]} if query["name"].lower() == "sales" else {}
        if request.path != "/api/2.2/jobs/runs/list" or int(query["limit"]) > 25:
            return 400, {"error_code": "INVALID_PARAMETER_VALUE", "message": "Invalid request."}
        skip = int(query.get("page_token", 0))
        rest = runs[::-1][skip:] if query["job_id"] == "81" else []
        reply = {"runs": [*map(listed, rest[:25])], "next_page_token": str(skip + 25) if rest[25:] else None}
        return {key: value for key, value in reply.items() if value}

    return answer


def airflow(runs, version):
    dag = f"/api/v{version - 1}/dags/sales"

    def listed(run):
        times = {"start_date": run.start, "end_date": run.end, "logical_date": at("00:00", 400)}
        spelt = {key: zulu(moment) if version == 3 else moment and moment.isoformat() for key, moment in times.items()}
        return {"state": run.status, "run_type": "scheduled", **spelt, **run.more}

    def answer(request):
        if version == 3 and request.path == "/auth/token":
            right = request.json == {"username": "app", "password": PASSWORD}
            return (201, {"access_token": TOKEN}) if right else (401, {"detail": "Invalid credentials"})
        if not request.path.startswith(f"/api/v{version - 1}/"):
            return 404, {"error": "/api/v1 has been removed, use /api/v2"} if version == 3 else "<h1>404</h1>"
        if request.bearer != TOKEN and not (version == 2 and basic(request) == f"app:{PASSWORD}"):
            return (403 if version == 3 else 401), {"detail": "Invalid JWT token" if version == 3 else None}
        if request.path == dag:
            return {"dag_id": "sales"}
        if request.path != f"{dag}/dagRuns":
            lenient = version == 2 and request.path.endswith("/dagRuns")
            return {"dag_runs": [], "total_entries": 0} if lenient else (404, {"detail": "DAG not found"})
        found = [run for run in runs if request.query.get("state") in (None, run.status)]
        if request.query.get("order_by") == "-start_date":
            found = sorted(found, key=lambda run: run.start or at("00:00", 9999), reverse=True)  # NULL sorts last
        page = found[int(request.query.get("offset", 0)) :][:40]  # a server may cap `limit`
        return {"dag_runs": [*map(listed, page)], "total_entries": len(found)}

    return answer


def shanghai(moment):
    return moment and f"{moment.astimezone(ZoneInfo('Asia/Shanghai')):%Y-%m-%d %H:%M:%S}"


def dolphinscheduler(runs, noun):
    code, project = f"{noun}DefinitionCode", "/dolphinscheduler/projects/9"

    def answer(request):
        query = request.query
        if request.headers.get("token") != TOKEN:
            return 401, ""
        if request.path == "/dolphinscheduler/projects/list":
            data = [{"code": 9, "name": "shop"}]
        elif request.path == f"{project}/{noun}-definition/query-by-name":
            if query["name"] != "sales":
                return {"code": 50003, "msg": "工作流定义不存在", "data": None}
            data = {f"{noun}Definition": {"code": 81}}
        elif request.path == f"{project}/{noun}-instances":
            rows = [
                {code: 82, "state": "SUCCESS", "startTime": shanghai(at("06:00")), "endTime": shanghai(at("06:01"))}
            ]
            rows += [
                {code: 81, "state": r.status, "startTime": shanghai(r.start), "endTime": shanghai(r.end), **r.more}
                for r in runs[::-1]
            ]
            wanted = query.get("processDefineCode" if noun == "process" else code)
            rows = [row for row in rows if wanted in (None, str(row[code]))]
            size = int(query["pageSize"])
            page = rows[(int(query["pageNo"]) - 1) * size :][:size]
            data = {"totalList": page, "total": len(rows), "totalPage": max(-(-len(rows) // size), 1)}
        else:
            return "<html>the web page</html>"
        return {"code": 0, "msg": "success", "data": data}

    return answer
