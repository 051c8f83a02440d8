"""The parts of a connection's URL."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from tieout.core.errors import DataError
from tieout.core.units import parse_duration
from tieout.suite.sources import ConnectionSpec, option_value

CONNECT_SECONDS = 15
_NOT_A_SERVER = "the URL's server must be HOST or HOST:PORT, after USER:PASSWORD@ if there is a login"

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
    options: dict[str, str] = field(repr=False)  # less `connect_timeout`, which `connect_seconds` reads

    @classmethod
    def of(cls, spec: ConnectionSpec) -> "Address":
        user, password, server, database = (unquote(part) if part else None for part in _parts(spec).groups()[:4])
        # Errors name the server. In a URL that lacks its @HOST, the password would pass for the port.
        if server and not server.startswith("/") and re.search(r":(?!\d{0,5}(?:,|$))", re.sub(r"\[.*?\]", "", server)):
            raise DataError(_NOT_A_SERVER)
        options = _options(spec)
        options.pop("connect_timeout", None)
        return cls(user, spec.password or password, server or "", database, options)

    def host_and_port(self) -> tuple[str | None, int | None]:
        found = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d{1,5})?)?", self.server)
        if not found or int(found[3] or 0) > 65535:
            raise DataError(_NOT_A_SERVER)
        return found[1] or found[2] or None, int(found[3]) if found[3] else None


def _parts(spec: ConnectionSpec) -> re.Match[str]:
    found = _URL.fullmatch(spec.url)
    assert found
    return found


def _options(spec: ConnectionSpec) -> dict[str, str]:
    """Those of the URL, and over them those of `options`."""
    options: dict[str, str] = {}
    for pair in filter(None, _parts(spec)["options"].split("&")):
        typed, mark, value = pair.partition("=")
        if not mark:  # perhaps the tail of a password, so it is not repeated
            raise DataError("a URL's options are NAME=VALUE, joined by &; in a value, write & as %26")
        if (name := unquote_plus(typed)) in options:
            raise DataError(f"the URL has the option `{name}` twice")
        options[name] = option_value(name, value)
    return options | spec.options


def connect_seconds(spec: ConnectionSpec, options: dict[str, str] | None = None) -> int:
    """How long connecting may take; 0 leaves it to `timeout`. `options` is for a URL with a syntax of its own."""
    stated = spec.connect_timeout
    if (option := (_options(spec) if options is None else options).get("connect_timeout")) is not None:
        if stated is not None:
            raise DataError("`connect_timeout` is given twice: as a key and as an option")
        try:
            stated = parse_duration(f"{option}s" if option[-1:].isdigit() else option)
        except ValueError:
            raise DataError("the option `connect_timeout` is a number of seconds, or a duration such as 2m") from None
    if stated is None:
        return max(1, min(CONNECT_SECONDS, round(spec.timeout.total_seconds())))
    return max(1, min(round((stated or spec.timeout).total_seconds()), 86_400))


def database_file(spec: ConnectionSpec) -> Path:
    """The file of a `duckdb:///` or `sqlite:///` URL, which must exist."""
    host, _, path = spec.url.partition("://")[2].partition("/")
    if host or not path:
        raise DataError(f"write {spec.scheme}:///FILE: three slashes for a relative path, four for an absolute one")
    if spec.password is not None:
        raise DataError(f"`password` does not apply to {spec.scheme}://", spec.place("password"))
    if stray := list(Address.of(spec).options):
        raise DataError(f"the option `{stray[0]}` does not apply to {spec.scheme}://, which opens its file read-only")
    file = spec.folder / unquote(path.partition("?")[0])
    if not file.is_file():
        raise DataError(f"there is no database file {file}")
    return file


def identity_in_file(file: Path, table: Sequence[str]) -> Hashable:
    """`Connection.table_identity` for a database file, whose names ignore letter case."""
    status = file.stat()
    return status.st_dev, status.st_ino, *(part.lower() for part in ["main", *table][-2:])
