"""Real Airflow, in its own environment, runs the example DAG against real PostgreSQL."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import servers

AIRFLOW = Path(__file__).parents[2] / ".cache" / "envs" / "airflow" / "bin" / "airflow"
ORDERS = """
create table orders (id int, order_day date, amount numeric(8, 2));
insert into orders values (1, '2026-03-09', 19.90), (2, '2026-03-10', 42.50), (3, '2026-03-10', -7123.25);
"""
# More tasks for the example's DAG, as starting Airflow once for each would take most of a minute.
MORE_TASKS = """
    for name, keys in {
        "bad_data": {"vars": {"day": "{{ macros.ds_add(ds, 1) }}"}, "html": "{{ dag.folder }}/{{ ds }}.html"},
        "unreachable": {"connections": {"DWH": "dead"}},
        "strict": {"suite": "parts.yml", "fail_on": "warn", "tags": "lenient"},
    }.items():
        keys = {"connections": {"DWH": "warehouse"}, "vars": {"day": "{{ ds }}"}, **keys}
        TieoutOperator(task_id=name, retries=1, retry_delay=timedelta(0), **keys)

    def stop_soon(context):
        import os, signal, threading

        threading.Timer(2, os.kill, [os.getpid(), signal.SIGTERM]).start()

    TieoutOperator(task_id="stopped", suite="slow.yml", connections={"DWH": "warehouse"}, pre_execute=stop_soon)
"""
SLOW = """
connections: {dwh: "${DWH}"}
datasets: {slow: {connection: dwh, query: "select 1 as n from pg_sleep(200)"}}
checks: {slow: {kind: rules, dataset: slow, rules: [{column: n, eq: 1}]}}
"""
PARTS = """
connections: {dwh: "postgresql://${DWH_LOGIN}:${DWH_PASSWORD}@${DWH_HOST}:${DWH_PORT}/${DWH_SCHEMA}"}
datasets: {orders: {connection: dwh, table: orders}}
checks: {amounts: {kind: rules, dataset: orders, tags: [lenient], on_fail: warn, rules: [{column: amount, gt: 0}]}}
"""


@pytest.mark.skipif(not AIRFLOW.exists(), reason="needs Airflow in .cache/envs/airflow: `make test` builds it")
def test_a_dag_publishes_sound_data_fails_on_bad_data_and_retries_errors(example, load, tmp_path):
    dags, home = example / "airflow", tmp_path / "home"
    (dags / "orders.py").write_text((dags / "orders.py").read_text() + MORE_TASKS)
    (dags / "parts.yml").write_text(PARTS)
    (dags / "slow.yml").write_text(SLOW)
    environment = {
        "PATH": f"{AIRFLOW.parent}:{os.defpath}",
        "HOME": str(tmp_path),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "OTEL_SDK_DISABLED": "true",
        "SCARF_ANALYTICS": "false",
        "AIRFLOW_CONN_WAREHOUSE": load("postgresql", ORDERS) + "?sslmode=disable",
        "AIRFLOW_CONN_DEAD": f"postgres://tester:{servers.PASSWORD}@127.0.0.1:{servers.free_port()}/db",
    }
    for command in (["db", "migrate"], ["dags", "test", "orders", "2026-03-09"]):
        done = subprocess.run([AIRFLOW, *command], env=environment, capture_output=True, encoding="utf-8", timeout=600)
    log = done.stdout + done.stderr

    with closing(sqlite3.connect(home / "airflow.db")) as database:
        tasks = database.execute("select task_id, state, try_number from task_instance").fetchall()
        xcom = dict(database.execute("select task_id, value from xcom where key = 'return_value'"))
    assert sorted(tasks) == [
        ("bad_data", "failed", 1),
        ("check", "success", 1),
        ("publish", "success", 1),
        ("stopped", "failed", 1),
        ("strict", "failed", 1),
        ("unreachable", "failed", 2),
    ], log
    results = {task: json.loads(value) for task, value in xcom.items()}
    statuses = {task: result["status"] for task, result in results.items()}
    assert statuses == {"check": "pass", "bad_data": "fail", "strict": "warn", "unreachable": "error"}
    assert [results[task]["checks"][0]["rules"][0]["total"] for task in ("check", "bad_data")] == [1, 2]
    assert "Publishing. Passed: amounts" in log
    for hidden in ("7123.25", servers.PASSWORD):
        assert hidden not in log + json.dumps(results)
    assert "7123.25" in (dags / "2026-03-09.html").read_text()
