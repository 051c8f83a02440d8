"""What the channels share: verified TLS, and keeping a secret URL out of logs and errors."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from tieout.core.errors import TieoutError
from tieout.core.privacy import Secrets
from tieout.suite.alerts import AlertSpec


class Undelivered(TieoutError):
    """The alert reached nobody."""


def tls(alert: AlertSpec) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=alert.ca_file)
    except OSError as error:
        raise Undelivered(f"cannot read certificates from {alert.ca_file}: {error.strerror}") from None


def why(error: BaseException) -> str:
    """A network error in plain words, from the deepest of its causes that says anything."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message.rstrip('.')}; `ca_file` names a private CA"
    if isinstance(error, TimeoutError):
        return "no answer within `timeout`"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    cause = error.__cause__ or error.__context__
    return why(cause) if cause else str(error) or type(error).__name__


def without_url(text: str, url: str) -> str:
    """Libraries quote a URL in pieces, and any piece may be its token."""
    secrets = Secrets()
    for piece in re.findall(r"[^/:@?&=#]{4,}", url.partition("://")[2]):
        secrets.add(piece)
        secrets.add(unquote(piece))
    return secrets.scrub(text)


@contextmanager
def unlogged(name: str) -> Iterator[list[str]]:
    """Keep a library's log, which holds URLs, from the application's, such as Airflow's. Yields its warnings."""
    warnings: list[str] = []

    def withhold(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return False

    logging.getLogger(name).addFilter(withhold)
    try:
        yield warnings
    finally:
        logging.getLogger(name).removeFilter(withhold)
