"""No output replaces an input, and none is left half written or out of date."""

import json
import os
import resource
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import tieout

TIEOUT = Path(sys.executable).with_name("tieout")
ONE_ROW = '{"id": 1}\n'
RULES = "checks: {c: {kind: rules, dataset: d, rules: [{column: id, gt: 0}]}}\n"


@pytest.fixture
def cli(in_process):
    return in_process


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "in.json").write_text(ONE_ROW)
    (tmp_path / "v.csv").write_text("id\n1\n")
    (tmp_path / "feed.txt").write_text("id\n1\n")
    with sqlite3.connect(tmp_path / "store") as database:
        database.executescript("create table t (id integer); insert into t values (1)")
    (tmp_path / "link.json").symlink_to("in.json")
    (tmp_path / "twin.json").hardlink_to(tmp_path / "in.json")


def refuses(cli, tmp_path, arguments, victim):
    before = (tmp_path / victim).read_bytes()
    (tmp_path / "other.md").write_text("passed yesterday")
    done = cli(*arguments.split(), "--markdown", "other.md")
    assert (done.returncode, (tmp_path / victim).read_bytes()) == (2, before)
    assert "could not be checked" in (tmp_path / "other.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("diff in.json v.csv --json in.json", "in.json"),
        ("diff in.json v.csv --json link.json", "in.json"),
        ("diff in.json v.csv --html twin.json", "twin.json"),
        ("diff i*.json v.csv --junit ./in.json", "in.json"),
        ("diff v.csv sqlite:///store#t --json store", "store"),
        ("profile v.csv --against feed.txt --html feed.txt", "feed.txt"),
        ("diff ${UNSET_NAME:-in}.json v.csv --json in.json", "in.json"),
        ("diff --no-such-flag in.json v.csv --json in.json", "in.json"),
    ],
)
def test_a_document_does_not_replace_an_argument(cli, tmp_path, arguments, victim):
    refuses(cli, tmp_path, arguments, victim)


@pytest.mark.parametrize("content", [ONE_ROW, '\ufeff{\n  "id": 1,\n  "status": "sent"\n}', '{"status": "pass"}\n' * 2])
def test_a_document_does_not_replace_json_data_which_a_view_may_read(cli, tmp_path, content):
    (tmp_path / "data.json").write_text(content, encoding="utf-8")
    refuses(cli, tmp_path, "profile v.csv --json data.json", "data.json")


@pytest.mark.parametrize("content", ["", "{}", "junk", '{"format": 1, "vers'])
def test_a_document_replaces_junk_and_an_older_result(cli, tmp_path, content):
    (tmp_path / "r.json").write_text(content)
    assert [cli("profile", "v.csv", "--json", "r.json").returncode for _ in range(2)] == [0, 0]


def test_a_document_does_not_replace_a_file_that_appears_during_the_run(cli, tmp_path):
    (tmp_path / "tieout.yml").write_text("datasets: {d: {file: v.csv}}\n" + RULES)
    done = cli("run", "--history", "runs", "--json", "runs")
    assert done.returncode == 2 and "cannot write runs: the run reads it" in done.stdout
    assert (tmp_path / "runs").read_bytes().startswith(b"SQLite")


def test_two_documents_on_standard_output_leave_no_older_file(cli, tmp_path):
    (tmp_path / "other.md").write_text("passed yesterday")
    done = cli("profile", "v.csv", "--json", "-", "--html", "-", "--markdown", "other.md")
    assert (done.returncode, done.stdout) == (2, "")
    assert "could not be checked" in (tmp_path / "other.md").read_text()


@pytest.mark.parametrize("flag", ["--json", "--rows", "--timezone"])
def test_an_empty_flag_is_refused(cli, flag):
    done = cli("diff", "in.json", "v.csv", flag, "")
    assert done.returncode == 2 and f"{flag} is given an empty value" in done.stderr


@pytest.mark.parametrize(
    ("text", "arguments", "victim"),
    [
        ("datasets: {d: {file: in.json}}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: '${name}.json'}}\n" + RULES, "--var name=in", "in.json"),
        ("datasets: {d: {file: in.json, oops: 1}}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: '${unset}.json'}}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: in.json}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: in.json}}\n" + RULES, "--no-such-flag", "in.json"),
        ("connections: {s: 'sqlite:///store'}\ndatasets: {d: {connection: s, table: t}}\n" + RULES, "", "store"),
        ("connections: {b: {type: dbt, path: in.json}}\ndatasets: {d: {file: v.csv}}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: v.csv, where: \"id in (from 'in.json')\"}}\n" + RULES, "", "in.json"),
        ("datasets: {d: {file: v.csv}}\n" + RULES, "--history store", "store"),
    ],
)
def test_a_document_does_not_replace_what_the_suite_reads(cli, suite, tmp_path, text, arguments, victim):
    suite(text)
    refuses(cli, tmp_path, f"run {arguments} --json {victim}", victim)


def test_a_report_named_in_a_broken_suites_comment_is_still_replaced(cli, suite, tmp_path):
    suite("# tieout run --json r.json\nchecks: [")
    (tmp_path / "r.json").write_text('{\n"status": "pass"}')
    assert cli("run", "--json", "r.json").returncode == 2
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "error"


@pytest.mark.parametrize("source", ["diff.missing.csv", "diff.*.csv"])
def test_rows_do_not_replace_an_input(tmp_path, source):
    (tmp_path / "diff.missing.csv").write_text("id\n2\n")
    result = tieout.diff(tmp_path / source, tmp_path / "v.csv", rows=tmp_path)
    assert (result.status, "which the run reads" in result.message) == ("error", True)
    assert (tmp_path / "diff.missing.csv").read_text() == "id\n2\n"


@pytest.mark.parametrize("flags", ["--html out/r.html", "--rows out"])
def test_an_output_that_does_not_fit_is_not_left_half_written(tmp_path, flags):
    (tmp_path / "many.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(3000)))
    done = subprocess.run(
        [TIEOUT, "diff", "many.csv", "v.csv", *flags.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},  # or the limit would leave cut-off .pyc files
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (done.returncode, "cannot write out/" in done.stdout) == (2, True)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_report_keeps_its_permissions_and_its_link(cli, tmp_path):
    (tmp_path / "private.html").touch(0o600)
    (tmp_path / "latest.html").symlink_to("private.html")
    assert cli("profile", "v.csv", "--html", "latest.html").returncode == 0
    assert (tmp_path / "latest.html").is_symlink()
    assert "<h1>" in (tmp_path / "private.html").read_text()
    assert (tmp_path / "private.html").stat().st_mode & 0o777 == 0o600


def test_a_device_is_written_to_and_not_replaced(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier step", file=log, flush=True)
        command = [TIEOUT, "profile", "v.csv", "--json", "/dev/stdout", "--html", os.devnull]
        assert subprocess.run(command, cwd=tmp_path, stdout=log).returncode == 0
    assert (tmp_path / "log").read_text().startswith('earlier step\n{\n  "format": 1')
