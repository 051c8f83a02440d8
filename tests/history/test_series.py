import shutil
from datetime import datetime
from urllib.parse import quote

import pytest

import tieout
from tieout.history.series import series_of
from tieout.suite.load import load_suite

WEEK = "{metric: row_count, baseline: 7d, tolerance: 20%, where: \"'${x}' <> ''\"}"


def test_two_countries_keep_their_baselines_apart(one_rule, night, store, history):
    path = one_rule(WEEK)
    for day in (1, 2, 3):
        night(path, 10, f"2026-03-0{day}", vars={"x": "NL"}, history=store)
        night(path, 50, f"2026-03-0{day}", vars={"x": "DE"}, history=store)
    assert night(path, 10, "2026-03-04", vars={"x": "NL"}, history=store)["expected"] == "10"
    assert night(path, 10, "2026-03-04", vars={"x": "DE"}, history=store)["expected"] == "50"
    assert [series["variables"] for series in history("--history", store)["series"]] == [{"x": "DE"}, {"x": "NL"}]
    assert [series["total_runs"] for series in history("--history", store, "--var", "x=NL")["series"]] == [4]


def test_a_date_variable_does_not_split_a_series(one_rule, night):
    path = one_rule(WEEK)
    statuses = [night(path, 10, f"2026-03-0{d}", vars={"x": f"2026030{d}"})["status"] for d in (1, 2, 3, 4)]
    assert statuses == ["warn", "warn", "warn", "pass"]


@pytest.fixture
def key(suite, tmp_path):
    def key(top="", now=datetime(2026, 3, 2), **given):
        used = " ".join(f"${{{name}}}" for name in given if not top)
        path = suite(f"checks: {{c: {{kind: profile, dataset: d, description: 'for {used}${{x:-}}'}}}}\n{top}")
        return series_of(load_suite(path, given=given, now=now, frames={"d": None}), tmp_path / "h.db").key

    return key


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2026-03-01", "2027-12-31"),
        ("20260301", "20260302"),
        ("20260301070000", "20260302071500"),
        ("2026/3/1", "2026/3/2"),
        ("01.03.2026", "02.03.2026"),
        ("03/31/2026", "04/01/2026"),
        ("01-MAR-2026", "02-APR-2026"),
        ("2026-03", "2026-04"),
        ("2026-03-01 07:00", "2026-03-02T08:15:00.123+01:00"),
        ("scheduled__2026-03-01T00:00:00+00:00", "scheduled__2026-03-02T06:00:00+00:00"),
        ("orders_2026-03-01.csv", "orders_2026-03-02.csv"),
    ],
)
def test_dates_in_any_usual_spelling_are_one_series(key, first, second):
    assert key(x=first) == key(x=second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("NL", "nl"),
        ("2025", "2026"),
        ("20269999", "20269998"),
        ("120260301", "120260302"),
        ("20120105", "20120106"),
        ("shop_20120105.csv", "shop_20120106.csv"),
        ("nl_20260301.csv", "de_20260301.csv"),
        ("20260301_11.csv", "20260301_12.csv"),
    ],
)
def test_other_values_are_series_of_their_own(key, first, second):
    assert key(x=first) != key(x=second)


def test_the_name_tells_whether_eight_digits_are_a_date(key):
    for name in ("dt", "bizdate", "date_key", "batch_id"):
        assert key(**{name: "20120105"}) == key(**{name: "20120106"})
    for name in ("id", "project_id", "ORDER_NO", "shopId"):
        assert key(**{name: "20260105"}) != key(**{name: "20260106"})


def test_a_token_is_a_secret_that_rotates_only_if_it_is_from_the_environment(one_rule, night, tmp_path, monkeypatch):
    path = one_rule(WEEK.replace("${x}", "${token}"))
    for day in (1, 2, 3):
        monkeypatch.setenv("token", f"t0ken-{day}")
        night(path, 10, f"2026-03-0{day}")
        night(path, 50, f"2026-03-0{day}", vars={"token": "Bitcoin"})
        night(path, 70, f"2026-03-0{day}", vars={"token": "Ether"})
    assert night(path, 1, "2026-03-04")["expected"] == "10"
    assert night(path, 1, "2026-03-04", vars={"token": "Bitcoin"})["expected"] == "50"
    assert b"Bitcoin" not in (tmp_path / ".tieout/history.db").read_bytes()


def test_parts_of_a_date_and_the_clock_in_any_format_are_one_series(key):
    assert key(year="2026", load_month="03", day="01") == key(year="2027", load_month="04", day="02")
    top = "vars: {x: 'part ${today:%j}'}"
    assert key(top, datetime(2026, 3, 1)) == key(top, datetime(2026, 3, 2))


def test_a_variable_that_is_unused_or_only_for_alerts_splits_nothing(key):
    top = "alerts: [{webhook: 'http://127.0.0.1/${team}'}]"
    assert key(top, team="a", unused="1") == key(top, team="b", unused="2")


@pytest.mark.parametrize(
    "connection",
    ["'postgresql://shop:${P}@127.0.0.1/shop'", "{url: 'mysql://shop@127.0.0.1/shop', password: '${P}'}", "'${URL}'"],
)
def test_a_rotated_password_splits_nothing(key, monkeypatch, connection):
    keys = set()
    for password in ("shop", "n3w/p@ss word"):
        monkeypatch.setenv("P", password)
        monkeypatch.setenv("URL", f"postgresql://shop:{quote(password, safe='')}@127.0.0.1/shop")
        keys.add(key(f"connections: {{db: {connection}}}"))
    assert len(keys) == 1


def test_another_database_from_the_environment_is_another_series(key, monkeypatch):
    keys = set()
    for name in ("test", "live"):
        monkeypatch.setenv("URL", f"postgresql://shop:pw@127.0.0.1/{name}")
        keys.add(key("connections: {db: '${URL}'}"))
    assert len(keys) == 2


def test_a_country_from_the_environment_splits_a_series_and_is_not_stored(
    one_rule, night, history, monkeypatch, tmp_path
):
    path = one_rule(WEEK)
    for country in ("Netherlands", "Germany", "Germany"):
        monkeypatch.setenv("x", country)
        night(path, 1, "2026-03-01")
    assert [series["total_runs"] for series in history()["series"]] == [2, 1]
    assert [series["total_runs"] for series in history("--var", "x=Netherlands")["series"]] == [1]
    assert b"Germany" not in (tmp_path / ".tieout/history.db").read_bytes()


@pytest.fixture
def checkout(one_rule, orders, tmp_path):
    def checkout(name, top=""):
        (tmp_path / name).mkdir()
        orders(1, tmp_path / name)
        return one_rule(top=top).rename(tmp_path / name / "tieout.yml")

    return checkout


def runs(document):
    return [series["total_runs"] for series in document["series"]]


def test_two_suites_of_one_file_name_stay_apart_in_one_store(checkout, store, history):
    sales, stock = checkout("sales"), checkout("stock")
    for path in (sales, sales, stock):
        tieout.run(path, history=store)
    assert [runs(history("--history", store, path=path)) for path in (sales, stock)] == [[2], [1]]


def test_a_checkout_that_moves_with_its_store_keeps_its_history(checkout, history, tmp_path, monkeypatch):
    tieout.run(checkout("old"))
    shutil.move(tmp_path / "old", tmp_path / "new")
    (tmp_path / "link").symlink_to(tmp_path / "new")
    tieout.run(tmp_path / "link/tieout.yml")
    monkeypatch.chdir(tmp_path / "new")
    tieout.run()
    assert runs(history(path="tieout.yml")) == [3]


def test_a_name_pins_a_suite_wherever_it_is_checked_out(checkout, store, history):
    paths = [checkout(folder, "name: sales") for folder in ("build1", "build2")]
    for path in paths:
        tieout.run(path, history=store)
    assert runs(history("--history", store, path=paths[0])) == [2]
