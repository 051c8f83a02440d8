"""E-mail, over verified TLS wherever the server has it."""

import smtplib
from base64 import b64encode
from contextlib import closing, suppress
from email.message import EmailMessage
from urllib.parse import SplitResult, unquote, urlsplit

from tieout.alerts.alert import Alert
from tieout.alerts.email import build_email
from tieout.alerts.transport import Undelivered, tls
from tieout.core.network import describe_error, with_timeout
from tieout.suite.alerts import AlertSpec, is_this_machine


def send(spec: AlertSpec, alert: Alert) -> str | None:
    """Send the e-mail. Returns a warning if the server took the message for only some of its recipients."""
    message = build_email(spec, alert)
    try:
        refused = with_timeout(lambda: _submit(spec, message), spec.timeout.total_seconds())
    except smtplib.SMTPRecipientsRefused as error:
        raise Undelivered(f"the server refused {_refusals(error.recipients)}") from None
    except smtplib.SMTPAuthenticationError as error:
        raise Undelivered(f"the server refused the login ({error.smtp_code})") from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(f"the server said {_reply(error.smtp_code, error.smtp_error)}") from None
    except OSError as error:
        raise Undelivered(f"{urlsplit(spec.url).netloc.rpartition('@')[2]}: {describe_error(error)}") from None
    return f"did not reach {_refusals(refused)}" if refused else None


def _submit(spec: AlertSpec, message: EmailMessage) -> dict[str, tuple[int, bytes]]:
    url = urlsplit(spec.url)
    with closing(_connect(spec, url)) as server:
        encrypted = url.scheme == "smtps"
        server.ehlo_or_helo_if_needed()
        if not encrypted and spec.starttls and server.has_extn("starttls"):
            server.starttls(context=tls(spec))
            server.ehlo()
            encrypted = True
        if not encrypted and spec.starttls and (asked := sorted(spec.model_fields_set & {"ca_file", "starttls"})):
            raise Undelivered(f"the server offers no STARTTLS, and `{asked[0]}` asks for TLS")
        if url.username:
            if not (encrypted or is_this_machine(url.hostname)):
                cause = "the server offers no STARTTLS" if spec.starttls else "`starttls` is off"
                raise Undelivered(f"{cause}, and a password is never sent in the clear to another machine")
            _log_in(server, unquote(url.username), spec.password or unquote(url.password or ""))
        refused = server.send_message(message)
        with suppress(OSError):  # the message is delivered, so the answer is not waited for
            server.putcmd("quit")
        return refused


def _connect(spec: AlertSpec, url: SplitResult) -> smtplib.SMTP:
    host, timeout = url.hostname or "", spec.timeout.total_seconds()
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(host, url.port or 465, timeout=timeout, context=tls(spec))
    return smtplib.SMTP(host, url.port or (587 if url.username else 25), timeout=timeout)


def _log_in(server: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        server.login(user, password)
        return
    # smtplib logs in with ASCII only, though PLAIN is defined on UTF-8.
    code, reply = server.docmd("AUTH PLAIN", b64encode(f"\0{user}\0{password}".encode()).decode())
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _refusals(refused: dict[str, tuple[int, bytes]]) -> str:
    return ", ".join(f"{address} ({_reply(*reply)})" for address, reply in refused.items())


def _reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())[:200]}"
