"""Each setting takes effect or is refused, and a pass says what a tolerance let through."""

import pyarrow as pa
import pytest
from engines import PUSHDOWN, RICHLY_TYPED

import tieout
from tieout.authoring.arguments import SuiteBuilder
from tieout.runner import Options, run_suite

TABLES = """
create table a (id integer, n decimal(9,2), word varchar(9), ok boolean);
insert into a values (1, 1, 'x', true), (2, 2, 'y', false);
create table b as select * from a
"""


@pytest.mark.parametrize("engine", PUSHDOWN)
@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("key: id\ntolerance: 2s", "`tolerance: 2s` would have no effect: no column holds times"),
        ("key: id\ntolerance: 1\nignore: n", "`tolerance: 1` would have no effect: no column holds numbers"),
        ("key: id\ntolerance: 1\ncolumns: {n: {tolerance: 2}}", "`tolerance: 1` would have no effect"),
        ("key: id\ncolumns: {word: {tolerance: 1}}", "no value of `word` in the source is a number"),
        ("key: id\ncolumns: {ok: {tolerance: 1}}", "`ok` holds neither numbers nor times"),
        ("normalize: trim\nignore: word", "`normalize` would have no effect"),
        ("normalize: trim\ncolumns: {word: {normalize: []}}", "`normalize` would have no effect"),
        ("columns: {n: {normalize: case}}", "`n` is text on neither side"),
        ("columns: {n: {as: number}}", "`as: number` would have no effect"),
        ("columns: {word: {target: n, as: date}}", "cannot be read `as: date`"),
        ("ignore: word\ncolumns: {word: {map: {x: x}}}", "`word` is ignored"),
        ("use_primary_key: true", "neither side has a primary key"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(keys, says, engine, compare):
    check = compare(TABLES, keys, engine=engine)
    assert (check["status"], check["message"][:11]) == ("error", "tieout.yml:")
    assert says in check["message"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("key: id, use_primary_key: true", "give `key` or `use_primary_key`, not both"),
        ("key: id, tolerance: [1, 2%]", "`1` and `2%` are both for amounts"),
        ("key: id, tolerance: [1s, 1, 2s]", "`1s` and `2s` are both for times"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(keys, says, suite):
    text = f"datasets: {{a: {{file: a.csv}}}}\nchecks: {{c: {{kind: compare, source: a, target: a, {keys}}}}}"
    assert says in tieout.run(suite(text)).message


def test_a_column_with_no_values_may_suit_a_tolerance(compare):
    assert (
        compare(f"{TABLES}; update a set word = null; update b set word = null", "key: id\ntolerance: 2s")["matched"]
        == 2
    )


@pytest.mark.parametrize(("key", "unused"), [(["id"], ["tolerance: 2s"]), ([], ["tolerance: 1", "tolerance: 2s"])])
def test_settings_for_many_tables_need_not_suit_each(key, unused):
    builder = SuiteBuilder("diff")
    for side in "ab":
        builder.dataset(side, pa.table({"id": [1], "n": [1]}), {})
    keys = {"source": "a", "target": "b", "key": key, "tolerance": ["1", "2s"], "normalize": "trim"}
    suite = builder.check("c", "compare", keys)
    suite.checks["c"] = suite.checks["c"].for_many_tables()
    (check,) = run_suite(suite, Options()).checks
    assert (check.status, check.unused_settings) == ("pass", [*unused, "normalize"])


def test_two_tolerances_hold_and_are_told(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,n,day\n1,10.00,2026-01-01\n2,5,2026-01-01\n3,5,2026-01-01\n")
    (tmp_path / "b.csv").write_text("id,n,day\n1,10.01,2026-01-01\n2,5,2026-01-03\n3,5,2026-01-01\n")
    done = cli("diff", "a.csv", "b.csv", "--key", "id", "--tolerance", "0.01", "--tolerance", "2d")
    assert (done.returncode, "2 rows differ within tolerance, and 1 is equal" in done.stdout) == (0, True)
    done = cli("diff", "a.csv", "b.csv", "--key", "id", "--tolerance", "0.01")
    assert "2 of 3 rows matched, 1 of them only within tolerance; 1 changed" in done.stdout
    assert cli("diff", "a.csv", "b.csv", "--jobs", "2").returncode == 2


@pytest.mark.parametrize("tolerance", ["5", "1e300", "500%"])
@pytest.mark.parametrize("source", ["double precision", "text"])
@pytest.mark.parametrize("engine", RICHLY_TYPED)
def test_nothing_is_near_nan_or_infinity(engine, source, tolerance, cells):
    ends = ["'NaN'", "'Infinity'", "'-Infinity'", "'1.7976931348623157e308'", "'5e-324'", "null"]
    pairs = [(a, b) for a in ends for b in ends if not {a, b} <= {ends[3], ends[4]} or a == b] + [("'2'", "'3'")]
    check = cells(source, "double precision", pairs, f"tolerance: {tolerance}", engine=engine)
    assert (check["matched"], check["within_tolerance"]) == (len(ends) + 1, 1)


def test_text_that_is_no_time_is_near_none(cells):
    texts = ["'2024-01-01 00:00:01 EST'", "'2023-12-31 24:00:00'", "'infinity'", "'2024-01-01 00:00:01'"]
    check = cells("text", "timestamp", [(text, "'2024-01-01'") for text in texts], "tolerance: 2s")
    assert (check["changed"], check["within_tolerance"]) == (3, 1)
    spans = [("'8'", "'8 seconds'"), ("'1 day 00:00:01'", "'24 hours'"), ("'-00:00:01'", "'1 second'")]
    check = cells("text", "interval", spans, "tolerance: 2s")
    assert (check["changed"], check["within_tolerance"]) == (1, 2)
