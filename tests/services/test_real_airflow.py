"""The Airflow connector against the API server of a real Airflow 3."""

import json
import os
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
import servers
from services.fakes import PASSWORD

AIRFLOW = Path(__file__).parents[2] / ".cache/envs/airflow/bin/airflow"
DAG = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

with DAG("sales"):
    EmptyOperator(task_id="load")

with DAG("broken"):
    task(lambda: 1 / 0, task_id="load")()
"""


@pytest.fixture
def airflow(tmp_path):
    """The URL of a server on which `sales` has run for today and then for an old date, and `broken` has failed."""
    if not AIRFLOW.exists():
        pytest.skip("Airflow is not installed; `make test` builds its environment")
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/sales.py").write_text(DAG)
    (tmp_path / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({"app": PASSWORD}))
    port = servers.free_port()
    environment = {
        "PATH": f"{AIRFLOW.parent}:{os.defpath}",
        "HOME": str(tmp_path),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "app:user",
        "OTEL_SDK_DISABLED": "true",
        "SCARF_ANALYTICS": "false",
    }
    for command in (["db", "migrate"], ["dags", "test", "sales"], ["dags", "test", "sales", "2020-01-01"]):
        subprocess.run([AIRFLOW, *command], env=environment, check=True, capture_output=True, timeout=600)
    subprocess.run([AIRFLOW, "dags", "test", "broken"], env=environment, check=False, capture_output=True, timeout=600)
    command = [AIRFLOW, "api-server", "--apps", "core", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 300
            while not listening(port):
                assert server.poll() is None and time.monotonic() < deadline, "the API server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_runs_an_unknown_dag_and_bad_logins(airflow, stage, tmp_path):
    connection = {"type": "airflow", "url": airflow, "username": "app", "password": PASSWORD}
    with closing(sqlite3.connect(tmp_path / "airflow.db")) as database:
        times, _, _ = database.execute("select start_date, end_date from dag_run order by id")
        [(failed,)] = database.execute("select run_id from dag_run where dag_id = 'broken'")
    found = stage(connection, "sales", now=None)
    assert found["status"] == "pass", found["message"]
    traced = [datetime.fromisoformat(found["stages"][0][key]) for key in ("started_at", "ended_at")]
    assert traced == [datetime.fromisoformat(text).replace(tzinfo=UTC) for text in times]
    token = httpx.post(f"{airflow}/auth/token", json={"username": "app", "password": PASSWORD}, timeout=60).json()
    marked = httpx.patch(
        f"{airflow}/api/v2/dags/broken/dagRuns/{quote(failed)}",
        json={"state": "success"},
        headers={"Authorization": f"Bearer {token['access_token']}"},
        timeout=60,
    )
    assert marked.json()["state"] == "success"
    assert "the latest run by then failed" in stage(connection, "broken", now=None)["message"]
    assert "404 Not Found" in stage(connection, "sails")["message"]
    assert "401 Unauthorized" in stage({**connection, "password": "a wrong one"}, "sales")["message"]
    assert "wrong or expired" in stage({"type": "airflow", "url": airflow, "token": "no-token"}, "sales")["message"]
