import pytest
from click.testing import CliRunner
from report.browser import chromium, page  # noqa: F401

import tieout
from tieout.cli.history import command
from tieout.core.errors import TieoutError

ORDERS = "datasets: {d: {file: orders.csv}}"
SUITE = """
    timezone: Europe/Amsterdam
    datasets: {orders: {file: orders.csv}, copy: {file: copy.csv}, load: {file: load.csv}, mart: {file: mart.csv}}
    checks:
      values: {kind: rules, dataset: orders, rules: [{name: "<b>positive</b>", column: amount, gt: 0}]}
      copied: {kind: compare, source: orders, target: copy, key: [id]}
      morning:
        kind: freshness
        stages: [{name: load, runs: load}, {name: mart, runs: mart}]
        max_age: 3h
        warn_age: 1h
        at: "07:00"
        days: [mon, tue, wed, thu, fri]
"""


@pytest.fixture
def week(suite, orders, tmp_path):
    """Runs from Tuesday 3 March to Sunday, each at 08:00. Thursday's load starts too early to be fresh."""

    def week(**options):
        path = suite(SUITE)
        (tmp_path / "copy.csv").write_text("id,amount\n0,1\n1,1\n")
        for stage, start, end in (("load", "05:00", "05:30"), ("mart", "06:00", "06:10")):
            rows = [f"2026-03-0{day} {start}:00,2026-03-0{day} {end}:00,ok\n" for day in (2, 3, 4, 5, 6)]
            text = "".join(["started_at,ended_at,status\n", *rows])
            (tmp_path / f"{stage}.csv").write_text(text.replace("03-05 05:", "03-05 02:"))
        nights = [[1, 1], [1, -1], [1, 1], [1, 1, 1, -1], [1, -1], [-1, -1]]
        for day, amounts in enumerate(nights, 3):
            orders(amounts)
            result = tieout.run(path, now=f"2026-03-0{day} 08:00", **options)
        return result

    return week


def values(check):
    return {figure: trend["values"] for figure, trend in check["trends"].items()}


def test_the_json_has_runs_streaks_trends_and_promises(week, history, store):
    last = week(history=store)
    [series] = history("--history", store, "--runs", 4)["series"]
    checks = {check["name"]: check for check in series["checks"]}
    assert (series["total_runs"], len(series["runs"]), series["runs"][0]["run_id"]) == (6, 4, last.run.run_id)
    rules, compare, fresh = checks["values"], checks["copied"], checks["morning"]
    assert (rules["status"], rules["since"], rules["runs"]) == ("fail", "2026-03-06T08:00:00+01:00", 3)
    assert values(rules) == {"rows": [2, 2, 2, 4, 2, 2], "<b>positive</b>": [100, 50, 100, 75, 50, 0]}
    assert values(compare)["differences"] == [0, 1, 0, 2, 1, 2]
    assert values(fresh) == {
        "age_s": [7200, 7200, 18000, 7200, 7200, 7200],
        "slack_s:mart": [1800, 1800, 12600, 1800, 1800, 1800],
    }
    # The weekend's runs judge Friday again, and a warning is not a miss.
    assert fresh["promise"] == {"kept_days": 3, "judged_days": 4, "rate": 75}
    assert {check["name"]: check["trends"] for check in last.to_dict()["checks"]} == {
        name: values(check) for name, check in checks.items()
    }


def test_a_replays_trend_ends_with_itself(week, orders, tmp_path):
    week()
    orders(9)
    replayed = tieout.run(tmp_path / "tieout.yml", now="2026-03-04 12:00", only="values")
    assert replayed.checks["values"].trends["rows"] == [2, 2, 9]


def test_a_run_that_could_not_be_judged_does_not_end_a_failure(one_rule, orders, history, tmp_path):
    for day, amounts in enumerate([[1], [-1], None, [-1]], 1):
        orders(amounts) if amounts else (tmp_path / "orders.csv").unlink()
        tieout.run(one_rule(), now=f"2026-03-0{day}")
    [check] = history()["series"][0]["checks"]
    assert (check["since"][:10], check["runs"]) == ("2026-03-02", 2)
    assert [day["status"] for day in check["days"]] == ["pass", "fail", "error", "fail"]
    assert len(history("--days", 2)["series"][0]["checks"][0]["days"]) == 2


@pytest.mark.parametrize("mask", ["[]", "[at]"])
def test_a_rolling_promise_is_kept_on_a_day_with_no_miss(suite, history, tmp_path, mask):
    (tmp_path / "loads.csv").write_text("at\n2026-03-01 09:00:00\n2026-03-02 09:00:00\n2026-03-02 12:00:00\n")
    path = suite(f"""
        timezone: UTC
        datasets: {{loads: {{file: loads.csv, mask: {mask}}}}}
        checks: {{age: {{kind: freshness, watermark: {{dataset: loads, column: at}}, max_age: 1h, on_fail: warn}}}}
    """)
    for now in ("01 09:30", "01 10:00", "02 11:00", "02 12:30"):
        tieout.run(path, now=f"2026-03-{now}")
    assert [day["kept"] for day in history()["series"][0]["checks"][0]["days"]] == [True, False]


def test_the_terminal_says_since_when_and_draws_trends(week, cli):
    week()
    done = cli("history")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert "FAIL values failing since 2026-03-06 08:00 (3 runs)" in lines
    assert "<b>positive</b> 0% █▅█▆▅▁ 0% to 100%" in lines
    assert "SLA met on 3 of 4 days (75%)" in lines
    assert lines[-1] == "2 of 3 checks failing: copied since 2026-03-06 08:00."
    assert "\\u" not in cli("history", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_it_needs_no_password_and_makes_no_store(one_rule, cli, tmp_path):
    one_rule(top="connections: {db: 'postgresql://me:${UNSET}@127.0.0.1/db'}")
    done = cli("history", "--html", "history.html")
    assert (done.returncode, done.stdout) == (0, "No run of tieout.yml is recorded in .tieout/history.db.\n")
    assert "No run is recorded" in (tmp_path / "history.html").read_text()
    assert not (tmp_path / ".tieout").exists()
    off = cli("history", "--history", "off")
    assert (off.returncode, off.stderr) == (2, "tieout: history is off; name a store with --history\n")


def test_only_picks_checks(week, history):
    week()
    assert [check["name"] for check in history("--only", "copied")["series"][0]["checks"]] == ["copied"]
    with pytest.raises(Exception, match="no check `copy` has run"):
        history("--only", "copy")


def test_only_leaves_out_a_series_that_lacks_the_check(suite, orders, history):
    orders(1)
    path = suite("checks: {a: {kind: profile, dataset: d, owner: '${x}'}, b: {kind: profile, dataset: d}}\n" + ORDERS)
    tieout.run(path, vars={"x": "20120105"})
    tieout.run(path, vars={"x": "20120106"}, only="a")
    for flags in (("--only", "b"), ("--var", "x=20120105")):
        assert [series["variables"] for series in history(*flags)["series"]] == [{"x": "20120105"}]


@pytest.mark.parametrize("target", ["suite.txt", "more.txt", "store.html"])
def test_no_document_replaces_the_suite_or_the_store(orders, tmp_path, target):
    orders(1)
    (tmp_path / "more.txt").write_text(ORDERS)
    path = tmp_path / "suite.txt"
    path.write_text("history: store.html\ninclude: more.txt\nchecks: {c: {kind: profile, dataset: d, owner: '${WHO}'}}")
    assert tieout.run(path, vars={"WHO": "x"}).status == "pass"
    before = (tmp_path / target).read_bytes()
    done = CliRunner().invoke(command, [str(path), "--html", str(tmp_path / target)])
    assert "would replace" in str(done.exception) and (tmp_path / target).read_bytes() == before


def test_a_variable_that_selects_nothing_is_refused(suite, orders, history):
    orders(1)
    path = suite("history: ${env}.db\nchecks: {c: {kind: profile, dataset: d, owner: '${team}'}}\n" + ORDERS)
    tieout.run(path, vars={"env": "prod", "team": "a"})
    assert len(history("--var", "env=prod")["series"]) == 1
    with pytest.raises(TieoutError, match="did you mean `team`"):
        history("--var", "env=prod", "--var", "taem=a")


def test_a_check_that_has_left_the_suite_is_shown_only_on_request(suite, orders, history):
    orders(0)
    tieout.run(suite("checks: {old: {kind: profile, dataset: d}}\n" + ORDERS))
    path = suite("checks: {new: {kind: profile, dataset: d, allow_empty: true}}\n" + ORDERS)
    assert "None of the suite's present checks has run" in history()["notes"][0]
    tieout.run(path)
    assert [check["name"] for check in history()["series"][0]["checks"]] == ["new"]
    assert history("--only", "old")["series"][0]["checks"][0]["status"] == "fail"


def test_no_rows_keep_a_promise_that_allows_it(suite, orders, history):
    orders(0)
    check = "{kind: freshness, watermark: {dataset: d, column: amount}, max_age: 1h, allow_empty: true}"
    tieout.run(suite(f"checks: {{c: {check}}}\n{ORDERS}"))
    assert history()["series"][0]["checks"][0]["promise"]["kept_days"] == 1


def test_the_page_charts_each_figure_and_the_days_a_promise_was_kept(week, history, tmp_path, page):  # noqa: F811
    week()
    history("--html", tmp_path / "history.html")
    for width in (1200, 390):
        tab = page((tmp_path / "history.html").read_text(encoding="utf-8"), width=width)
        morning = tab.locator(".past", has_text="morning")
        assert morning.locator(".figures").inner_text().split("\n") == ["SLA met", "75%", "on 3 of 4 days"]
        assert morning.locator(".days i.fail").get_attribute("title") == "5 Mar 2026: Missed"
        dots = tab.locator(".trend", has_text="<b>positive</b>").locator("circle").all()
        assert [float(dot.get_attribute("cy").rstrip("%")) for dot in dots] == [0, 50, 0, 25, 50, 100]
