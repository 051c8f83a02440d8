"""dbt Core, against the files that the real one writes."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

DBT = Path(__file__).parents[2] / ".cache/envs/dbt/bin/dbt"
PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: &dev {type: duckdb, path: shop.duckdb}, ci: *dev}}",
    "models/orders.sql": "select 1 as id",
    "models/refunds.sql": "select {{ var('refund', 1) }} as id from {{ ref('orders') }}",
    "models/inline.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('refunds') }}",
    "models/totals.py": """
import os, signal, time

def model(dbt, session):
    if os.path.exists("interrupt"):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
    return dbt.ref("refunds")
""",
}
COMMANDS = {
    "build": ["build"],
    "broken": ["run", "--vars", "{refund: no_such_column}"],
    "retry": ["retry", "--vars", "{refund: 2}"],
    "docs": ["docs", "generate"],
    "empty": ["run", "--empty"],
    "select": ["build", "--select", "orders"],
    "exclude": ["run", "--exclude", "totals"],
    "sample": ["run", "--sample", "3 days"],
    "window": ["run", "--event-time-start", "2020-01-01", "--event-time-end", "2020-01-02"],
    "ci": ["build", "--target", "ci"],
    "interrupted": ["build"],
}
# One process for all, as dbt takes seconds to start.
SCRIPT = """
import json, pathlib, shutil, signal, sys
from dbt.cli.main import dbtRunner
signal.signal(signal.SIGINT, signal.default_int_handler)
for name, command in json.loads(sys.argv[1]).items():
    sys.argv[1:] = [*command, "--profiles-dir", "."]
    if name == "interrupted":
        pathlib.Path("interrupt").touch()
    dbtRunner().invoke(sys.argv[1:])
    shutil.copy("target/run_results.json", f"{name}.json")
    shutil.copytree("target", f"{name}_target")
"""

pytestmark = pytest.mark.xdist_group("dbt")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    if not DBT.exists():
        pytest.skip("dbt is not installed; `make test` builds its environment")
    folder = tmp_path_factory.mktemp("shop")
    (folder / "models").mkdir()
    for name, text in PROJECT.items():
        (folder / name).write_text(text)
    environment = {**os.environ, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "TZ": "Asia/Tokyo"}
    command = [DBT.with_name("python"), "-c", SCRIPT, json.dumps(COMMANDS)]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return folder


@pytest.fixture
def judge(written, checks, tmp_path):
    def judge(*names, now=None, connection=None, **keys):
        for name in names:
            shutil.copy(written / f"{name}.json", tmp_path)
        stage = {"name": "transform", "connection": "dbt"} | keys
        text = f"checks: {{c: {{kind: freshness, max_age: 1h, stages: [{json.dumps(stage)}]}}}}"
        return checks(text, now=now, dbt={"type": "dbt", "path": "*.json", **(connection or {})})["c"]

    return judge


def metadata(written, name, key):
    return datetime.fromisoformat(json.loads((written / f"{name}.json").read_text())["metadata"][key])


def started(found):
    assert found["status"] == "pass", found["message"]
    return datetime.fromisoformat(found["stages"][0]["started_at"])


def executed(written, name, model):
    nodes = json.loads((written / f"{name}.json").read_text())["results"]
    [timing] = [node["timing"] for node in nodes if node["unique_id"] == f"model.shop.{model}"]
    [step] = [step for step in timing if step["name"] == "execute"]
    return [datetime.fromisoformat(step[key]) for key in ("started_at", "completed_at")]


def test_a_build_is_a_run(judge, written):
    found = judge("build")
    assert found["status"] == "pass" and 0 < found["age_s"] < 3600
    assert datetime.fromisoformat(found["stages"][0]["ended_at"]) == metadata(written, "build", "generated_at")


@pytest.mark.parametrize(("name", "command"), [("docs", "dbt docs generate"), ("empty", "dbt run --empty")])
def test_other_commands_load_nothing(judge, written, name, command):
    assert f"`{command}`, which built no table" in judge(name)["message"]
    assert started(judge(name, "build")) == metadata(written, "build", "invocation_started_at")


def test_a_failed_model_fails_the_run_but_not_its_neighbours(judge):
    later = datetime.now(UTC) + timedelta(hours=2)
    assert judge("build", "broken", now=later)["cause"]["kind"] == "failed"
    assert judge(job="refunds", now=later)["cause"]["kind"] == "failed"
    assert judge(job="model.shop.orders", now=later)["cause"]["kind"] == "not_run"
    assert "did you mean `orders`" in judge(job="order")["message"]


def test_a_retry_counts_from_the_run_that_it_resumes(judge, written):
    assert "a `dbt retry` but not the run that it resumed" in judge("retry")["message"]
    assert started(judge("build")) == metadata(written, "build", "invocation_started_at")
    [stage] = judge("broken")["stages"]
    assert datetime.fromisoformat(stage["started_at"]) == metadata(written, "broken", "invocation_started_at")
    assert datetime.fromisoformat(stage["ended_at"]) == metadata(written, "retry", "generated_at")
    assert started(judge(job="refunds")) == executed(written, "retry", "refunds")[0]


@pytest.mark.parametrize("name", ["select", "exclude", "sample", "window", "interrupted"])
def test_a_partial_build_is_no_load_of_the_project(judge, written, name):
    assert started(judge("build", name)) == metadata(written, "build", "invocation_started_at")
    rebuilt = "build" if name in ("sample", "window") else name
    assert started(judge(job="orders")) == executed(written, rebuilt, "orders")[0]


def test_a_selection_counts_if_the_suite_says_so(judge, written):
    assert "`dbt build --select`, which was partial" in judge("select")["message"]
    assert started(judge(statuses={"subset": "success"})) == metadata(written, "select", "invocation_started_at")


def test_the_manifest_shows_that_a_lone_build_was_interrupted(judge, written):
    def lone(name):
        return judge(connection={"path": str(written / f"{name}_target/run_results.json")})

    assert lone("build")["status"] == "pass"
    assert "partial or interrupted" in lone("interrupted")["message"]


def test_a_model_that_left_the_project_is_no_interrupt_for_long(judge, written, tmp_path):
    document = json.loads((written / "interrupted.json").read_text())
    document["metadata"]["invocation_started_at"] = document["metadata"]["generated_at"]
    (tmp_path / "next.json").write_text(json.dumps(document))
    assert started(judge("build", "interrupted")) == metadata(written, "interrupted", "generated_at")


def test_a_build_for_another_target_is_no_load(judge, written):
    def began(target):
        return started(judge(connection={"target": target}))

    assert "no build for the target `prod`, only for `ci`" in judge("ci", connection={"target": "prod"})["message"]
    assert "several targets" in judge("build")["message"]
    assert began("dev") == metadata(written, "build", "invocation_started_at")
    assert began("ci") == metadata(written, "ci", "invocation_started_at")
    assert "did you mean `ci`" in judge(connection={"target": "cii"})["message"]


def test_models_of_one_build_are_stages_with_their_own_times(checks, written):
    names = ("orders", "refunds", "totals")
    stages = json.dumps([{"name": name, "connection": "dbt", "job": name} for name in names])
    text = f"checks: {{c: {{kind: freshness, max_age: 1h, stages: {stages}}}}}"
    found = checks(text, dbt={"type": "dbt", "path": str(written / "build.json")})["c"]
    assert found["status"] == "pass", found["message"]
    for name, stage in zip(names, found["stages"], strict=True):
        times = [datetime.fromisoformat(stage[key]) for key in ("started_at", "ended_at")]
        assert (times, stage["race"]) == (executed(written, "build", name), False)


def test_a_failed_test_that_is_forgiven_hides_no_failed_model(judge, written, tmp_path):
    document = json.loads((written / "broken.json").read_text())
    document["results"].insert(0, {"unique_id": "test.shop.unique_id.1", "status": "fail"})
    (tmp_path / "both.json").write_text(json.dumps(document))
    later = datetime.now(UTC) + timedelta(hours=2)
    assert judge("build", now=later, statuses={"fail": "success"})["cause"]["kind"] == "failed"


def test_one_file_cannot_tell_what_came_before_it(judge):
    found = judge("broken")
    assert found["status"] == "error" and "the latest run by then failed" in found["message"]


def test_an_older_version_gives_only_its_end_and_its_length(judge, written, tmp_path):
    document = json.loads((written / "build.json").read_text())
    del document["metadata"]["invocation_started_at"]
    (tmp_path / "old.json").write_text(json.dumps({**document, "elapsed_time": 90}))
    assert judge()["stages"][0]["duration_s"] == 90


def test_a_file_that_is_missing_or_cut_off(judge, written, tmp_path):
    assert "there is no file" in judge()["message"]
    (tmp_path / "cut.json").write_text((written / "build.json").read_text()[:200])
    assert "cut.json is not a whole run_results.json" in judge()["message"]


def test_until_its_retry_a_run_has_failed_and_a_folder_may_have_brackets(checks, tmp_path):
    (tmp_path / "runs [prod]").mkdir()
    for typed, status, end in (
        ("build", "success", "09T01"),
        ("build", "error", "10T01"),
        ("retry", "success", "10T09"),
    ):
        document = {
            "metadata": {"generated_at": f"2026-03-{end}:00:00Z"},
            "elapsed_time": 3600,
            "args": {"which": "build", "invocation_command": f"dbt {typed}"},
            "results": [{"unique_id": "model.shop.orders", "status": status}],
        }
        (tmp_path / f"runs [prod]/{end}.json").write_text(json.dumps(document))
    text = "checks: {c: {kind: freshness, max_age: 12h, stages: [{name: transform, connection: dbt}]}}"
    before, after = (
        checks(text, now=f"2026-03-10T{hour}:00Z", dbt={"type": "dbt", "path": "runs [prod]/*.json"})["c"]
        for hour in ("07", "10")
    )
    assert (before["cause"]["kind"], after["age_s"]) == ("failed", 10 * 3600)
