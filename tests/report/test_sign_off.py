"""A migration's figures in the outputs that need no browser."""

from xml.etree import ElementTree

from report import made

from tieout.core.results.base import Status
from tieout.core.results.compare import DifferingRow
from tieout.history.figures import figures_of
from tieout.report.junit import junit_report
from tieout.report.markdown import markdown_report
from tieout.report.terminal import text_report

TOTAL = (
    "1,000,050.50 in the source - 5.00 missing - 7.00 extra - 1.25 changed + 0.01 within tolerance"
    " = 1,000,037.26 in the target"
)


def test_the_terminal_has_an_overview_and_sums_that_add_up():
    printed = " ".join(text_report(made.migration()).split())
    assert "mysql db1/amount to postgresql dwh (sales.*), 3 tables: 2 failed, 1 passed" in printed
    assert "FAIL amount 100 90 30 20 10 4 37 2 1 finding" in printed
    for said in (
        TOTAL,
        "structure: amount: it holds fewer digits",
        "(37 entries, until 2027-01-31)",
        "1.2 MB read",
        "repair:",
    ):
        assert said in printed


def test_the_terminal_keeps_keys_whole_and_gives_a_shared_note_once():
    rows = [DifferingRow(kind="missing", source={"id": "k" * 60 + end}, target=None) for end in "AB"]
    printed = text_report(made.run_of(made.compare("a", samples=rows, notes=["x"]), made.compare("b", notes=["x"])))
    assert "k" * 60 + "B" in printed
    assert [line.strip() for line in printed.splitlines() if "note:" in line] == ["note: x (every check)"]


def test_markdown_has_the_overview_and_shows_what_a_passing_check_accepted():
    assert "| `actor` | 7 | 7 | 0 | 0 | 0 | 0 | 0 | 0 | not checked |" in markdown_report(made.migration())
    page = markdown_report(made.run_of(made.signed_off(status=Status.PASS, within_tolerance=0, settled=0)))
    assert "| Changed | Missing | Extra | Of these, accepted |" in page
    assert "| `amount` | 1,000,050.50 | - 5.00 | - 7.00 | - 1.25 | + 0.01 | 1,000,037.26 |" in page


def test_junit_has_the_figures_as_properties():
    root = ElementTree.fromstring(junit_report(made.run_of(made.signed_off())))
    found = {each.get("name"): each.get("value") for each in root.iter("property")}
    assert (found["Accepted rows"], found["Total of amount"], found["Structure"]) == ("37", TOTAL, "must be kept")


def test_history_follows_the_differences_that_are_held_against_a_check():
    assert figures_of(made.signed_off()) == {"number": {"rows": 100, "differences": 23, "accepted": 37}}
    assert figures_of(made.compare()) == {"number": {"rows": 100, "differences": 60}}
