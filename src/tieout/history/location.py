"""Where a suite's history is kept."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from tieout.core.errors import SuiteError
from tieout.core.privacy import Secrets
from tieout.core.units import FALSE_WORDS, TRUE_WORDS
from tieout.suite.model import Suite

DEFAULT = Path(".tieout", "history.db")
_LOGIN = re.compile(r"^(?P<user>[^/]*//[^:/]*:)(?P<password>.*)(?=@)", re.DOTALL)
_HOST = r"(?:\[[^\]]*\]|[^:/,=\s]*)(?::\d*)?"
_PLACE = re.compile(rf"postgresql://{_HOST}(?:,{_HOST})*(?:/[^=]*)?")
# Taken for a path, such a slip would put its password in the name of a new folder, and in messages.
_MISTYPED = re.compile(r"(?i)^postgres(?:ql)?(?:\+\w+)?(?::|//)|(?<!^[a-z]):[^@]*@|(?:password|pwd) *=")
URL_SHAPE = "a URL such as postgresql://user:password@host/db"


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)

    def __str__(self) -> str:
        return re.sub(r"//.*@", "//", self.url.partition("?")[0], flags=re.DOTALL)


Location = Path | Server


def locate(suite: Suite, given: str | None) -> Location | None:
    """From --history, then TIEOUT_HISTORY, then the suite. None when history is off."""
    assert suite.path
    outside = given or os.environ.get("TIEOUT_HISTORY")
    stated = (outside or suite.history or "on").strip()
    if stated.lower() in (*FALSE_WORDS, "none", "null"):
        return None
    if stated.lower() in TRUE_WORDS:
        return suite.path.parent / DEFAULT
    scheme, is_url, rest = stated.partition("://")
    if scheme.lower().partition("+")[0] in ("postgresql", "postgres") and is_url:
        server = _server(f"postgresql://{rest}", suite.secrets)
        if not _PLACE.fullmatch(str(server)):
            raise SuiteError(f"`history` is not {URL_SHAPE}")
        return server
    if scheme.lower() == "sqlite" and rest.startswith("/"):
        stated = unquote(rest[1:])
    elif is_url and re.fullmatch(r"[\w+:]+", scheme):
        raise SuiteError(f"history is kept in a file or in PostgreSQL, not in {scheme}://")
    elif is_url or _MISTYPED.search(stated):
        raise SuiteError(f"`history` is neither a path nor {URL_SHAPE}")
    return (Path() if outside else suite.path.parent) / os.path.expanduser(stated)  # noqa: PTH111 - it never raises


def _server(url: str, secrets: Secrets) -> Server:
    """A password's `@` or `/` is escaped, or the driver would take the rest for the host, and quote it."""
    for password in re.findall(r"(?i)[?&]\w*password=([^&]*)", url):
        secrets.add(unquote(password))
    login = _LOGIN.match(url)
    if not login or re.match(r"\d+/[^?]*\?", login["password"]):  # a port, with the `@` among the options
        return Server(url)
    secrets.add(password := unquote(login["password"]))
    return Server(login["user"] + quote(password, safe="") + url[login.end() :])
