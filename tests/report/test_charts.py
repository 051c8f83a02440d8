"""What each kind of check draws, measured on the page."""

from datetime import timedelta

import pytest
from pytest import approx
from report import made

import tieout
from tieout.core.results.base import Status
from tieout.core.results.compare import DifferingRow
from tieout.core.results.rules import Segment
from tieout.report.html import html_report
from tieout.report.html.freshness import axis
from tieout.report.html.sparkline import sparkline
from tieout.report.messages import format_figure


def drawn(page, check):
    return page(html_report(made.run_of(check)))


def extent(tab, part, whole):
    """Where `part` starts and ends, in percent of `whole`."""
    inner, outer = (tab.locator(selector).first.bounding_box() for selector in (part, whole))
    return approx([100 * (x - outer["x"]) / outer["width"] for x in (inner["x"], inner["x"] + inner["width"])], abs=1)


def test_the_bar_has_five_buckets_and_the_required_rate(page):
    tab = drawn(page, made.rules())
    edges = {"match": [0, 50], "not_match": [50, 70], "type_mismatch": [70, 85], "null": [85, 95], "empty": [95, 100]}
    assert {bucket: extent(tab, f".bar .{bucket}", ".bar") for bucket in edges} == edges
    assert extent(tab, ".gauge u", ".bar") == [75, 75]


def test_optional_rows_leave_the_bar_as_they_leave_the_rate(page):
    rule = made.row_rule(optional=True, required_rate=None, max_failures=17)
    tab = drawn(page, made.rules(rules=[rule]))
    assert extent(tab, ".bar .match", ".bar") == [0, 100 * 50 / 85]
    assert extent(tab, ".gauge u", ".bar") == [80, 80]
    assert "No value 10 (allowed)" in tab.inner_text(".legend")
    assert tab.inner_text(".rule summary") == "Rows that fall short: 1 of 35"


def test_a_bar_that_reaches_its_mark_does_not_look_like_a_pass(page):
    short = [Segment(values={"country": "NL"}, message="NL falls short")]
    rules = [
        made.row_rule(),
        made.row_rule(required_rate=40.0, segments=short),
        made.row_rule(required_rate=None, max_failures=60, segments=short),
        made.row_rule(required_rate=40.0, status=Status.WARN),
    ]
    assert drawn(page, made.rules(rules=rules)).locator(".measure small").all_inner_texts() == [
        "75% required",
        "40% required in each segment",
        "at most 60 rows may fail in each segment",
        "fails below 40%",
    ]


def test_one_bad_row_in_a_billion_shows_and_is_not_rounded_away(page):
    counts = {"total": 10**9, "match": 10**9 - 1, "not_match": 1, "type_mismatch": 0, "null": 0, "empty": 0}
    tab = drawn(page, made.rules(rules=[made.row_rule(**counts, rate=99.9999999, required_rate=100.0)]))
    assert tab.inner_text(".measure b") == "99.9999999%"
    assert tab.locator(".bar .not_match").bounding_box()["width"] > 5


def test_the_ledger_leads_from_the_source_to_the_target(page):
    tab = drawn(page, made.compare())
    assert tab.locator(".ledger .number").all_inner_texts() == ["100", "− 20", "+ 10", "90", "50", "30", "10"]
    edges = {"missing": [80, 100], "extra": [80, 90], "target": [0, 90], "matched": [0, 50], "changed": [50, 80]}
    assert {line: extent(tab, f".{line} i", ".track") for line in edges} == edges


def test_a_changed_cell_is_shown_however_far_right_and_however_late_it_differs(page):
    source = {"id": "1"} | {f"c{n}": "same" for n in range(40)} | {"note": "x" * 500 + "old", "pad": "a"}
    target = source | {"note": "x" * 500 + "new", "pad": "a "}
    row = DifferingRow(kind="changed", source=source, target=target, changed=["note", "pad"])
    tab = drawn(page, made.compare(samples=[row]))
    assert tab.locator("mark").all_inner_texts() == [f"…{'x' * 20}old", "a", f"…{'x' * 20}new", "'a '"]
    assert "35 more columns not shown" in tab.inner_text("main")


def test_changed_cells_that_are_drawn_alike_are_spelt_out(page):
    source, target = ({"id": "1", "name": name} for name in ("Zo\u00eb", "Zoe\u0308"))
    row = DifferingRow(kind="changed", source=source, target=target, changed=["name"])
    assert drawn(page, made.compare(samples=[row])).locator("mark").all_inner_texts() == [r"Zo\xeb", r"Zoe\u0308"]


def test_the_timeline_draws_the_race_where_the_runs_overlap(page):
    tab = drawn(page, made.freshness())
    # The age spans 32 hours: 20 over the limit, then 12 within it, from 19:00 to 07:00.
    assert extent(tab, ".lane .race", ".lane .within") == [100 * 10 / 12, 100 * 11 / 12]
    assert extent(tab, ".lane .success", ".lane .within") == [100 * 5 / 12, 100 * 11 / 12]
    assert extent(tab, ".lane .over", ".lane .within") == [-100 * 20 / 12, 0]
    assert "Race: started 1 h before load ended" in tab.inner_text(".timeline")
    assert tab.locator(".axis span").all_inner_texts()[::-1] == ["9 Jun", "06:00", "12:00", "18:00", "10 Jun", "06:00"]


def test_slack_runs_from_one_stage_to_the_next(page):
    load = made.StageResult(name="load", started_at=made.at(0), ended_at=made.at(1))
    report = made.StageResult(name="report", started_at=made.at(5), ended_at=made.at(6), slack_s=4 * made.HOUR)
    tab = drawn(page, made.freshness(stages=[load, report], age_s=8 * made.HOUR, cause=None))
    assert extent(tab, ".lane .slack", ".lane .within") == [25, 75]
    assert "4 h to spare after load" in tab.inner_text(".timeline")


@pytest.mark.parametrize("days", [0, 0.001, 0.3, 3, 90, 46_000, 739_775])
def test_any_age_gets_a_few_ticks(days):
    check = made.freshness(stages=[], age_s=timedelta(days).total_seconds(), max_age_s=0)
    assert len(list(axis(check).ticks())) <= 6
    assert "Age when read" in html_report(made.run_of(check))


@pytest.mark.parametrize(("masked", "said"), [(False, "Unknown"), (True, "Masked")])
def test_an_age_that_cannot_be_given(page, masked, said):
    check = made.freshness(stages=[made.StageResult(name="load")], age_s=None, watermark=None, masked=masked)
    tab = drawn(page, check)
    assert tab.locator(".figures b").first.inner_text() == said
    assert "No run of it reached the reader" in tab.inner_text(".timeline")


def test_one_wild_value_stands_apart_from_its_histogram(page, tmp_path):
    (tmp_path / "wind.csv").write_text("mph\n" + "".join(f"{n % 41}\n" for n in range(5000)) + "1048.36058\n")
    tab = page(tieout.profile(tmp_path / "wind.csv").to_html())
    assert tab.inner_text(".apart").split() == ["1", "row", "1,048.36"]
    assert "mph" in tab.inner_text(".look")


def test_text_that_is_mostly_numbers_has_numbers_under_its_histogram(page, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(9990, 10090)) + "oops\n")
    tab = page(tieout.profile(tmp_path / "t.csv").to_html())
    assert tab.locator(".histogram span").all_inner_texts() == ["9990", "under 10,090"]


def test_a_column_on_one_side_only_is_listed(page):
    tab = drawn(page, made.profile())
    assert tab.locator("article h3").all_text_contents() == ["statusDiffers", "dropped", "added"]
    assert tab.inner_text(".look").count("only in") == 2


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("2013", "2013"),
        ("1200000", "1,200,000"),
        ("0", "0"),
        ("1048.36058", "1,048.36"),
        ("0.00446908", "0.004469"),
        ("1e+300", "1e+300"),
        ("-inf", "-inf"),
        ("2013-01-01 00:00:00", "2013-01-01"),
    ],
)
def test_chart_labels(value, label):
    assert format_figure(value) == label


def test_trends_are_drawn_beside_their_figures(page):
    trends = {"orders": [99.0, 100.0, 50.0], "rows": [7], "differences": [0, 60], "age_s": [60, 7200]}
    trends["slack_s:report"] = [900, -3600]
    run = made.run_of(*(kind(trends=trends) for kind in (made.rules, made.compare, made.freshness)))
    assert page(html_report(run)).locator(".spark title").all_text_contents() == [
        "The last 3 runs: from 99% to 50%, lowest 50%, highest 100%",
        "The last 3 runs: from 99 to 50, lowest 50, highest 100",
        "The last 2 runs: from 0 to 60, lowest 0, highest 60",
        "The last 2 runs: from 1 min to 2 h, lowest 1 min, highest 2 h",
        "The last 2 runs: from 15 min to -1 h, lowest -1 h, highest 15 min",
    ]


def test_a_sparkline_fills_its_box_and_a_flat_one_lies_in_the_middle():
    assert sparkline([5, 15, 10]) == [(3, 17), (36, 3), (69, 10)]
    assert sparkline([4, 4]) == [(3, 10), (69, 10)]
