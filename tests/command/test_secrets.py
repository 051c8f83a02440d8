"""A password stays out of every output, however it was mistyped."""

import json

import pytest

import tieout

MISTYPED = [
    "postgres:/me:hunter2@127.0.0.1:1/db",
    "postgres//me:hunter2@127.0.0.1:1/db",
    "postgres//u:hunter2@127.0.0.1:1/db",
    "postgres//u:/hunter2@127.0.0.1:1/db",
    "postgres/:hunter2@127.0.0.1:1/db",
    "u:hunter2@127.0.0.1:1/db",
    "postgres:me:hunter2@127.0.0.1:1/db",
    "postgres;//me:hunter2@127.0.0.1:1/db",
    "postgres:\\\\me:hunter2@127.0.0.1:1/db",
    "postgres:///me:hunter2@127.0.0.1:1/db",
    "postgresq://me:hunter2@127.0.0.1:1/db",
    " postgresql://me:hunter2@127.0.0.1:1/db",
    "postgresql://me:hunter2/db",
    "postgresql://me:hunter2.127.0.0.1:1/db",
    "postgresql://me:a/hunter2#b@127.0.0.1:1/db",
    "me:hunter2@127.0.0.1:1/db",
    "me/hunter2@127.0.0.1:1/db",
    "jdbc:oracle:thin:me/hunter2@127.0.0.1:1:db",
    "jdbc:mysql://127.0.0.1:1/db?user=me&password=hunter2",
    "host=127.0.0.1 port=1 user=me password=hunter2",
    "Server=127.0.0.1,1;Uid=me;Pwd=hunter2;",
]


def everything(result):
    return json.dumps(result.to_dict()) + str(result)


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_as_an_argument(url):
    for result in (tieout.profile(f"{url}#t"), tieout.profile(url), tieout.diff(url, url), tieout.run(url)):
        assert result.status == "error"
        assert "hunter2" not in everything(result)


@pytest.mark.parametrize("url", MISTYPED)
@pytest.mark.parametrize("dataset", ["connection: db, table: t", "connection: URL, table: t", "file: URL"])
def test_a_mistyped_url_in_a_suite(suite, url, dataset):
    text = f"datasets: {{d: {{{dataset}}}}}\nchecks: {{c: {{kind: profile, dataset: d}}}}"
    result = tieout.run(suite(text.replace("URL", json.dumps(url)), **({} if "URL" in text else {"db": url})))
    assert result.status == "error"
    assert "hunter2" not in everything(result)


@pytest.mark.parametrize(
    "connection",
    [
        "{url: 'postgresql://me@127.0.0.1:1/db', password: ab,hunter2}",
        "{url: 'postgresql://me@127.0.0.1:1/db', password: ab, hunter2 }",
        "{url: 'postgresql://me@127.0.0.1:1/db', password: ab,hunter2,hunter2}",
        "{url: 'postgresql://me@127.0.0.1:1/db', password: ab,hunter2: cd}",
        "{url: postgresql://me:hunter2,hunter2@127.0.0.1:1/db}",
        "postgresql://me:hunter2,hunter2@127.0.0.1:1/db",
        "{type: airflow, url: 'http://127.0.0.1:1', token: ab,hunter2}",
    ],
)
def test_a_password_that_yaml_cuts_at_a_comma(suite, connection):
    text = "datasets: {d: {file: d.csv}}\nchecks: {c: {kind: profile, dataset: d}}"
    result = tieout.run(suite(f"connections: {{db: {connection}}}\n{text}"))
    assert "put quotes around a value that holds a comma" in everything(result)
    assert "hunter2" not in everything(result)


def test_a_password_that_the_shell_cuts_at_a_space(cli):
    done = cli("profile", "postgresql://me:ab", "hunter2@127.0.0.1:1/db#t", "--json", "-")
    assert (done.returncode, "hunter2" in done.stdout + done.stderr) == (2, False)


def test_variables_that_make_up_a_password_stay_out_of_the_scope(suite, monkeypatch):
    monkeypatch.setenv("LAND", "Narnia")
    text = """
        datasets: {d: {connection: db, table: t, where: "land = ${LAND} and pin = ${api_token}"}}
        checks: {c: {kind: profile, dataset: d}}
    """
    given = {"a": "hunt", "b": "er2!", "api_token": "opensesame", "url": "postgresql://me:letmein@127.0.0.1:1/db"}
    result = tieout.run(suite(text, db="postgresql://me:${a}${b}@127.0.0.1:1/db", other="${url}"), vars=given)
    assert result.to_dict()["scope"]["variables"] == {
        **dict.fromkeys(("a", "b", "api_token"), "***"),
        "url": "postgresql://me:***@127.0.0.1:1/db",
        "LAND": "${LAND}",
    }


def test_a_file_with_an_at_sign_in_its_name_is_read(tmp_path):
    (tmp_path / "10:30@plant.csv").write_text("id\n1\n")
    assert tieout.profile(str(tmp_path / "*:30@plant.csv")).status == "pass"


def test_a_masked_value_that_sql_raises_as_an_error_stays_hidden(suite, tmp_path):
    (tmp_path / "t.csv").write_text("name\nZoe\n")
    rules = "checks: {c: {kind: rules, dataset: t, rules: [{sql: error(name) is null}]}}"
    result = tieout.run(suite("datasets: {t: {file: t.csv, mask: name}}\n" + rules))
    assert (result.status, "Zoe" in everything(result)) == ("error", False)
