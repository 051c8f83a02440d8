"""The Markdown summary, read back by a Markdown parser."""

import random
import re

import pytest
from markdown_it import MarkdownIt
from report import made

from tieout.core.results.base import CheckResult, Status, error_result
from tieout.report.markdown import markdown_report
from tieout.report.messages import headline

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`*_~|\\[]()<>#!$&:@-+ \n", "``", "a", "1", "<b>", "&amp;", "www.example.com", "http://example.com", "GH-1"]


def test_a_failed_compare():
    assert markdown_report(made.run_of(made.compare(notes=[], patterns=[], description=None))).splitlines() == [
        "## ❌ The check failed",
        "",
        "tieout · `tieout.yml` · as of 10 Jun 2026, 07:00 UTC+02:00",
        "",
        "| Status | Check | Result |",
        "| --- | --- | --- |",
        "| ❌&nbsp;Failed | `amount` | amount |",
        "",
        "### ❌ `amount`",
        "",
        "Owner: amount",
        "",
        "| Source | Target | Unchanged | Changed | Missing | Extra |",
        "| --- | --- | --- | --- | --- | --- |",
        "| 100 | 90 | 50 | 30 | 20 | 10 |",
        "",
        "| Column | What changed |",
        "| --- | --- |",
        "| `amount` | not in the target |",
        "| `amount` | amount |",
    ]


def test_users_text_never_becomes_markup_a_link_or_a_mention():
    blocks = [token.type for token in PARSER.parse(markdown_report(made.every_kind("text")))]
    choose = random.Random(5)
    for _ in range(200):
        text = "a" + "".join(choose.choices(PIECES, k=choose.randint(1, 12)))
        tokens = PARSER.parse(markdown_report(made.every_kind(text)))
        assert [token.type for token in tokens] == blocks, text
        found = [child for token in tokens for child in token.children or []]
        assert {span.type for span in found} == {"text", "code_inline"}, text
        prose = " ".join(span.content for span in found if span.type == "text")
        assert not re.search(r"[@#$]|://|www\.|GH-|:a+:", prose), text
        assert text.replace("\n", r"\n") in [span.content for span in found]


def test_a_message_keeps_its_words():
    message = "amount >= 0 (see `a|b`), ask @team_x about *this*_one at 07:00: 99.5%"
    cell = PARSER.parse(markdown_report(error_result("", message)))[-5]
    assert "".join(span.content for span in cell.children) == message.replace("`", "")


def test_a_huge_run_fits_a_comment_and_keeps_its_worst():
    wide = made.rules(rules=[made.row_rule("金" * 1000)] * 500)
    error = CheckResult(name="broken", kind="rules", status=Status.ERROR, message="no such table")
    markdown = markdown_report(made.run_of(*[wide] * 200, error))
    assert len(markdown.encode()) < 65_536
    assert "no such table" in markdown.splitlines()[6]
    assert "Cut short" in markdown.splitlines()[-1]


@pytest.mark.parametrize(
    ("statuses", "said"),
    [
        ("pass", "The check passed"),
        ("pass pass", "Both checks passed"),
        ("pass pass pass", "All 3 checks passed"),
        ("pass warn", "1 of 2 checks gave a warning"),
        ("fail warn pass", "1 of 3 checks failed"),
        ("error pass", "1 of 2 checks could not be judged"),
    ],
)
def test_headlines(statuses, said):
    checks = [CheckResult(kind="rules", status=Status(status), message="") for status in statuses.split()]
    assert headline(made.run_of(*checks)) == said
