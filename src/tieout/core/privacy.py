"""Keeps secrets out of all output, and data values out of the output that must not hold them."""

import re
from urllib.parse import quote

MASK = "***"

# Unicode noncharacters, which no text may hold. Unlike a type, they survive being joined into sentences.
_OPEN, _OR, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARKED = re.compile(f"{_OPEN}([^{_OR}]*){_OR}([^{_CLOSE}]*){_CLOSE}")
_MARKS = dict.fromkeys(map(ord, (_OPEN, _OR, _CLOSE)))

# Each finds a password, in a URL that may be mistyped. The first that fits is taken.
_LOGINS = (
    r":/+[^:/]*:(.*)@",  # scheme://user:password@host, with any number of slashes
    r"^[\w+]{2,};?/+[^:/]*:(.*)@",  # scheme//user:password@host
    r"\w\w:(?![/\\])(.*)@",  # user:password@host
    r"(?:^|/)\w?:(?![/\\])(.*)@",  # the same with a short name, which only the lack of a slash tells from a drive
    r"^\w+/([^/]+)@[\w.-]+:\d",  # Oracle's user/password@host:port
    r"^[\w+]+:/+[^:/\[@]{2,}:(?!\d*(?:[/?#;,:.]\D|/|.?$))([^/]+)",  # scheme://user:password/db, which lacks its @host
)
_SECRET_OPTION = r"(?i)(?:^|(?<=[?&;\s`]))[\w.-]{0,40}(?:password|pwd|token|secret|signature|sig)(?:_\w+)?=([^&;\s`]+)"
_SECRET_NAME = r"(?i)passw|pwd|passphrase|secret|token|credential|(?:api|access|account|private)_?key"
_WORD_WITH_COLON = r"(?<![^\s`])[^\s`:]*:[^\s`]*"


def is_secret_name(variable: str) -> bool:
    """Whether a variable's name says that it holds a secret, as `api_token` does."""
    return bool(re.search(_SECRET_NAME, variable))


def private(text: str, instead: str = MASK) -> str:
    """Mark the part of a sentence that quotes data. Alerts, history and --no-samples get `instead`."""
    return f"{_OPEN}{reveal(text).translate(_MARKS)}{_OR}{conceal(instead)}{_CLOSE}"


def reveal(sentence: str) -> str:
    return _MARKED.sub(r"\1", sentence)


def conceal(sentence: str) -> str:
    return _MARKED.sub(r"\2", sentence)


def driver_message(text: str) -> str:
    """The first line of a driver's error. From its first quote, colon, @ or digit on, it may hold data."""
    line = text.strip().partition("\n")[0].strip()[:400]
    if raised := re.match(r"Invalid Input Error: ", line):  # as by DuckDB's error(email), with no quote at all
        return raised[0] + private(line[raised.end() :])
    heading = re.match(r"(?:[A-Za-z ]+ Error: )?[^'\"`:(@\d]*", line)
    assert heading
    if heading[0] == line:
        return line
    # Cut between words: a value or a secret must not be split, or half of it would show.
    cut = heading.end() if line.startswith(": ", heading.end()) else heading[0].rfind(" ") + 1
    return line[:cut] + private(line[cut:])


def _login(url: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(login, url, re.DOTALL) for login in _LOGINS)), None)


def passwords_in(url: str) -> list[str]:
    """The passwords and tokens in a URL or a connection string, even a mistyped one."""
    return [*(found.groups() if (found := _login(url)) else ()), *re.findall(_SECRET_OPTION, url)]


def without_login(location: str) -> str:
    """A file's URL without its password and its options, which may hold a signature. A path is left as it is."""
    return without_passwords(re.sub(r"\?[\w.-]+=.*", "", location, flags=re.DOTALL)) if "://" in location else location


def without_passwords(text: str) -> str:
    """Mask what looks like a password, as in a URL that was typed in the wrong place and so is no known secret."""

    def masked_word(word: re.Match[str]) -> str:
        login = _login(word[0]) if len(word[0]) < 5000 else None  # a longer one is no URL, and slow to search
        return word[0][: login.start(1)] + MASK + word[0][login.end(1) :] if login else word[0]

    text = re.sub(_WORD_WITH_COLON, masked_word, text)
    return re.sub(_SECRET_OPTION, lambda option: option[0].removesuffix(option[1]) + MASK, text)


class Secrets:
    """The passwords, tokens and environment values of one suite, and what to show in their place."""

    def __init__(self) -> None:
        self._shown: dict[str, str] = {}
        self.passwords: set[str] = set()  # as opposed to other values from the environment

    def add(self, secret: str, shown: str = MASK) -> None:
        if secret and shown == MASK:
            self.passwords.add(secret)
        if secret:
            for spelling in (secret, quote(secret, safe=""), secret.replace("'", "''"), repr(secret)[1:-1]):
                self._shown.setdefault(spelling, shown)

    def scrub(self, text: str) -> str:
        present = sorted((secret for secret in list(self._shown) if secret in text), key=len, reverse=True)
        if not present:
            return text
        # A short password such as `post` must not eat the middle of other words.
        patterns = (re.escape(s) if len(s) > 9 else rf"(?<![^\W_]){re.escape(s)}(?![^\W_])" for s in present)
        return re.sub("|".join(patterns), lambda found: self._shown[found[0]], text)
