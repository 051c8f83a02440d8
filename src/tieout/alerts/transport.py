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


def tls(spec: AlertSpec) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=spec.ca_file)
    except OSError as error:
        raise Undelivered(f"cannot read certificates from {spec.ca_file}: {error.strerror}") from None


def without_url(text: str, url: str) -> str:
    """Mask every piece of `url` in `text`, since libraries quote pieces and any may be a token."""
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
