"""The HTTP client of every service: it signs in, tries again, and sends credentials to one address only.

No redirect is followed and no link in a reply is used, so nothing that a service says can move a request.
"""

import base64
import json
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from tieout.core.errors import DataError
from tieout.core.network import TICK, Retryable, describe_error, retry, retry_after, with_timeout
from tieout.core.privacy import Secrets, private
from tieout.core.units import format_duration
from tieout.core.version import VERSION
from tieout.suite.services import WebSpec

T = TypeVar("T")
Headers = dict[str, str]

MAX_REPLY = 64 * 2**20
PAUSES = (1, 2, 4)  # seconds between tries
_BUSY = (429, 500, 502, 503, 504)
_NOT_OFFERED = (400, 404, 405, 501)


class Refused(DataError):
    """The service answered, but not with what was asked for."""

    def __init__(self, message: str, status: int, text: str) -> None:
        super().__init__(message)
        self.status, self.text = status, text


class Client:
    def __init__(
        self,
        name: str,
        spec: WebSpec,
        sign_in: "Callable[[Client, Any], Headers]",
        secrets: Secrets,
        real_now: datetime,
        stop_if_cancelled: Callable[[], None],
    ) -> None:
        self.name, self.spec, self.secrets, self.real_now = name, spec, secrets, real_now
        self._sign_in, self._stop = sign_in, stop_if_cancelled
        self._headers: Headers | None = None
        self._waited = 0.0
        try:
            verify = ssl.create_default_context(cafile=spec.ca_file) if spec.ca_file else _public_authorities()
        except OSError:
            raise DataError(f"cannot read certificates from {spec.ca_file}", spec.place("ca_file")) from None
        headers = {"Accept": "application/json", "User-Agent": f"tieout/{VERSION}"}
        self._http = httpx.Client(verify=verify, headers=headers, timeout=spec.timeout.total_seconds())

    def close(self) -> None:
        self._http.close()

    def credential(self, secret: str, scheme: str = "Bearer") -> Headers:
        self.secrets.add(secret.strip())
        return {"Authorization": f"{scheme} {secret.strip()}"}

    def basic(self, user: str, password: str) -> Headers:
        return self.credential(base64.b64encode(f"{user}:{password}".encode()).decode(), "Basic")

    def get(self, path: str, **query: Any) -> Any:
        return self.ask("GET", path, params={key: value for key, value in query.items() if value is not None})

    def ask(self, method: str, path: str, **request: Any) -> Any:
        """Send a signed-in request and return its JSON. If a fetched token is refused, sign in once more."""
        if self._headers is None:
            self._headers = self._sign_in(self, self.spec)
        try:
            return self.send(method, path, self._headers, **request)
        except Refused as error:
            if error.status not in (401, 403) or self.spec.token:
                raise
        self._headers = self._sign_in(self, self.spec)
        return self.send(method, path, self._headers, **request)

    def details(self, method: str, path: str, **request: Any) -> Any:
        """More about one run. Empty if the service does not offer it, or no longer keeps it."""
        try:
            return self.ask(method, path, **request)
        except Refused as error:
            if error.status not in _NOT_OFFERED:
                raise
            return {}

    def send(self, method: str, path: str, headers: Mapping[str, str], **request: Any) -> Any:
        """Send a request, with retries. That is safe, as every request only reads."""
        return retry(lambda: self._try(method, path, headers, request), PAUSES, self._pause)

    def _try(self, method: str, path: str, headers: Mapping[str, str], request: dict[str, Any]) -> Any:
        try:
            reply, text = self.with_timeout(lambda: self._exchange(method, path, headers, request))
        except (TimeoutError, httpx.TimeoutException):
            limit = format_duration(self.spec.timeout.total_seconds())
            raise DataError(f"`{self.name}` did not answer within its `timeout` of {limit}") from None
        except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
            raise Retryable(DataError(f"`{self.name}` broke off the connection")) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DataError(f"cannot reach `{self.name}`: {self.brief(describe_error(error))}") from None
        if reply.is_success:
            with suppress(ValueError):
                return json.loads(text)
        failure = self._refusal(reply, text)
        if reply.status_code not in _BUSY:
            raise failure
        if (asked := retry_after(reply.headers.get("Retry-After", ""))) is not None:
            failure.message += f"; it asks for a wait of {format_duration(asked)}"
        raise Retryable(failure, asked)

    def with_timeout(self, work: Callable[[], T]) -> T:
        return with_timeout(work, self.spec.timeout.total_seconds(), self._stop)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn an error in parsing a reply into a `DataError`."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            reason = private(f" ({type(error).__name__}: {self.brief(str(error))})", "")
            raise DataError(f"`{self.name}` gave a reply that tieout cannot read{reason}; check its `url`") from None

    def guarded(self, pages: Iterator[T]) -> Iterator[T]:
        with self.reading():
            yield from pages

    def brief(self, words: str) -> str:
        """Shorten a service's message. Secrets are removed first, as half of one would not be found."""
        return self.secrets.scrub(words).strip().partition("\n")[0].strip()[:300]

    def _exchange(
        self, method: str, path: str, headers: Mapping[str, str], request: dict[str, Any]
    ) -> tuple[httpx.Response, str]:
        with self._http.stream(method, self.spec.url + path, headers=headers, **request) as reply:
            body = bytearray()
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY:
                    raise DataError(f"`{self.name}` gave a reply of more than {MAX_REPLY // 2**20} MB")
            return reply, body.decode("utf-8-sig", "replace")

    def _refusal(self, reply: httpx.Response, text: str) -> DataError:
        status = reply.status_code
        message = f"`{self.name}` answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        if reply.is_success:
            message += ", but not in JSON; check its `url`"
        elif 300 <= status < 400:
            host = urlsplit(reply.headers.get("location", "")).hostname
            message += f"{f' to {host}' if host else ''}, and tieout follows no redirect; check its `url` and login"
        else:
            with suppress(ValueError):
                said = self.brief(explanation(json.loads(text)))
                message += private(f": {said.rstrip('.')}", "") if said else ""
            if status in (401, 403):
                message += "; the login may be wrong or expired, or lack a permission"
        return Refused(message, status, text)

    def _pause(self, seconds: float) -> bool:
        if self._waited + seconds > self.spec.max_wait.total_seconds():
            return False
        self._waited += seconds
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._stop()
            time.sleep(min(left, TICK))
        return True


@cache
def _public_authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def explanation(error: Any) -> str:
    """The message in an error reply, under whichever key its service uses."""
    if isinstance(error, list):
        return next(filter(None, map(explanation, error)), "")
    if not isinstance(error, dict):
        return error if isinstance(error, str) else ""
    keys = "error_description error pbi.error details detail value message user_message msg status title code"
    return explanation([error.get(key) for key in keys.split()])


def segment(name: object) -> str:
    """A name as one part of a path."""
    return quote(str(name), safe="")
