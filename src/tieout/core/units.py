"""Numbers, durations, rates and tolerances: read as users type them, and written as people read them."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Literal

# The one grammar of numbers, for suites and for text in any engine. The exponent stays within a double's.
_EXPONENT = "[+-]?0*(?:[12]?[0-9]?[0-9]|30[0-7])|-0*3(?:0[89]|1[0-9]|2[0-3])"
_ENDS = r"(?:1(?:\.[0-7][0-9]*)?|0?\.[0-9]+)[eE]\+?308|[3-9](?:\.[0-9]*)?[eE]-324"  # 1.79e308 and 5e-324
NUMBER = rf"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE](?:{_EXPONENT}))?|{_ENDS})"
CODE = "0[0-9]+|[+][0-9]+"  # a postcode or a telephone number, which no number type can hold
_LONGEST_NUMBER = 400
TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
FALSE_WORDS = ("false", "f", "no", "n", "off", "0")

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "min": 60, "ms": 0.001, "m": 60, "s": 1}
_SPAN = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS)}) ?")


def parse_number(text: str) -> Decimal:
    if not re.fullmatch(NUMBER, text.strip()):
        raise ValueError(f"`{text}` is not a number")
    number = Decimal(text.strip())
    if len(text) > _LONGEST_NUMBER or (number and not 0 < abs(float(number)) < math.inf):
        raise ValueError(f"`{text[:40]}` is too long, too large or too near 0 to be a number")
    return number


def parse_boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"`{text}` is not true or false")
    return word in TRUE_WORDS


def parse_duration(text: str) -> timedelta:
    spans = text.strip().lower()
    if not spans or _SPAN.sub("", spans):
        raise ValueError(f"`{text}` is not a duration such as 90s, 15m, 1h30m or 2d")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(spans))
    if seconds > 200 * 365 * 86400:
        raise ValueError(f"`{text}` is longer than 200 years")
    return timedelta(seconds=seconds)


def parse_rate(text: str) -> Decimal:
    """A percentage, with or without its sign."""
    percent = parse_number(text.strip().removesuffix("%"))
    if "%" not in text and 0 < percent <= 1:
        meant = (percent * 100).normalize()
        raise ValueError(f"`{text}` could be a fraction: did you mean `{meant:f}%`? If not, write `{text}%`")
    if not 0 <= percent <= 100:
        raise ValueError(f"`{text}` is not between 0% and 100%")
    return percent


@dataclass(frozen=True, slots=True)
class Tolerance:
    amount: Decimal
    unit: Literal["", "%", "s"] = ""

    @classmethod
    def parse(cls, text: str) -> "Tolerance":
        typed = text.strip()
        if typed.startswith("-"):
            raise ValueError(f"`{text}` is negative")
        if typed.endswith("%"):
            return cls(parse_number(typed[:-1]), "%")
        if typed[-1:].isalpha():
            return cls(Decimal(parse_duration(typed) // timedelta(microseconds=1)) / 1_000_000, "s")
        return cls(parse_number(typed))

    def around(self, reference: Fraction) -> Fraction:
        """How far a value may lie from `reference`."""
        return abs(reference) * Fraction(self.amount) / 100 if self.unit == "%" else Fraction(self.amount)

    def __str__(self) -> str:
        return f"{self.amount:f}{self.unit}"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def format_count(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percent(percent: float) -> str:
    """Cut, never rounded up, with as many digits as keep it apart from 0% and 100%."""
    exact = Decimal(repr(percent))
    for places in range(2, 12):
        cut = Decimal(int(exact.scaleb(places))).scaleb(-places)
        if cut == exact or 0 < cut < 100 - Decimal(1).scaleb(-places):
            break
    return f"{cut.normalize():f}%"


def format_share(part: int, whole: int) -> str:
    return format_percent(100 * part / whole) if whole else ""


def format_duration(seconds: float) -> str:
    """The two largest units: `45 s`, `15 min`, `32 h`, `1 h 5 min`, `4 d 2 h`."""
    if seconds < 0:
        return f"-{format_duration(-seconds)}"
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    whole = round(seconds)
    if whole < 60:
        return f"{whole} s"
    if whole < 3600:
        large, small, units = *divmod(whole, 60), ("min", "s")
    elif whole < 72 * 3600:
        large, small, units = *divmod(whole // 60, 60), ("h", "min")
    else:
        large, small, units = *divmod(whole // 3600, 24), ("d", "h")
    return f"{large} {units[0]}" + (f" {small} {units[1]}" if small else "")
