"""What someone who signs the report must be able to read in it, in a real browser."""

import re
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
from report import made
from report.test_page import CONTRASTS, HOSTILE, TAGS, UNFOLD

import tieout
from tieout.core.results.base import Status, without_values
from tieout.core.results.compare import DifferingRow
from tieout.core.results.rules import FailingRow, MetricResult, Segment
from tieout.report.html import html_report

ROWS = "rows => rows.map(row => [...row.children].map(cell => cell.innerText.replace(/\\s+/g, ' ').trim()))"
BROKEN_WORDS = """cells => cells.filter(cell => {
  const text = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode(), range = document.createRange();
  range.selectNodeContents(text);
  return range.getClientRects().length > 1;
}).map(cell => cell.innerText)"""
CUES = "boxes => boxes.map(e => [e.scrollWidth > e.clientWidth, getComputedStyle(e, '::before').display != 'none'])"
PAPER = 688  # pixels across A4, within the margins


def rows(tab, selector):
    return tab.locator(f"{selector} tr").evaluate_all(ROWS)


def number(text):
    return Decimal(re.sub("[ ,+]", "", text).replace("−", "-"))


def test_two_schemas_have_a_line_for_each_table_and_sums_that_add_up(page):
    tab = page(html_report(made.migration()))
    assert tab.inner_text(".tied h2") == "shop, 3 tables: 2 failed, 1 passed"
    assert tab.locator(".tied dd").all_inner_texts() == ["mysql db1/amount", "postgresql dwh (sales.*)"]
    assert ["|".join(row) for row in rows(tab, ".tied")] == [
        "Table|Source rows|Target rows|Changed|Missing|Extra|Within tolerance|Accepted|Settled|Structure|Totals",
        "amount Failed Owner: amount|100|90|30|20|10|4|37|2|1 finding 1 column missing"
        "|amount: 1,000,050.50 to 1,000,037.26",
        "store Failed Owner: Stock|the target has no such table",
        "actor Passed|7|7|0|0|0|0|0|0|not checked|",
        "2 tables compared|107|97|30|20|10|4|37|2|",
    ]
    assert "37 rows that differ were accepted" in tab.inner_text(".verdict")
    tab.click(".tied a >> nth=0")
    *terms, target = (number(text) for _, text in rows(tab, ":target .totals"))
    assert sum(terms) == target == Decimal("1000037.26")
    assert rows(tab, ":target .reasons")[1] == ["amount", "2027-01-31", "37"]
    assert tab.locator(":target .tie .figures b").all_inner_texts() == ["60", "23"]
    tab.evaluate(UNFOLD)
    for said in (
        "it holds fewer digits",
        "Expired: 1. No longer needed: 3.",
        "2 keys differed at first",
        "strategy checksum, 1.2 MB read",
        "It has not been run",
        "The bytes differ: amount",
        "Differing keys read again for",
    ):
        assert said in tab.inner_text(":target")
    assert "unchanged" not in tab.inner_text(":target")
    assert min(tab.evaluate(CONTRASTS)) >= 4.5
    tab.set_viewport_size({"width": PAPER, "height": 800})
    tab.emulate_media(media="print")
    assert tab.locator(".tied .scroll").evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_a_migration_keeps_text_as_text_and_values_out_when_asked(page):
    hostile, harmless = (page(html_report(made.migration(text)), width=390) for text in (HOSTILE, "harmless"))
    assert hostile.evaluate(TAGS) == harmless.evaluate(TAGS)
    assert page(html_report(without_values(made.migration()))).locator(".totals, .cases, .reasons").count() == 0


def test_a_compare_explains_itself(page, suite, load):
    database = load(
        "duckdb",
        """
        create table a as select repeat('k', 60) || i as id, i + 0.5 as amount, 'P' as status, 'x' as email,
          '0' || i as zip from range(100, 128) r(i);
        create table b as select id, if(id like '%127', -amount, floor(amount)) as amount, 'paid' as status, email,
          zip::int as zip from a union all select 'new', 1, 'paid', 'x', 1;
        """,
    )
    text = """
        datasets:
          a: {connection: db, table: a, mask: [email]}
          b: {connection: db, table: b}
        checks:
          copy: {kind: compare, source: a, target: b, key: [id], owner: Finance, columns: {status: {map: {P: paid}}}}
    """
    result = tieout.run(suite(text, db=database))
    tab = page(result.to_html(), width=390)
    owner = tab.locator(".owners")
    assert (owner.inner_text(), owner.bounding_box()["y"] < 600) == ("Who to ask: Finance", True)
    ledger = {label: count for label, count, _ in rows(tab, ".ledger")}
    assert sum(int(count) for label, count in ledger.items() if label.startswith("of which")) == 29
    assert ledger["of which extra"] == "1"
    said = tab.inner_text("main")
    for phrase in ("count in several columns", "A code map applies to status", "*** stands for", "18 more rows"):
        assert phrase in said
    assert "as: number" in str(result) and "as: number" not in said
    assert len({row[1] for row in rows(tab, ".pairs tbody")}) == 10
    assert rows(tab, '[id="check-copy/amount/scaled"]')[1] == ["k" * 60 + "127", "127.5", "-127.5"]


def test_links_are_made_of_names_and_the_index_is_in_order(page):
    names = [f"{'qQ'[n % 2]}{n}" for n in range(30)]
    profile = made.profile("p", columns={name: made.column("x") for name in reversed(names)}, against=None)
    checks = [made.rules("a b/c", rules=[made.row_rule("x > 0", status=Status.PASS), made.row_rule()]), profile]
    today, tomorrow = (page(html_report(made.run_of(*each))) for each in (checks, [made.signed_off(), *checks[::-1]]))
    links = today.locator("a").evaluate_all("links => links.map(link => link.hash)")
    find = "links => links.map(link => document.getElementById(link.slice(1)).textContent)"
    assert today.evaluate(find, links) == tomorrow.evaluate(find, links)
    tomorrow.goto(tomorrow.url + today.get_attribute(".rule.pass a", "href"))
    assert tomorrow.is_visible("li.rule.pass:target")
    tomorrow.click(".causes a")
    assert tomorrow.url.endswith("#check-amount/amount/became_null")
    assert today.locator(".index a").all_text_contents() == names
    assert today.inner_text("nav a >> nth=0").count("Owner: a b/c") == 1


def test_wide_tables_give_a_cue_on_a_phone_and_keep_their_words_on_paper(page):
    source = {"id": "1"} | {f"shipping_address_{n}": "Herengracht" for n in range(19)}
    target = dict.fromkeys(source, "Keizersgracht") | {"id": "1"}
    changed = DifferingRow(kind="changed", source=source, target=target, changed=[*source][1:])
    missing = DifferingRow(kind="missing", source={"id": "2"}, target=None)
    rule = made.row_rule(samples=[FailingRow(bucket="null", row=source)])
    run = made.run_of(made.rules(rules=[rule]), made.compare(samples=[changed, missing]))
    tab = page(html_report(run), width=390)
    tab.screenshot()  # the cue comes with the first frame that is drawn
    assert {*map(tuple, tab.locator(".scroll").evaluate_all(CUES))} == {(True, True), (False, False)}
    verdict = tab.locator("td.why").bounding_box()
    assert verdict["x"] + verdict["width"] <= 390
    tab.set_viewport_size({"width": PAPER, "height": 800})
    tab.emulate_media(media="print")
    assert tab.locator(".pairs mark").count() == 2 * 19
    assert tab.locator(".pairs :is(th, td)").evaluate_all(BROKEN_WORDS) == []
    assert not any(overflows for overflows, _ in tab.locator(".scroll").evaluate_all(CUES))


def test_figures_are_rounded_only_while_they_stay_apart_and_notes_are_given_once(page):
    def metric(name, value, expected=None):
        said = {"name": name, "message": f"is {value}", "status": Status.FAIL}
        return MetricResult(**said, metric="sum", value=value, expected=expected)

    rules = [
        metric("sum < 5", "6111111060.4500002114"),
        metric("sum same", "6111111060.4500002114", "6111111060.45"),
        metric("avg <= 1", "1.000000012345"),
        replace(made.row_rule(), message="it fails by NULLs alone, which `optional: true` would leave out"),
        made.row_rule("by", segments=[Segment(values={}, message="falls short")] * 5, segments_left_out=15),
    ]
    note = "the last row looks like a total; `skip_footer: 1` would leave it out"
    tab = page(html_report(made.run_of(made.rules("a", rules=rules, notes=[note]), made.compare("b", notes=[note]))))
    assert tab.locator(".measure b").all_inner_texts()[:3] == [
        "6,111,111,060.45",
        "6,111,111,060.4500002",
        "1.00000001",
    ]
    messages = tab.locator(".rule .message").all_inner_texts()
    assert (messages[0], messages[3]) == ("is 6,111,111,060.45", "it fails by NULLs alone")
    assert "15 more segments not shown" in tab.inner_text("#check-a")
    notes = [text for text in tab.locator(".note").all_inner_texts() if "total" in text]
    assert notes == ["the last row looks like a total (every check)"]


def test_a_code_that_moved_is_on_one_line_for_both_sides(page):
    common = [f"C{n:02}" for n in range(80) for _ in range(200)]
    ours = pa.table({"dest": [*common, *["MSN"] * 9, *["MKE"] * 30, *["R07"] * 3]})
    theirs = pa.table({"dest": [*common, *["MSN"] * 2, *["MKE"] * 37, *["R99"] * 3]})
    result = tieout.profile(ours, against=theirs, top=1)
    assert all(f"`{code}`" in str(result) for code in ("MSN", "MKE", "R07", "R99"))
    assert "MSN 9 2 moved" in " ".join(str(result).split())
    tab = page(result.to_html())
    assert rows(tab, ".both > .codes")[1:6] == [
        ["MKE", "30", "37", "Moved"],
        ["MSN", "9", "2", "Moved"],
        ["R99", "0", "3", "Moved"],
        ["R07", "3", "0", "Moved"],
        ["C00", "200", "200", ""],
    ]
    assert "34 more values not shown" in tab.text_content(".both")
    assert not re.search("MSN|R99", tieout.profile(ours, against=theirs, samples=False).to_html())


def test_even_counts_are_drawn_even_and_a_profile_gives_no_advice_on_keys(page, tmp_path):
    lines = (f"{n % 31 + 1},{n % 100 + 1},{n if n else 'NA'}\n" for n in range(3100))
    (tmp_path / "t.csv").write_text("day,percent,n\n" + "".join(lines))
    result = tieout.profile(tmp_path / "t.csv")
    tab = page(result.to_html())
    for name, bars in (("day", 31), ("percent", 20)):
        heights = tab.locator(f'[id$="/{name}"] .bins i').evaluate_all("bars => bars.map(bar => bar.offsetHeight)")
        assert heights == heights[:1] * bars
    assert "null_values" in str(result) and "null_values" not in tab.inner_text("main")
    assert "90 more values not shown" in tab.text_content("main")


def test_the_timeline_says_what_happened(page, suite, tmp_path):
    yesterday = ["load,09T00:00,09T00:45,ok", "report,09T01:00,09T01:30,ok"]
    nights = {
        "hung": ["load,10T00:00,,running", "report,10T01:00,10T01:30,ok"],
        "idle": ["load,10T00:00,10T00:45,ok"],
        "flaky": [f"load,10T00:{n}0,10T00:{n}2,failed" for n in range(6)]
        + [f"load,10T01:{n}0,10T01:{n}2,failed" for n in range(4)],
        "rerun": ["load,10T00:00,10T00:10,failed", "load,10T00:50,10T01:15,ok", "report,10T01:00,10T01:30,ok"],
    }
    lines = [f"{night},{run}" for night, runs in nights.items() for run in yesterday + runs]
    lines += [f"typo,{run}" for run in ("load,09T00:00,09T00:45,ok", "load,10T00:00,10T00:45,ok")]
    log = re.sub(r"(\d\dT)", r"2026-06-\1", "\n".join(["night,job,started_at,ended_at,status", *lines]))
    (tmp_path / "runs.csv").write_text(log)
    text, names = "timezone: UTC\ndatasets:\n", [*nights, "typo"]
    for name in names:
        for job in ("load", "report"):
            text += f"  {name}_{job}: {{file: runs.csv, where: \"night = '{name}' and job = '{job}'\"}}\n"
    text += "checks:\n"
    for name in names:
        stages = f"[{{name: load, runs: {name}_load}}, {{name: report, runs: {name}_report}}]"
        text += f"  {name}: {{kind: freshness, at: '07:00', max_age: 12h, stages: {stages}}}\n"
    (tmp_path / "tieout.yml").write_text(text)
    tab = page(tieout.run(tmp_path / "tieout.yml", now="2026-06-10T07:00").to_html())
    drawn = {name: tab.inner_text(f"#check-{name} .timeline") for name in names}
    said = {name: tab.inner_text(f"#check-{name} > header") for name in names}
    assert "Race: started while load was running" in drawn["hung"]
    assert "Last ran 9 Jun 01:00 to 01:30, and not since" in drawn["idle"]
    assert "to spare" not in "".join(drawn.values())
    assert "Failed, 10 times in a row: 00:00 to 01:32" in drawn["flaky"]
    assert tab.locator("#check-flaky .lane .failed").count() == 10
    assert "load failed at 01:32 (10 failures in a row)." in said["flaky"]
    assert "load failed at 00:10, and its rerun ended only at 01:15. report started at 01:00" in said["rerun"]
    assert "report has no runs at all" in said["typo"]
    assert tab.inner_text("#check-idle .scope").count("runs.csv") == 1


def test_the_history_page_names_owners_and_shows_verdicts_on_a_phone(page, cli, tmp_path):
    (tmp_path / "t.csv").write_text("id\n1\n")
    check = "{kind: rules, dataset: t, owner: Finance, rules: [{column: id, gt: 5}]}"
    (tmp_path / "tieout.yml").write_text(f"datasets: {{t: {{file: t.csv}}}}\nchecks: {{ids: {check}}}")
    tieout.run(tmp_path / "tieout.yml")
    tab = page(cli("history", "--html", "-").stdout, width=390)
    assert tab.inner_text(".owners") == "Who to ask: Finance"
    assert "Owner: Finance" in tab.inner_text("#check-ids")
    assert tab.locator(".runs .scroll").evaluate("box => box.scrollWidth - box.clientWidth") == 0
