"""The parts of a server's URL, and what to say when the server cannot be used."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from tieout.core.errors import DataError
from tieout.core.units import say_duration
from tieout.suite.sources import ConnectionSpec

CONNECT_SECONDS = 15

# A password may be typed as it is, so it runs to the last @ that comes before the options.
_URL = re.compile(
    r"[^:]*://(?:(?P<user>[^:/?]*)(?::(?P<password>(?:(?!/[^/@?]*\?\w+=).)*))?@)?"
    r"(?P<server>[^/?]*)/?(?P<database>[^?]*)\??(?P<options>.*)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Address:
    user: str | None
    password: str | None = field(repr=False)
    server: str  # host and port, as typed
    database: str | None
    options: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, spec: ConnectionSpec) -> "Address":
        found = _URL.fullmatch(spec.url)
        assert found
        user, password, server, database = (unquote(part) if part else None for part in found.groups()[:4])
        options = dict(parse_qsl(found["options"].replace("+", "%2B"), keep_blank_values=True))
        return cls(user, spec.password or password, server or "", database, options | spec.options)

    def host_and_port(self) -> tuple[str | None, int | None]:
        found = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d{1,5})?)?", self.server)
        if not found or int(found[3] or 0) > 65535:
            raise DataError("the URL's server must be HOST or HOST:PORT")
        return found[1] or found[2] or None, int(found[3]) if found[3] else None


def connect_seconds(spec: ConnectionSpec) -> int:
    return max(1, min(CONNECT_SECONDS, round(spec.timeout.total_seconds())))


def timed_out(spec: ConnectionSpec) -> DataError:
    limit = say_duration(spec.timeout.total_seconds())
    return DataError(f"a query took longer than the connection's `timeout` of {limit}")
