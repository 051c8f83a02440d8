import json
import sqlite3
from contextlib import closing

import pytest

import tieout


@pytest.mark.parametrize(
    ("when", "told"),
    [
        ({}, ["fail", "error"]),
        ({"when": "warn"}, ["warn", "fail", "error"]),
        ({"when": "always"}, ["pass", "warn", "fail", "error"]),
    ],
)
def test_each_level_tells_of_itself_and_worse(night, hook, when, told):
    for rows in ("pass", "warn", "fail", "error"):
        night(rows, {"webhook": hook.url, **when})
    assert [sent["status"] for sent in hook.bodies] == told


def test_a_warning_that_fails_the_run_is_told_as_a_failure(night, hook):
    alerts = [{"webhook": hook.url, "tags": tags} for tags in ([], ["finance"], ["platform"])]
    night("warn", *alerts, fail_on="warn")
    assert [sent["message"].partition(" a warning")[0] for sent in hook.bodies] == ["Failed on"] * 2


def test_a_dry_run_tells_nobody(night, hook):
    night("fail", {"webhook": hook.url, "when": "always"}, dry_run=True)
    assert hook.bodies == []


def test_tags_give_each_team_its_own_checks_and_verdict(night, hook):
    alerts = [{"webhook": f"{hook.url}/{tag}", "tags": [tag]} for tag in ("finance", "platform")]
    night("repeated id", *alerts)
    [sent] = hook.bodies
    assert hook.requests[0].path == "/platform"
    assert [check["name"] for check in sent["checks"]] == ["ids"]
    assert sent["message"].startswith("Failed: ids: ")


def test_a_suite_that_cannot_be_loaded_still_alerts(night, hook):
    text = "datasets: {d: {file: '${UNSET_FOLDER}/a.csv'}}\nchecks: {c: {kind: profile, dataset: d, tags: [finance]}}"
    night("pass", {"webhook": hook.url, "tags": ["finance"]}, text=text)
    [sent] = hook.bodies
    assert sent["status"] == "error" and "UNSET_FOLDER" in sent["message"]


def test_change_tells_once_of_each_turn_and_of_recovery(night, hook):
    for rows in ("pass", "fail", "fail", "repeated id", "pass", "pass"):
        assert night(rows, {"webhook": hook.url, "when": "change"}) == ""
    assert [[tuple(change.values()) for change in sent["changes"]] for sent in hook.bodies] == [
        [("amounts", "pass", "fail")],
        [("amounts", "fail", "pass"), ("ids", "pass", "fail")],
        [("ids", "fail", "pass")],
    ]


def test_recovery_is_called_that(night, hook):
    for rows in ("fail", "pass"):
        night(rows, {"notify": f"json://{hook.address}", "when": "change"})
    assert hook.bodies[1]["title"] == "[RECOVERED] tieout.yml"
    assert "amounts has recovered (was fail)" in hook.bodies[1]["message"]


def test_an_undelivered_change_is_told_again_to_that_channel_alone(night, hook):
    alerts = [{"webhook": f"{hook.url}/{path}", "when": "change"} for path in ("down", "up")]
    hook.replies = [(404, {})]
    for _ in range(3):
        night("fail", *alerts)
    assert [request.path for request in hook.requests] == ["/down", "/up", "/down"]


def test_a_check_that_was_not_run_has_not_recovered(night, hook):
    for only in ([], ["ids"], []):
        night("fail", {"webhook": hook.url, "when": "change"}, only=only)
    assert len(hook.bodies) == 1


def test_a_new_token_is_the_same_channel_and_none_is_stored(night, hook, monkeypatch, tmp_path):
    for token in ("T0KEN-old", "T0KEN-new"):
        monkeypatch.setenv("ROOM", token)
        night("fail", {"webhook": hook.url + "/${ROOM}", "when": "change"})
    assert [request.path for request in hook.requests] == ["/T0KEN-old"]
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".tieout").iterdir())
    assert b"amounts" in stored and b"T0KEN" not in stored


def test_with_no_history_change_tells_of_every_trouble(night, hook, monkeypatch):
    monkeypatch.setenv("TIEOUT_HISTORY", "off")
    for rows in ("fail", "fail", "pass"):
        assert "has no history" in night(rows, {"webhook": hook.url, "when": "change"})
    assert [sent["status"] for sent in hook.bodies] == ["fail", "fail"]


def test_change_never_misses_a_suite_that_breaks_again(night, hook):
    text = "datasets: {d: {file: '${NAME}.csv'}}\nchecks: {c: {kind: profile, dataset: d}}"
    for variables in ({}, {"NAME": "orders"}, {}):
        night("pass", {"webhook": hook.url, "when": "change"}, text=text, vars=variables)
    assert [sent["status"] for sent in hook.bodies].count("error") == 2


def test_channels_that_differ_in_a_header_or_a_parameter_are_each_told(night, hook):
    alerts = [{"webhook": hook.url, "headers": {"X-Team": team}} for team in "ab"]
    alerts += [{"webhook": f"{hook.url}?to={team}@example.com"} for team in "ab"]
    night("fail", *({**alert, "when": "change"} for alert in alerts))
    assert len(hook.bodies) == 4


def test_a_repaired_suite_is_told_once_and_not_for_another_country(night, hook):
    text = "datasets: {d: {file: '${NAME}.csv'}}\nchecks: {c: {kind: profile, dataset: d, owner: '${country}'}}"
    counts = []
    for country, name in (("NL", None), ("DE", "orders"), ("NL", "orders"), ("NL", "orders")):
        variables = {"country": country} | ({"NAME": name} if name else {})
        night("pass", {"webhook": hook.url, "when": "change"}, text=text, vars=variables)
        counts.append(len(hook.bodies))
    assert counts == [1, 1, 2, 2]
    assert hook.bodies[1]["changes"] == [{"check": "(suite)", "was": "error", "now": "pass"}]


def test_channels_that_differ_only_in_their_logins_are_each_told(night, hook):
    alerts = [{"webhook": hook.url, "headers": {"Authorization": f"key-{team}"}, "when": "change"} for team in "ab"]
    for _ in range(2):
        night("fail", *alerts)
    assert len(hook.bodies) == 2


def test_a_date_in_a_header_does_not_lose_the_recovery(night, hook):
    for rows, day in (("fail", "2026-03-01"), ("pass", "2026-03-02")):
        night(rows, {"webhook": hook.url, "headers": {"X-Day": "${today}"}, "when": "change"}, now=day)
    assert [sent["status"] for sent in hook.bodies] == ["fail", "pass"]


def test_two_schemas_that_can_be_listed_again_have_recovered(hook, cli, tmp_path):
    (tmp_path / "tieout.yml").write_text(
        "connections: {old: 'sqlite:///old.db', new: 'sqlite:///new.db'}\n"
        "checks: {shop: {kind: compare, source: 'old#*', target: 'new#*', owner: Stock}}\n"
        f"alerts: [{{webhook: '{hook.url}', when: change}}]"
    )
    for name in ("old.db", "new.db"):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript("create table t (id int primary key); insert into t values (1)")
        tieout.run(tmp_path / "tieout.yml")
    assert [[change["now"] for change in sent["changes"]] for sent in hook.bodies] == [["error"], ["pass"]]
    [series] = json.loads(cli("history", "--json", "-").stdout)["series"]
    assert [(check["name"], check["owner"]) for check in series["checks"]] == [("shop.t", "Stock")]
