import json

import jsonschema
import pytest
import yaml

import tieout
from tieout.suite.schema import suite_schema

HEAD = "datasets: {t: {file: t.csv}}\nchecks:\n  c:\n    kind: rules\n    dataset: t\n    rules:\n"


@pytest.fixture
def errors(suite):
    return lambda text: tieout.run(suite(text)).run.errors


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("{column: v, betwen: [1, 2]}", "unknown key `betwen`; did you mean `between`?"),
        ("{column: v, gt: 0, mostly: 0.9}", "unknown key `mostly`; tieout calls it `rate`"),
        ("{column: v, gt: 0, severity: warn}", "tieout calls it `on_fail`"),
        ("{column: v, accepted_values: [a]}", "tieout calls it `in`"),
        ("{column: v, gt: 0, gt: 1}", "`gt` is given twice"),
        ("{column: v, gt: 0, rate: 0.995}", "did you mean `99.5%`?"),
        ("{column: v, gt: 0, rate: 1}", "did you mean `100%`?"),
        ("{column: v, gt: 0, rate: 101}", "not between 0% and 100%"),
        ("{column: '${UNSET_IN_TEST:-}', gt: 0}", "`column` is empty, as ${UNSET_IN_TEST:-} is"),
        ("{column: v, gt: 0, where: null}", "`where` has no value"),
        ("{column: v, gte: ''}", "`gte` is empty"),
        ("{column: v, contains: ''}", "`contains` is empty"),
        ("{column: v, lt: 1,000}", "put quotes around a value that holds a comma"),
        ("{sql: ! deleted}", "YAML would drop the `!`"),
        ("{has_columns: {v: foo}}", "`foo` is not a type"),
        ("{metric: sum, column: v, type: text, eq: 1}", "`type: text` does not go with `metric: sum`"),
        ("{column: v, gt: '${today-1m}'}", "minutes, not months"),
        ("{column: v, references: 'mysql://me:hunter2@db/shop'}", "no dataset `mysql://me:***@db/shop`"),
        ("{column: v, gt: }", "`gt` has no value"),
        ("{column: v, gt: [1]}", "`gt` must be a single value"),
        ("{column: v, in: a}", "`in` must be a list"),
        ("{column: v, between: [1]}", "`between` needs two items"),
        ("{column: v, type: intger}", "did you mean `integer`?"),
        ("{column: v}", "this rule tests nothing"),
        ("{column: v, not_null: false}", "this rule tests nothing"),
        ("{column: v, not_null: true, optional: true}", "could never fail"),
        ("{gt: 0}", "`column` is missing"),
        ("{metric: row_count}", "this metric is not judged"),
        ("{metric: summ, column: v, gt: 0}", "did you mean `sum`?"),
        ("{metric: sum, column: v, gt: 0, rate: 99}", "`rate` does not go with a metric"),
        ("{column: v, gt: 0, rate: 99, max_failures: 1}", "either `rate` or `max_failures`"),
        ("{column: v, references: {dataset: tt}}", "no dataset `tt`; did you mean `t`?"),
        ("{column: v, gt: '${LIMIT_OF_TEST}'}", "`${LIMIT_OF_TEST}` is not set"),
        ("{column: v, gt: ${today}}", 'put quotes around "${NAME}"'),
    ],
)
def test_a_mistake_has_its_line_and_its_fix(errors, rule, says):
    (error,) = errors(f"{HEAD}      - {rule}\n")
    assert error.startswith("tieout.yml:7: ")
    assert says in error


def test_all_mistakes_come_at_once_in_order(errors):
    found = errors("""
        timezone: Europe/Amsterdan
        datasets:
          t: {file: t.csv, sep: ";"}
          u: {connection: nowhere, table: u}
        checks:
          a: {kind: rule, dataset: t}
          b:
            kind: rules
            datset: t
            rules:
              - {column: v, gtt: 0}
              - column: v
                gt: 0
                rate: 0.5
        alert: []
    """)
    assert [error.split(":")[1] for error in found] == ["1", "3", "4", "6", "9", "11", "14", "15"]
    assert "did you mean `Europe/Amsterdam`?" in found[0]
    assert "did you mean `alerts`?" in found[-1]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "has no `checks`"),
        ("checks: {}", "has no `checks`"),
        ("- a", "a suite is a mapping"),
        ("checks:\n\tc: 1", "indent with spaces"),
        ("a: " + "[" * 5000 + "]" * 5000, "32 levels"),
        ("a: &a [*a]", "with aliases, more than"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)), "500,000 values"),
        ("# " + "x" * 4 * 2**20, "larger than 4 MB"),
        ("vars: {a: '${b}', b: '${a}'}\ndatasets: {t: {file: '${a}'}}", "is defined by itself"),
    ],
    ids=lambda text: text[:20],
)
def test_a_suite_that_cannot_be_used_is_refused(errors, text, says):
    assert says in "\n".join(errors(text))


def test_included_files_keep_their_own_paths_and_lines(tmp_path, suite):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/t.csv").write_text("v\n1\n")
    (tmp_path / "more/data.yml").write_text("datasets:\n  t: {file: t.csv}\n")
    checks = "include: [more/data.yml]\nchecks: {c: {kind: rules, dataset: t, rules: [{column: v, gt: 0}]}}\n"
    assert tieout.run(suite(checks)).status == "pass"
    twice = tieout.run(suite(checks + "datasets: {t: {file: t.csv}}"))
    assert twice.run.errors == ["more/data.yml:2: `t` is already defined at tieout.yml:3"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("v\nZoë\n", encoding="utf-8")
    text = f"{HEAD}      - {{column: v, eq: Zoë}}\n".replace("\n", "\r\n")
    (tmp_path / "s.yml").write_bytes(text.encode(encoding))
    assert tieout.run(tmp_path / "s.yml").status == "pass"


def test_scalars_stay_as_typed(tmp_path, checks):
    (tmp_path / "t.csv").write_text("v\nNO\non\n007\n1.10\n07:00\n1.1\n7\nfalse\n")
    (rule,) = checks(f"{HEAD}      - {{column: v, in: [NO, on, 007, 1.10, '07:00']}}\n")["c"]["rules"]
    assert [sample["row"]["v"] for sample in rule["samples"]] == ["1.1", "7", "false"]


def test_the_schema_takes_a_sound_suite_and_refuses_a_wrong_key(cli):
    schema = json.loads(cli("schema").stdout)
    assert schema == suite_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(yaml.safe_load(f"{HEAD}      - {{column: v, gt: 0, rate: 99.5, by: land, length: 2}}"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(f"{HEAD}      - {{column: v, gtt: 0}}"), schema)
