"""The shared client: waits, failures, and where credentials go."""

import threading
from datetime import UTC, datetime
from email.utils import format_datetime

import pytest
from services import fakes
from services.fakes import PASSWORD, TOKEN, WORKSPACE, nightly

import tieout
from tieout.core.errors import Cancelled
from tieout.services import Services, client
from tieout.suite.load import load_suite

FACTORY = {"type": "adf", "subscription": "sub", "resource_group": "rg", "factory": "f"}


@pytest.fixture
def factory(serve):
    return serve(fakes.data_factory(nightly("Succeeded", 3)))


@pytest.fixture
def ask(stage, factory):
    return lambda **keys: stage({**FACTORY, "url": factory.url, "token": TOKEN, **keys}, "sales")


@pytest.fixture
def pauses(monkeypatch):
    """The waits that were asked for, in place of taking them."""
    asked = []
    monkeypatch.setattr(client.Client, "_pause", lambda _, seconds: asked.append(seconds) or True)
    return asked


def test_it_waits_as_told_or_else_longer_each_time(ask, factory, pauses):
    past = format_datetime(datetime(2020, 1, 1, tzinfo=UTC), usegmt=True)
    factory.first += [(429, "", {"Retry-After": "17"}), None, (503, "", {"Retry-After": past})]
    assert ask()["status"] == "pass"
    assert pauses == [17, 2, 0]


def test_it_gives_up(ask, factory, pauses):
    factory.first += [(502, "<html>")] * 9
    assert "`svc` answered 502 Bad Gateway" in ask()["message"]
    assert (len(factory.requests), pauses) == (4, [1, 2, 4])


def test_waits_are_bounded_all_together(ask, factory):
    factory.first += [(429, "", {"Retry-After": "86400"})]
    assert "asks for a wait of 24 h" in ask()["message"]
    factory.first += [(429, "", {"Retry-After": "0.2"})] * 2
    assert ask(max_wait="0.3s")["status"] == "error"


def test_a_silent_service_times_out(ask, factory):
    factory.answer = lambda _: factory.stopped.wait() and None
    assert "did not answer within its `timeout` of 0.2 s" in ask(timeout="0.2s")["message"]
    assert len(factory.requests) <= 1


@pytest.mark.parametrize("waiting_for", ["a reply", "the next try"])
def test_an_interrupt_ends_a_wait(suite, factory, waiting_for):
    asked = threading.Event()

    def answer(_):
        asked.set()
        return (429, "", {"Retry-After": "290"}) if waiting_for == "the next try" else factory.stopped.wait() and None

    def stop_if_cancelled():
        if asked.is_set():
            raise Cancelled

    factory.answer = answer
    text = "checks: {c: {kind: freshness, max_age: 1h, stages: [{name: s, connection: svc, job: sales}]}}"
    loaded = load_suite(suite(text, svc={**FACTORY, "url": factory.url, "token": TOKEN, "timeout": "1h"}))
    with Services(loaded, datetime.now(UTC), stop_if_cancelled) as services, pytest.raises(Cancelled):
        next(services.runs(loaded.checks["c"].stages[0], {})[0])


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        ("<html>Sign in</html>", "not in JSON"),
        ({"values": []}, "cannot read"),
        ({"value": [{"status": "Succeeded", "runStart": "soon"}]}, "cannot read"),
        ((404, ""), "404 Not Found"),
        ((403, {"error": {"code": "AuthorizationFailed", "message": "No access."}}), "403 Forbidden: No access;"),
    ],
)
def test_an_odd_reply_is_explained(ask, factory, reply, says):
    factory.first.append(reply)
    found = ask()
    assert found["status"] == "error" and says in found["message"]


def test_replies_and_pages_have_limits(ask, factory, monkeypatch):
    monkeypatch.setattr("tieout.checks.freshness.history.MAX_PAGES", 3)
    factory.answer = lambda _: {"value": [], "continuationToken": "again"}
    assert "newest 3 pages" in ask()["message"]
    monkeypatch.setattr(client, "MAX_REPLY", 10)
    assert "reply of more than" in ask()["message"]


def test_a_token_that_is_echoed_is_not_shown(ask, factory):
    for padding in (0, 290):
        factory.first.append((400, {"message": f"{'x' * padding} {TOKEN} is bad"}))
        assert TOKEN[:6] not in str(ask(token=f"{TOKEN}\n"))


def test_credentials_follow_no_redirect_and_no_link(ask, factory, serve):
    elsewhere = serve(lambda _: {"value": []})
    factory.first.append((307, "", {"Location": f"{elsewhere.url}/x?key=private"}))
    found = ask()
    assert "follows no redirect" in found["message"] and "private" not in found["message"]
    links = dict.fromkeys(("continuationToken", "nextLink", "@odata.nextLink"), elsewhere.url)
    factory.first.append((200, {"value": [], **links}, {"Link": f'<{elsewhere.url}>; rel="next"'}))
    factory.first.append({"value": []})
    ask()
    assert factory.requests[-1].json["continuationToken"] == elsewhere.url
    assert not elsewhere.requests


def test_a_certificate_is_verified(serve, stage, authority):
    server = serve(fakes.data_factory(nightly("Succeeded", 3)), tls=True)
    connection = {**FACTORY, "url": server.url, "token": TOKEN}
    assert "`ca_file`" in stage(connection, "sales")["message"]
    assert not server.requests
    assert stage({**connection, "ca_file": authority.file}, "sales")["status"] == "pass"


@pytest.fixture
def entra(serve, authority):
    issued = []
    server = serve(fakes.entra(lambda: server.url, issued), tls=True)
    login = {"tenant_id": "tenant", "client_id": "app", "client_secret": PASSWORD}
    server.issued, server.login = issued, {**login, "authority": server.url, "ca_file": authority.file}
    return server


def test_azure_sign_in_and_again_when_the_token_expires(stage, factory, entra):
    factory.first.append((401, {"error": {"code": "ExpiredAuthenticationToken"}}))
    assert stage({**FACTORY, "url": factory.url, **entra.login}, "sales")["status"] == "pass"
    assert entra.issued == ["https://management.azure.com/.default"] * 2
    assert PASSWORD not in str([(request.body, request.headers.items()) for request in factory.requests])


def test_each_azure_service_asks_for_its_own_scope(serve, stage, entra):
    report = serve(fakes.power_bi(nightly("Completed", 3)))
    report.first.append((403, {"error": {"code": "TokenExpired"}}))
    jobs = serve(fakes.databricks(nightly("TERMINATED:SUCCESS", 3)))
    for keys in (
        {"type": "powerbi", "workspace": WORKSPACE, "url": report.url},
        {"type": "databricks", "url": jobs.url},
    ):
        assert stage({**keys, **entra.login}, "sales")["status"] == "pass"
    power_bi = "https://analysis.windows.net/powerbi/api/.default"
    assert entra.issued == [power_bi, power_bi, "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default"]


def test_a_wrong_client_secret(stage, factory, entra):
    found = stage({**FACTORY, "url": factory.url, **entra.login, "client_secret": "not-the-secret"}, "sales")
    assert found["message"].endswith("could not sign in to Azure: AADSTS7000215: Invalid client secret provided.")
    assert not factory.requests


@pytest.mark.parametrize(
    ("connection", "says"),
    [
        (FACTORY, "to sign in, give `token`; or `tenant_id` and `client_id` and `client_secret`; or"),
        ({**FACTORY, "token": TOKEN, "client_id": "b"}, "to sign in"),
        ({**FACTORY, "token": "a\nb"}, "no token has"),
        ({**FACTORY, "token": TOKEN, "timeout": "0s"}, "more than zero"),
        ({**FACTORY, "token": TOKEN, "scope": "s"}, "`scope` is for signing in"),
        ({**FACTORY, "token": TOKEN, "authority": "https://127.0.0.1"}, "`authority` is for signing in"),
        ({**FACTORY, "token": TOKEN, "url": "http://127.0.0.1", "ca_file": "ca.pem"}, "`ca_file` is for https://"),
        ({"type": "airflow", "url": "airflow:8080", "token": TOKEN}, "such as https://host"),
        ({"type": "airflow", "url": "http://me:hunter2", "token": TOKEN}, "such as https://host"),
        ({"type": "airflow", "url": "http://me:1/hunter2@127.0.0.1", "token": TOKEN}, "cannot hold a login"),
        ({"type": "airflow", "url": "http://me:hunter2@127.0.0.1", "token": TOKEN}, "cannot hold a login"),
        (
            {"type": "dolphinscheduler", "url": "http://127.0.0.1", "token": TOKEN, "project": "p"},
            "`timezone` is missing",
        ),
    ],
)
def test_mistakes_in_a_connection(suite, connection, says):
    result = tieout.run(suite("checks: {}", svc=connection))
    assert says in str(result) and "hunter2" not in str(result)
