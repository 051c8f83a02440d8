"""E-mail, over verified TLS wherever the server has it."""

import smtplib
from base64 import b64encode
from contextlib import closing, suppress
from email.message import EmailMessage
from urllib.parse import SplitResult, unquote, urlsplit

from tieout.alerts.alert import News
from tieout.alerts.email import letter
from tieout.alerts.transport import Undelivered, tls
from tieout.core.network import in_time, why
from tieout.suite.alerts import AlertSpec, is_this_machine


def send(alert: AlertSpec, news: News) -> str | None:
    """Returns a complaint if the server took the message for only some of its recipients."""
    message = letter(alert, news)
    try:
        refused = in_time(lambda: _hand_over(alert, message), alert.timeout.total_seconds())
    except smtplib.SMTPRecipientsRefused as error:
        raise Undelivered(f"the server refused {_refusals(error.recipients)}") from None
    except smtplib.SMTPAuthenticationError as error:
        raise Undelivered(f"the server refused the login ({error.smtp_code})") from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(f"the server said {_reply(error.smtp_code, error.smtp_error)}") from None
    except OSError as error:
        raise Undelivered(f"{urlsplit(alert.url).netloc.rpartition('@')[2]}: {why(error)}") from None
    return f"did not reach {_refusals(refused)}" if refused else None


def _hand_over(alert: AlertSpec, message: EmailMessage) -> dict[str, tuple[int, bytes]]:
    url = urlsplit(alert.url)
    with closing(_connect(alert, url)) as server:
        encrypted = url.scheme == "smtps"
        server.ehlo_or_helo_if_needed()
        if not encrypted and alert.starttls and server.has_extn("starttls"):
            server.starttls(context=tls(alert))
            server.ehlo()
            encrypted = True
        if not encrypted and alert.starttls and (asked := sorted(alert.model_fields_set & {"ca_file", "starttls"})):
            raise Undelivered(f"the server offers no STARTTLS, and `{asked[0]}` asks for TLS")
        if url.username:
            if not (encrypted or is_this_machine(url.hostname)):
                cause = "the server offers no STARTTLS" if alert.starttls else "`starttls` is off"
                raise Undelivered(f"{cause}, and a password is never sent in the clear to another machine")
            _log_in(server, unquote(url.username), alert.password or unquote(url.password or ""))
        refused = server.send_message(message)
        with suppress(OSError):  # the message is delivered, so the answer is not waited for
            server.putcmd("quit")
        return refused


def _connect(alert: AlertSpec, url: SplitResult) -> smtplib.SMTP:
    host, timeout = url.hostname or "", alert.timeout.total_seconds()
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(host, url.port or 465, timeout=timeout, context=tls(alert))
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
