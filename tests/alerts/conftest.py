"""A real SMTP server and a real HTTP receiver, on loopback, with certificates from a throwaway authority."""

import email
import json
import socket
import ssl
import threading
from email import policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import servers
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

import tieout


class Mailbox:
    def __init__(self, password, **settings):
        self.password, self.port = password, servers.free_port()
        self.messages, self.recipients, self.logins = [], [], []
        self.controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="mail", authenticator=self, **settings
        )
        self.controller.start()

    def __call__(self, server, session, envelope, mechanism, login):
        self.logins.append("encrypted" if server.transport.get_extra_info("ssl_object") else "clear")
        return AuthResult(success=tuple(login) == (b"bot", self.password.encode()), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


class Hook(ThreadingHTTPServer):
    """Answers with each of `replies` in turn, then with 200."""

    def __init__(self, context=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if context else 'http'}://{self.address}"
        self.replies, self.requests, self.bodies = [], [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.requests.append(self)
        status, headers = self.server.replies.pop(0) if self.server.replies else (200, {})
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def certificate(tmp_path):
    """`certificate(host)` is a server's TLS context. Its authority is in ca.pem, beside the suite."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def certificate(host="127.0.0.1"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        return context

    return certificate


@pytest.fixture
def mailbox(certificate, monkeypatch):
    """`mailbox(tls)` starts a server. With TLS it demands the login `bot`, with ${SMTP_PASSWORD}."""
    started = []

    def mailbox(tls="starttls", *, password="p@ss/w0rd #1", host="127.0.0.1"):
        monkeypatch.setenv("SMTP_PASSWORD", password)
        settings = {
            "starttls": {"tls_context": certificate(host), "require_starttls": True, "auth_required": True},
            "optional": {"tls_context": certificate(host)},
            "smtps": {"ssl_context": certificate(host), "auth_require_tls": False},
            None: {"auth_require_tls": False},
        }
        started.append(Mailbox(password, **settings[tls]))
        started[-1].ca_file = "ca.pem" if tls else None
        return started[-1]

    yield mailbox
    for box in started:
        box.controller.stop()


@pytest.fixture
def hook():
    with Hook() as server:
        yield server
        server.shutdown()


@pytest.fixture
def tls_hook(certificate):
    with Hook(certificate()) as server:
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch):
    """A name that passes for another machine's and leads to loopback. No other name is ever looked up."""
    name, resolve = "elsewhere.test", socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host in (name, "127.0.0.1")
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(socket, "getfqdn", lambda name="": "client.test")
    monkeypatch.setenv("no_proxy", "*")
    return name


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The webhook's pauses, noted and not taken."""
    taken = []
    monkeypatch.setattr("tieout.alerts.webhook.sleep", taken.append)
    return taken


SUITE = """
datasets: {orders: {file: orders.csv}}
checks:
  amounts:
    kind: rules
    dataset: orders
    tags: [finance]
    owner: Accounts
    rules:
      - {column: amount, type: integer, gt: 0}
      - {column: amount, type: integer, lt: 1000, on_fail: warn}
      - {metric: row_count, gte: 1}
  ids: {kind: rules, dataset: orders, tags: [platform], rules: [{column: id, unique: true}]}
"""
ROWS = {
    "pass": "a,5\nb,6\n",
    "warn": "a,5\nb,6000\n",
    "fail": "a,5\nb,-77123\nc,cell-value\nd,\ne,8\n",
    "error": "a,5,too many\n",
    "repeated id": "a,5\na,6\n",
}


@pytest.fixture
def night(suite, tmp_path, capsys):
    """`night(rows, *alerts)` runs a suite on those `ROWS`, and returns what was said on standard error."""

    def night(rows, *alerts, text=SUITE, **options):
        (tmp_path / "orders.csv").write_text(f"id,amount\n{ROWS[rows]}")
        listed = "".join(f"  - {json.dumps(alert, ensure_ascii=False)}\n" for alert in alerts)
        night.result = tieout.run(suite(f"alerts:\n{listed}{text}"), **options)
        return capsys.readouterr().err

    return night
