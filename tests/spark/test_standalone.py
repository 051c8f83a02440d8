"""The command, with a driver of its own, on a standalone cluster."""

import json
import os
import socket
import subprocess
import time

import duckdb
import pytest
from servers import free_port


@pytest.fixture
def master(spark_environment, tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("standalone")
    options = "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false"
    env = os.environ | spark_environment | {"SPARK_DAEMON_JAVA_OPTS": options}

    def start(role, *arguments):
        command = [f"{env['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{role}"]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *arguments]
        return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    url = f"spark://127.0.0.1:{port}"
    daemons = [start("master.Master", "--port", str(port)), start("worker.Worker", "-c", "1", "-m", "1g", url)]
    try:
        while daemons[0].poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield url
    finally:
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()


def test_a_run_prints_and_leaves_nothing_of_sparks(master, spark_environment, cli, suite, tmp_path):
    duckdb.execute(f"COPY (SELECT range AS id FROM range(100)) TO '{tmp_path}/t.parquet'")
    java = "-XX:TieredStopAtLevel=1"
    options = {"spark.driver.extraJavaOptions": java, "spark.executor.extraJavaOptions": java}
    suite(
        f"""
        datasets:
          there: {{connection: db, table: "parquet.`{tmp_path}/t.parquet`", where: id > 0}}
          here: {{file: t.parquet}}
        checks:
          same: {{kind: compare, source: here, target: there, key: id}}
          broken: {{kind: rules, dataset: there, rules: [{{sql: 1 / (id - id) > 0}}]}}
        """,
        db={"url": master, "options": options, "timeout": "5m"},
    )
    done = cli("run", "--json", "-", env=spark_environment)
    same, broken = json.loads(done.stdout)["checks"]
    assert (same.get("matched"), same.get("missing")) == (99, 1), same["message"]
    assert "Division by zero" in broken["rules"][0]["message"]
    assert done.returncode == 2
    assert not any(word in done.stderr for word in ("WARN", "org.apache", "SQLSTATE"))
    assert {path.name for path in tmp_path.iterdir()} - {".tieout"} == {"t.parquet", "tieout.yml"}
