import base64
import json
import logging
import socket
import threading
from contextlib import suppress

import pytest
import servers

TOKEN = "T0KEN-of-the-hook"


def test_the_result_is_posted_without_values_or_sql(night, hook):
    assert night("fail", {"webhook": f"{hook.url}/in", "headers": {"X-Team": "data"}}) == ""
    [sent], [request] = hook.bodies, hook.requests
    assert (request.path, request.headers["Content-Type"], request.headers["X-Team"]) == (
        "/in",
        "application/json",
        "data",
    )
    assert (sent["format"], sent["status"], sent["run_id"]) == (1, "fail", night.result.run.run_id)
    rule = sent["checks"][0]["rules"][0]
    assert [rule[key] for key in ("match", "not_match", "type_mismatch", "null", "empty")] == [2, 1, 1, 1, 0]
    assert "cell-value" in json.dumps(night.result.to_dict())
    for hidden in ("cell-value", "77123", '"sql"', "SELECT"):
        assert hidden not in json.dumps(sent)


@pytest.mark.parametrize(
    "check",
    [
        "{kind: profile, dataset: a}",
        "{kind: compare, source: a, target: b, key: [id]}",
        "{kind: compare, source: b, target: a, key: [amount]}",
        "{kind: rules, dataset: a, rules: [{column: id, eq: a, by: [amount]}]}",
        "{kind: rules, dataset: a, rules: [{metric: max, column: amount, where: id = 'c', eq: x}]}",
        '{kind: rules, dataset: a, rules: [{sql: "cast(amount as integer) > 0"}]}',
    ],
)
def test_no_kind_of_check_gives_a_value_away(night, hook, tmp_path, check):
    (tmp_path / "copy.csv").write_text("id,amount\nc,cell-v\n")
    text = f"datasets: {{a: {{file: orders.csv}}, b: {{file: copy.csv}}}}\nchecks: {{c: {check}}}"
    night("fail", {"webhook": hook.url, "when": "always"}, text=text)
    assert "cell-v" in json.dumps(night.result.to_dict())
    assert "cell-v" not in json.dumps(hook.bodies[0])
    assert "SELECT" not in json.dumps(hook.bodies[0])


def test_filters_are_sql_too(night, hook):
    text = (
        """datasets: {a: {file: orders.csv, where: "id <> 'typed-filter'"}}\nchecks: {c: {kind: profile, dataset: a}}"""
    )
    night("pass", {"webhook": hook.url, "when": "always"}, text=text)
    assert "typed-filter" in json.dumps(night.result.to_dict())
    assert "typed-filter" not in json.dumps(hook.bodies[0])


def test_passing_trouble_is_tried_again(night, hook, pauses):
    hook.replies = [(503, {}), (429, {"Retry-After": "3600"})]
    assert night("fail", {"webhook": hook.url}) == ""
    assert len(hook.bodies) == 3
    assert pauses == [0.5, 10]


@pytest.mark.parametrize(
    ("status", "tries", "reason"),
    [(500, 3, "HTTP 500 Internal Server Error (tried 3 times)"), (404, 1, "HTTP 404"), (302, 1, "redirects")],
)
def test_a_refusal_is_said_without_the_url(night, hook, caplog, status, tries, reason):
    caplog.set_level(logging.DEBUG)
    hook.replies = [(status, {"Location": "/moved"})] * 5
    said = night("fail", {"webhook": f"{hook.url}/{TOKEN}"})
    assert reason in said
    assert len(hook.bodies) == tries
    assert TOKEN not in said + caplog.text + json.dumps(night.result.to_dict())


def test_a_silent_receiver_is_given_up(night):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        said = night("fail", {"webhook": f"http://127.0.0.1:{silent.getsockname()[1]}", "timeout": "50ms"})
    assert "no answer within `timeout`" in said


@pytest.mark.parametrize("kind", ["webhook", "smtp", "notify"])
def test_a_reply_that_trickles_in_is_given_up(night, kind):
    over = threading.Event()

    def trickle(server):
        with suppress(OSError), server.accept()[0] as link:
            while not over.wait(0.02):
                link.send(b"2")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, args=[server], daemon=True).start()
        scheme = {"webhook": "http", "smtp": "smtp", "notify": "json"}[kind]
        alert = {kind: f"{scheme}://127.0.0.1:{server.getsockname()[1]}", "timeout": "0.3s"}
        said = night("fail", alert | ({"from": "a@example.com", "to": "b@example.com"} if kind == "smtp" else {}))
        over.set()
    assert "no answer within `timeout`" in said


def test_tls_is_verified(night, tls_hook):
    assert "certificate is not trusted" in night("fail", {"webhook": tls_hook.url})
    assert tls_hook.bodies == []
    assert night("fail", {"webhook": f"https://bot:s3cret@{tls_hook.address}", "ca_file": "ca.pem"}) == ""
    assert tls_hook.requests[0].headers["Authorization"] == f"Basic {base64.b64encode(b'bot:s3cret').decode()}"


def test_dead_channels_stop_neither_the_others_nor_the_verdict(night, hook):
    dead = f"127.0.0.1:{servers.free_port()}"
    mail = {"smtp": f"smtp://{dead}", "from": "a@example.com", "to": "b@example.com"}
    alerts = [mail, {"webhook": f"http://{dead}"}, {"notify": f"json://{dead}"}, {"webhook": hook.url}]
    said = night("pass", *({**alert, "when": "always"} for alert in alerts))
    assert said.count("was not delivered") == len(said.splitlines()) == 3
    assert len(hook.bodies) == 1
    assert night.result.status == "pass"
