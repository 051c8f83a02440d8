"""Removes advice on a suite's keys from a message, since the page's reader has no suite to edit."""

import re

_KEY = r"`[a-z_]+(?:: [^`]*)?`"
_ADVICE = re.compile(
    rf"; (?:if [^;,`]+, )?(?:set|say|give the column) {_KEY}(?: or `[^`]*`)*"
    rf"|(?:;|, which) `[a-z_]+: [^`]*` (?:would|reads) [a-z ]*[a-z]"
)


def without_advice(message: str) -> str:
    return _ADVICE.sub("", message)
