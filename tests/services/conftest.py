import ssl
import threading
from types import SimpleNamespace

import pytest
import trustme
from services.web import Server


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """A certificate authority for 127.0.0.1: its `file` for clients, and a `context` for servers."""
    issuer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    file = tmp_path_factory.mktemp("tls") / "ca.pem"
    issuer.cert_pem.write_to_path(file)
    return SimpleNamespace(file=str(file), context=context)


@pytest.fixture
def serve(request):
    """`serve(answer)` starts a server on loopback, which calls `answer(request)` for each reply."""
    servers = []

    def serve(answer, *, tls=False):
        servers.append(Server(answer, request.getfixturevalue("authority").context if tls else None))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1]

    yield serve
    for server in servers:
        server.stop()


@pytest.fixture
def stage(checks):
    """`stage(connection, job)` is the result of a check whose one stage is that job, at 07:00 on the last night."""

    def stage(connection, job, *, now="2026-03-10T07:00:00Z", keys=""):
        text = f"""
            timezone: UTC
            checks:
              c: {{kind: freshness, max_age: 12h, stages: [{{name: s, connection: svc, job: "{job}", {keys}}}]}}
        """
        return checks(text, now=now, svc=connection)["c"]

    return stage
