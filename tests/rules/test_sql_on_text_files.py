import pytest

FILE = "id;price;cost;iso;dutch;land\n1;9;10;2024-01-31;31-01-2024;NL\n2;20;5;2024-02-03;03-02-2024;BE\n"


@pytest.fixture
def rule(tmp_path, checks):
    (tmp_path / "t.csv").write_text(FILE)
    head = "datasets: {t: {file: t.csv}}\nchecks: {c: {kind: rules, dataset: t, rules: "
    return lambda sql: checks(f'{head}[{{sql: "{sql}"}}]}}}}', now="2024-02-03")["c"]["rules"][0]


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("price >= cost", 'CAST("price" AS DECIMAL'),
        ("price not between '1' and '5'", 'CAST("price" AS DECIMAL'),
        ("t.price >= t.cost", 'CAST("price" AS DECIMAL'),
        ("trim(price) >= (cost)", "CAST(TRIM(price) AS DECIMAL"),
        ("greatest(price, cost) = '10'", 'CAST("price" AS DECIMAL'),
        ("coalesce(dutch, '') < ${today}", "strptime(COALESCE(dutch, ''), '%d-%m-%Y')"),
        ("price > 10", "CAST(column AS DECIMAL"),
        ("dutch < ${today}", "strptime(\"dutch\", '%d-%m-%Y')"),
        ("dutch = '${today}'", "strptime"),
        ("dutch in ('2024-01-31')", "strptime"),
    ],
)
def test_a_comparison_that_text_would_get_wrong_is_refused(rule, sql, advice):
    result = rule(sql)
    assert result["status"] == "error"
    assert advice in result["message"]


@pytest.mark.parametrize(
    "sql",
    [
        "price::int >= cost::int",
        "iso < ${today}",
        "land > 'DE'",
        "left(iso, 7) > '2024-01'",
        "strftime(strptime(dutch, '%d-%m-%Y'), '%Y-%m-%d') < ${today}",
        "price = '9'",
        "strptime(dutch, '%d-%m-%Y') = ${today}",
        "dutch = '31-01-2024'",
    ],
)
def test_any_other_runs(rule, sql):
    assert rule(sql)["match"] == 1


def test_a_row_that_was_taken_for_the_header_stays_masked(tmp_path, checks):
    (tmp_path / "t.csv").write_text("Kim,hush-1\nLou,hush-2\n")
    text = "datasets: {t: {file: t.csv, mask: pin}}\nchecks: {c: {kind: profile, dataset: t}}"
    assert checks(text)["c"]["message"] == "tieout.yml:1: no column `pin`"
