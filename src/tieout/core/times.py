"""Dates, times and zones. Nothing here looks at the machine's zone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo, available_timezones

from tieout.core.errors import did_you_mean

_MOMENT = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)"
    r"(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? ?(?:(Z)|([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?)?)?",
    re.ASCII | re.IGNORECASE,
)
# PostgreSQL's and DuckDB's own. These offsets put them beyond every time in a real zone.
INFINITIES = {
    "infinity": datetime.max.replace(tzinfo=timezone(timedelta(hours=-23))),
    "-infinity": datetime.min.replace(tzinfo=timezone(timedelta(hours=23))),
}

_DAY = 86400
_UNITS: dict[str, Decimal | int] = {
    "years?": 360 * _DAY,
    "mon(?:th)?s?": 30 * _DAY,
    "w|weeks?": 7 * _DAY,
    "d|days?": _DAY,
    "h|hours?": 3600,
    "m|min(?:ute)?s?": 60,
    "s|sec(?:ond)?s?": 1,
    "ms|milliseconds?": Decimal("0.001"),
}
_INTERVAL_PART = re.compile(
    r" *([+-]?)(?:(\d{1,10}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|(\d{1,15}(?:\.\d+)?) ?([a-z]+)) *", re.ASCII
)


def parse_interval(text: str) -> timedelta:
    """`2h`, `30 minutes` or `1 day 02:00:00`, as databases order them: a month is 30 days, and a year 12 months."""
    wrong = ValueError(f"`{text}` is not an interval such as 02:00:00, 90m or 3 days")
    if not text or _INTERVAL_PART.sub("", text.lower()):
        raise wrong
    total, sign = Decimal(0), ""
    size: Decimal | int
    for part in _INTERVAL_PART.finditer(text.lower()):
        own_sign, hours, minutes, seconds, amount, unit = part.groups()
        # `-1h30m` has one sign, while each word of `-1 days 02:00:00` has its own.
        sign = own_sign or ("" if text[part.start() - 1] == " " else sign)
        if hours:
            size = 3600 * int(hours) + 60 * int(minutes) + Decimal(seconds or 0)
        elif not (size := next((size for words, size in _UNITS.items() if re.fullmatch(words, unit)), 0)):
            raise wrong
        total += size * Decimal(sign + (amount or "1"))
    if abs(total) > 10**12:
        raise ValueError(f"`{text}` is too long an interval")
    return timedelta(microseconds=round(total.scaleb(6)))


def parse_moment(text: str) -> datetime:
    """A date (as its midnight) or a time, year first. It has a zone only if the text gives an offset."""
    found = _MOMENT.fullmatch(text.strip())
    if not found:
        raise ValueError(f"`{text}` is not a date or time such as 2026-03-01 or 2026-03-01 07:00:00")
    fraction, zulu, sign, *offset = found.groups()[6:]
    year, month, day, hour, minute, second = (int(field or 0) for field in found.groups()[:6])
    try:
        zone = UTC if zulu else None
        if sign:
            hours, minutes, seconds = (int(sign + (part or "0")) for part in offset)
            zone = timezone(timedelta(hours=hours, minutes=minutes, seconds=seconds))
        return datetime(year, month, day, hour, minute, second, int((fraction or "").ljust(6, "0")[:6]), zone)
    except ValueError:
        raise ValueError(f"`{text}` is not on the calendar") from None


def nanos_in(text: str) -> int:
    """What a time has beyond the microseconds that `parse_moment` keeps."""
    found = re.search(r"\.[0-9]{6}([0-9]{1,3})", text)
    return int(found[1].ljust(3, "0")) if found else 0


def parse_zone(name: str) -> ZoneInfo:
    try:
        if name != "localtime":
            return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    hint = did_you_mean(name, available_timezones() - {"localtime"}) or ", such as Europe/Amsterdam"
    raise ValueError(f"`{name}` is not a time zone{hint}")


def instant(moment: datetime, zone: tzinfo) -> datetime:
    """`moment` at a fixed offset, so that subtraction gives elapsed time.

    A zoneless time is taken to be in `zone`; in the repeated hour it is the earlier one.
    """
    aware = moment if moment.tzinfo else moment.replace(tzinfo=zone, fold=0)
    return aware.replace(tzinfo=timezone(aware.utcoffset() or timedelta()))


def to_zone(moment: datetime, zone: tzinfo) -> datetime:
    """`astimezone` that also works for the markers at either end of the calendar."""
    try:
        return moment.astimezone(zone)
    except OverflowError:
        wall = moment.replace(tzinfo=None)
        shift = (zone.utcoffset(wall) or timedelta()) - (moment.utcoffset() or timedelta())
        room = datetime.max - wall if shift > timedelta() else wall - datetime.min
        if abs(shift) > room:
            return (datetime.max if shift > timedelta() else datetime.min).replace(tzinfo=zone)
        return (wall + shift).replace(tzinfo=zone)
