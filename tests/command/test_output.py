import json
import os
import pty
import subprocess
import sys
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

import tieout

TIEOUT = Path(sys.executable).with_name("tieout")


@pytest.fixture(autouse=True)
def shop(tmp_path, suite):
    (tmp_path / "t.csv").write_text("id,city,note\n1,臺北市信義區,ok\n-2,Zürich,\x1b[2J[bold]</x>\n", encoding="utf-8")
    return suite("""
        datasets: {t: {file: t.csv}}
        checks:
          good: {kind: rules, dataset: t, tags: quick, rules: [{column: id, not_null: true}]}
          soft: {kind: rules, dataset: t, on_fail: warn, rules: [{column: id, gt: 0}]}
          bad: {kind: rules, dataset: t, rules: [{column: id, gt: 5}, {column: city, not_null: true}]}
          broken: {kind: rules, dataset: t, rules: [{column: idd, gt: 0}]}
    """)


@pytest.mark.parametrize(
    ("arguments", "status", "verdict"),
    [
        ("--tag quick", 0, "Passed: good: 1 rule passed on 2 rows."),
        ("--only soft", 0, "Passed with a warning: soft: id > 0: 50% of 2 rows match, needs 100%: 1 not matching."),
        ("--only soft --fail-on warn", 1, "Failed on a warning: soft: "),
        ("--only bad --only good", 1, "Failed (1 of 2 checks): bad: id > 5: "),
        ("", 2, "Could not judge (1 of 4 checks): broken: tieout.yml:6: no column `idd`; did you mean `id`?"),
        ("--only bda", 2, "Could not judge: no check `bda`; did you mean `bad`?"),
        ("--only bad --tag quick", 2, "Could not judge: --only and --tag together select no check."),
        ("--now soon", 2, "Could not judge: --now: `soon` is not a date"),
        ("other.yml", 2, "Could not judge: there is no suite file `other.yml`."),
    ],
)
def test_exit_status_and_last_line(cli, arguments, status, verdict):
    done = cli("run", *arguments.split())
    assert (done.returncode, done.stderr) == (status, "")
    assert done.stdout.splitlines()[-1].startswith(verdict)


def test_a_dash_leaves_standard_output_to_the_document(cli):
    done = cli("run", "--json", "-")
    assert [check["status"] for check in json.loads(done.stdout)["checks"]] == ["pass", "warn", "fail", "error"]
    assert "Could not judge" in done.stderr


def test_junit_has_a_case_for_each_rule(cli):
    root = ElementTree.fromstring(cli("run", "--junit", "-").stdout)
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert r"note=\u001b[2J[bold]</x>" in root.find(".//testcase[@name='id > 5']/failure").text


@pytest.mark.parametrize("mistake", ["--no-such-flag", "absent.yml"])
def test_no_older_report_is_left_standing(cli, tmp_path, mistake):
    files = ["r.json", "r.xml", "r.html", "r.md"]
    for name in files:
        (tmp_path / name).write_text("passed yesterday")
    done = cli("run", mistake, "--json=r.json", "--junit", "r.xml", "--html", "r.html", "--markdown", "r.md")
    assert done.returncode == 2
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "error"
    assert not any("yesterday" in (tmp_path / name).read_text() for name in files)


def test_a_report_that_cannot_be_written_is_an_error(cli):
    done = cli("run", "--only", "good", "--json", "t.csv/r.json")
    assert done.returncode == 2
    assert "cannot write t.csv/r.json" in done.stdout


def test_a_dry_run_prints_sql_and_judges_nothing(cli, tmp_path):
    done = cli("run", "--dry-run", "--only", "bad")
    assert (done.returncode, "SELECT COUNT(*)" in done.stdout, "dry run */" in done.stdout) == (0, True, False)
    assert cli("run", "--dry-run").returncode == 2
    assert not (tmp_path / ".tieout").exists()


def test_a_narrow_pipe_gets_plain_text_that_fits(cli):
    *lines, _ = cli("run", env={"COLUMNS": "40"}).stdout.splitlines()
    assert max(map(cell_len, lines)) <= 40
    assert "臺北市信義區" in "".join(lines)
    assert "\x1b" not in "".join(lines)


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(tmp_path, env, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([TIEOUT, "run", "--only", "bad"], cwd=tmp_path, stdout=theirs, env={"TERM": "xterm", **env})
    printed = os.read(ours, 9999).decode()
    assert ("31m" in printed) is coloured
    assert "\x1b[2J" not in printed


def test_a_reader_that_leaves_early_does_not_change_the_status(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([TIEOUT, "run", "--only", "good"], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_python_gets_one_exception_for_bad_data_and_another_for_no_verdict(shop):
    assert tieout.run(shop, only="soft").raise_for_status() is None
    assert not tieout.run(shop, only=["bad"])
    with pytest.raises(tieout.CheckFailed, match="id > 5"):
        tieout.run(shop, only=["bad"]).raise_for_status()
    with pytest.raises(tieout.CheckError, match="no column `idd`"):
        tieout.run(shop).raise_for_status()


def test_a_run_imports_only_what_it_uses(shop):
    code = f"import sys, tieout; tieout.run({str(shop)!r}, only='bad'); print(*sys.modules)"
    imported = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "duckdb" in imported
    assert not imported & {"sqlglot", "jinja2", "httpx", "pandas", "psycopg", "sqlalchemy", "tieout.checks.compare"}


@pytest.mark.parametrize(
    "arguments", ["run --json tieout.yml", "profile --html t.csv", "profile --json t.json", "history --json tieout.yml"]
)
def test_a_flag_that_swallows_the_argument_does_not_replace_it(cli, tmp_path, arguments):
    (tmp_path / "t.json").write_text('{"n": 1}\n{"n": 2}\n')
    file = tmp_path / arguments.split()[-1]
    before = file.read_bytes()
    assert (cli(*arguments.split()).returncode, file.read_bytes()) == (2, before)


def test_no_document_says_pass_if_another_cannot_be_written(cli, tmp_path):
    done = cli("run", "--only", "good", "--json", "r.json", "--html", "t.csv/r.html", "--junit", "-")
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "error"
    assert ElementTree.fromstring(done.stdout).get("errors") == "1"


def test_failing_on_warnings_holds_everywhere(cli, shop):
    root = ElementTree.fromstring(cli("run", "--only", "soft", "--fail-on", "warn", "--junit", "-").stdout)
    assert root.get("failures") == "1"
    with pytest.raises(tieout.CheckFailed, match="Failed on a warning"):
        tieout.run(shop, only="soft", fail_on="warn").raise_for_status()


def test_now_may_be_a_date_but_not_the_calendars_edge(shop):
    assert tieout.run(shop, only="good", now=date(2024, 1, 2)).to_dict()["now"] == "2024-01-02T00:00:00+00:00"
    assert "years 1900" in tieout.run(shop, now="0001-01-01T00:00+05:00").message


def test_slips_on_the_command_line(cli):
    assert "did you mean `run`?" in cli("rnu").stderr
    assert "hunter2" not in cli("run", "postgresql://me:hunter2@db/shop", "--json", "-").stdout


def test_the_shell_completes_commands_and_flags(cli):
    def completed(words):
        env = {"_TIEOUT_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return cli(env=env).stdout.split()

    assert (completed("tieout r"), completed("tieout run --on")) == (["plain,run"], ["plain,--only"])
