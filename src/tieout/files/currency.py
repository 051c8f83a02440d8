"""The currency sign that a column's numbers share, as in `$1,234.50`, `-€ 3` or `12,50 €`."""

import re

from tieout.engines.duckdb.dialect import DUCKDB
from tieout.local.engine import LocalEngine

_SIGN = r"[A-Z]{0,3}\p{Sc}"  # with the letters of NT$ or R$
_GAP = r"[ \x{a0}\x{202f}]*"
_DIGITS = r"[0-9.,][0-9.,'’ \x{a0}\x{202f}\x{2009}]*?"


def has_sign(value: str) -> str:
    return rf"regexp_matches({value}, '\p{{Sc}}')"


def shared_sign(engine: LocalEngine, values: str) -> str:
    """The sign that most numbers in the text column `v` have, or ''. A zero is often written without it."""
    if not engine.execute(f"SELECT 1 FROM {values} WHERE {has_sign('v')} LIMIT 1"):
        return ""
    is_amount = DUCKDB.matches("v", f"{_before(_SIGN)}|{_after(_SIGN)}|{_before('')}")
    amounts = f"FROM {values} WHERE {is_amount} AND regexp_matches(v, '[1-9]|\\p{{Sc}}')"
    signs = f"SELECT regexp_extract(v, '{_SIGN}') AS sign, count(*) AS n {amounts} GROUP BY 1"
    found = engine.execute(f"SELECT sign FROM ({signs}) QUALIFY 2 * n > sum(n) OVER ()")
    return str(found[0][0]) if found else ""


def without(sign: str, value: str) -> str:
    """SQL for the value without the sign, if that stands where a currency sign does."""
    pattern = f"^(?:{_before(re.escape(sign))}|{_after(re.escape(sign))})$"
    return rf"regexp_replace({value}, {DUCKDB.text(pattern)}, '\1\2\3\4\5\6')"


def _before(sign: str) -> str:
    return f" *([-+−(]?){_GAP}{sign}{_GAP}([-+−(]?{_DIGITS}){_GAP}([-)]?) *"


def _after(sign: str) -> str:
    return f" *([-+−(]?{_DIGITS})([-)]?){_GAP}{sign}([-)]?) *"
