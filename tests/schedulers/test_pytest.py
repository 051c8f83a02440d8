import re
import subprocess
import sys


def outcomes(example, *arguments):
    command = [sys.executable, "-m", "pytest", "-v", "test_orders.py", *arguments]
    output = subprocess.run(command, cwd=example, capture_output=True, encoding="utf-8").stdout
    return dict(re.findall(r"test_orders\[(\w+)\] .*?(PASSED|FAILED)", output)), output


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_each_check_is_a_test(example):
    assert outcomes(example)[0] == {"amounts": "PASSED", "ids": "PASSED"}


def test_bad_data_fails_its_test_with_the_report_and_alerts_nobody(example):
    edit(example / "test_orders.py", "2026-03-09", "2026-03-10")
    edit(example / "tieout.yml", "name: orders", "alerts: [{notify: 'no-such://service'}]")
    found, output = outcomes(example)
    assert found == {"amounts": "FAILED", "ids": "PASSED"}
    assert "Failed: amounts" in output and "-7.25" in output
    assert "not delivered" not in output


def test_a_warning_passes_unless_warnings_are_errors(example):
    edit(example / "tieout.yml", "gt: 0", "gt: 10, on_fail: warn")
    found, output = outcomes(example, "-k", "amounts")
    assert found == {"amounts": "PASSED"} and "CheckWarning: Passed with a warning" in output
    assert outcomes(example, "-W", "error::tieout.integrations.pytest.CheckWarning")[0]["amounts"] == "FAILED"


def test_a_broken_suite_is_a_failing_test(example):
    edit(example / "tieout.yml", "unique", "uniqe")
    found, output = outcomes(example)
    assert found == {"suite": "FAILED"}
    assert "did you mean `unique`?" in output
