"""Dates, times and zones. Nothing here looks at the machine's zone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from tieout.core.errors import did_you_mean

_MOMENT = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)"
    r"(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? ?(?:(Z)|([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?)?)?",
    re.ASCII | re.IGNORECASE,
)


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
