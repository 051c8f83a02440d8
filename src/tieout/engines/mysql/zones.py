"""A zone's changes of offset, for a server that lacks its time zone tables and so keeps one offset for a session."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache

_WEEK = 7 * 86400
_YEAR_0_TO_1970 = 719528 * 86400  # TO_SECONDS counts from the year 0


def _offset(zone: tzinfo, second: int) -> int:
    return int((datetime.fromtimestamp(second, zone).utcoffset() or timedelta()).total_seconds())


@cache
def _changes(zone: tzinfo) -> tuple[list[int], list[int]]:
    """Over the range of a TIMESTAMP: the Unix time of each change, and the offsets before, between and after them."""
    times, offsets = [], [_offset(zone, 0)]
    for end in range(_WEEK, 2**31 + _WEEK, _WEEK):
        if _offset(zone, end) != offsets[-1]:
            low, high = end - _WEEK, end
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if _offset(zone, middle) == offsets[-1] else (low, middle)
            times.append(high)
            offsets.append(_offset(zone, end))
    return times, offsets


class Offsets:
    """The session has the zone's offset at `now`. These give the difference at any other time, in seconds."""

    def __init__(self, zone: tzinfo, now: datetime) -> None:
        self.zone = zone
        self.session = _offset(zone, int(now.timestamp())) // 60 * 60

    @property
    def session_zone(self) -> str:
        hours, minutes = divmod(abs(self.session) // 60, 60)
        return f"{'-' if self.session < 0 else '+'}{hours:02}:{minutes:02}"

    @property
    def vary(self) -> bool:
        return str(self.zone) != "UTC" and set(_changes(self.zone)[1]) != {self.session}

    def in_session(self, wall: datetime) -> datetime:
        """A time on the zone's clock, on the session's."""
        return (wall.replace(tzinfo=self.zone).astimezone(UTC) + timedelta(seconds=self.session)).replace(tzinfo=None)

    def at_unix_time(self, seconds: str) -> str:
        return self._looked_up(seconds, _changes(self.zone)[0])

    def at_wall_time(self, wall: str) -> str:
        times, offsets = _changes(self.zone)
        # The repeated hour is the earlier one.
        edges = [_YEAR_0_TO_1970 + time + max(offsets[n : n + 2]) for n, time in enumerate(times)]
        return self._looked_up(f"TO_SECONDS({wall})", edges)

    def _looked_up(self, seconds: str, edges: list[int]) -> str:
        # INTERVAL(x, a, b, ...) counts the edges that x has reached.
        differences = ",".join(str(offset - self.session) for offset in _changes(self.zone)[1])
        position = f"INTERVAL({seconds}, {','.join(map(str, edges or [2**62]))})"
        return f"CAST(ELT({position} + 1, {differences}) AS SIGNED)"
