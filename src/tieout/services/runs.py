"""A job's runs, as a service or a table lists them and as the trace takes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

from tieout.core.errors import DataError
from tieout.core.privacy import private
from tieout.core.times import instant, parse_moment, to_zone
from tieout.suite.freshness import Outcome


@dataclass(frozen=True, slots=True)
class Run:
    start: datetime
    end: datetime | None  # None exactly while it is running
    outcome: Literal["success", "failed", "running"]


@dataclass(frozen=True, slots=True)
class Listed:
    """A run in its lister's own words."""

    status: str
    start: datetime | None
    end: datetime | None
    outcome: Outcome | None = None  # where something other than the status decides


Pages = Iterator[list[Listed]]  # newest first, and fetched only when asked for


def meanings(**words: str) -> dict[str, Outcome]:
    """From `success="ok done"` to what each word means."""
    outcomes: tuple[Outcome, ...] = ("success", "failed", "running", "skipped")
    return {word: outcome for outcome in outcomes for word in words.get(outcome, "").split()}


def spelling(status: str) -> str:
    """`In Progress`, `IN_PROGRESS` and `inProgress` are one word."""
    return "".join(letter for letter in status.casefold() if letter not in " _-")


def unknown_status(status: str) -> DataError:
    word = private(f"`{status[:60]}`")
    return DataError(
        f"a run has the unknown status {word}; in `statuses`, map it to success, failed, running or skipped"
    )


def settled(listed: Listed, known: Mapping[str, Outcome], present: datetime) -> Run | None:
    """The status decides before the times do. None for a run that is to be ignored."""
    outcome, start, end = listed.outcome or known.get(spelling(listed.status)), listed.start, listed.end
    if outcome is None:
        raise unknown_status(listed.status)
    if outcome == "skipped":
        return None
    if outcome == "running":
        return Run(start or present, None, outcome)
    if outcome == "failed":
        start = start or end
        return Run(start, max(start, end or start), outcome) if start else None
    if start is None:  # marked as a success without having run
        return None
    return Run(start, max(start, end), outcome) if end else Run(start, None, "running")


def moment(text: str | None, zone: tzinfo = UTC) -> datetime | None:
    return to_zone(instant(parse_moment(text), zone), UTC) if text else None


def zoneless_end(end: datetime, start: datetime, zone: tzinfo) -> datetime:
    """An end that seems to precede its start is in the second pass of the repeated hour, if it is in that hour."""
    return end if end >= start else to_zone(to_zone(end, zone).replace(fold=1), UTC)
