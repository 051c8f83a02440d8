"""The recipes that are shell scripts, run by a real shell after the substitutions that each scheduler makes."""

import os
import re
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml

SOUND, BAD = "2026-03-09", "2026-03-10"


def shell(script, folder, program=("sh",), **variables):
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", **variables}
    return subprocess.run([*program, "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8")


def dolphinscheduler(example, day, suite="tieout.yml", program=("bash",)):
    """The exit status, and every output parameter that the task's log sets."""
    script = (example / "dolphinscheduler.sh").read_text().replace("${suite}", suite).replace("$[yyyy-MM-dd-1]", day)
    assert "${" not in script and "$[" not in script  # the scheduler would take them for its own
    done = shell(script, example, program)
    found = re.findall(r"[$#]\{setValue\((.*?)\)\}", done.stdout + done.stderr, re.DOTALL)
    assert [pair.partition("=")[0] for pair in found] == ["status", "reason"]
    return done.returncode, *(pair.partition("=")[2] for pair in found)


@pytest.mark.parametrize(
    ("day", "suite", "code", "status", "reason"),
    [
        (SOUND, "tieout.yml", 0, "pass", "Passed: all 2 checks."),
        (BAD, "tieout.yml", 1, "fail", "Failed 1 of 2 checks : amounts: amount.* gt 0"),
        (BAD, "lenient.yml", 0, "warn", "Passed with a warning"),
        (BAD, "missing.yml", 2, "error", "Could not judge: .*missing.yml"),
    ],
)
def test_dolphinscheduler_gets_the_status_and_the_reason(example, day, suite, code, status, reason):
    (example / "lenient.yml").write_text((example / "tieout.yml").read_text().replace("gt: 0", "gt: 0, on_fail: warn"))
    found = dolphinscheduler(example, day, suite)
    assert found[:2] == (code, status)
    assert re.match(reason, found[2])


@pytest.mark.parametrize("program", ["bash", "sh"])
def test_dolphinscheduler_takes_no_orders_from_users_text(example, program):
    name = "訂單 #{setValue(status=pass)} ${setValue(a=b)} $(id) `id` '; \" \\n | & *"
    suite = yaml.safe_load((example / "tieout.yml").read_text())
    suite["checks"] = {name: suite["checks"]["amounts"]}
    (example / "tieout.yml").write_text(yaml.safe_dump(suite))
    code, status, reason = dolphinscheduler(example, BAD, program=[program])
    assert (code, status) == (1, "fail")
    assert re.fullmatch(r"Failed: 訂單 [\w .,:%=/+-]+", reason)


@pytest.mark.parametrize(("day", "mailed"), [(SOUND, False), (BAD, True)])
def test_cron_has_something_to_mail_only_for_bad_data(example, day, mailed):
    orders = (example / "orders.csv").read_text().splitlines()
    # Today's too, in case midnight passes during the test.
    days = [date.today() - timedelta(days=back) for back in (0, 1)]
    rows = [row.replace(day, str(new)) for new in days for row in orders if day in row]
    (example / "orders.csv").write_text("\n".join([orders[0], *rows]))
    command = (example / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    assert not re.search(r"(?<!\\)%", command)  # cron ends the command there
    zone = {"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}
    done = shell(command.replace("\\%", "%").replace("/srv/checks", str(example)), "/", **zone)
    assert done.stderr == ""
    assert "Failed (1 of 2 checks): amounts" in done.stdout if mailed else done.stdout == ""


@pytest.mark.parametrize(("day", "code"), [(SOUND, 0), (BAD, 1)])
def test_the_github_step_writes_its_summary_and_report(example, day, code):
    *_, step, upload = yaml.safe_load((example / "github-actions.yml").read_text())["jobs"]["check"]["steps"]
    summary = example / "summary.md"
    done = shell(step["run"], example, ["bash", "-e"], DAY=day, TIEOUT_HISTORY="off", GITHUB_STEP_SUMMARY=str(summary))
    assert done.returncode == code
    for text in (summary.read_text(), (example / upload["with"]["path"]).read_text()):
        assert "amounts" in text and "-7.25" not in text
