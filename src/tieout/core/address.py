"""The parts of a database's URL."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_plus

from tieout.core.errors import DataError

SECRET_OPTION = re.compile(
    r"(?i)passw|pwd|passphrase|passcode|token|secret|credential|authorization|signature|\bs(?:as|ig)\b"
    r"|(?:api|access|account|private)[._-]?key"
)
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
    server: str  # host and port, as typed; or several, or a socket's folder
    database: str | None
    options: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """`url` starts with SCHEME://. No error repeats a part that could be a password."""
        found = _URL.fullmatch(url)
        assert found
        user, password, server, database = (unquote(part) if part else None for part in found.groups()[:4])
        # Errors name the server. In a URL that lacks its @HOST, the password would pass for the port.
        if server and not server.startswith("/") and re.search(r":(?!\d{0,5}(?:,|$))", re.sub(r"\[.*?\]", "", server)):
            raise DataError(_NOT_A_SERVER)
        return cls(user, password, server or "", database, parse_options(found["options"]))


def host_and_port(server: str) -> tuple[str | None, int | None]:
    found = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d{1,5})?)?", server)
    if not found or int(found[3] or 0) > 65535:
        raise DataError(_NOT_A_SERVER)
    return found[1] or found[2] or None, int(found[3]) if found[3] else None


def parse_options(query: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        typed, mark, value = pair.partition("=")
        if not mark:  # perhaps the tail of a password, so it is not repeated
            raise DataError("a URL's options are NAME=VALUE, joined by &; in a value, write & as %26")
        if (name := unquote_plus(typed)) in options:
            raise DataError(f"the URL has the option `{name}` twice")
        options[name] = option_value(name, value)
    return options


def option_value(name: str, typed: str) -> str:
    """The value of an option in a URL. `+` is a space, except in a secret, as base64 holds many."""
    return unquote(typed) if SECRET_OPTION.search(name) else unquote_plus(typed)
