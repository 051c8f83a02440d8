"""A job's runs: `ListedRun` as a service or a table gives them, and `Run` as the freshness trace uses them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from tieout.core.errors import DataError
from tieout.core.privacy import private
from tieout.core.times import instant, parse_moment, to_zone
from tieout.suite.freshness import Outcome

_FURTHEST_TRY = 2000  # runs back from its rerun
OLD_DATE = timedelta(days=1)  # a run that starts this long after its date is late enough to be a catch-up

# tieout's own statuses, for runs that their service calls a success. `statuses` can map them like any other.
PARTIAL = "partial"  # one of its tasks failed
SUBSET = "subset"  # it ran only a part of the job
OWN_STATUSES: dict[str, Outcome] = {PARTIAL: "failed", SUBSET: "skipped"}


@dataclass(frozen=True, slots=True)
class Run:
    start: datetime  # when it read its input: for a rerun, that may be in an earlier try
    end: datetime | None  # None exactly while it is running
    outcome: Literal["success", "failed", "running"]
    resumed: datetime | None = None
    dated: datetime | None = None  # the moment that it ran for, if that is known: its data is no newer

    @property
    def newest(self) -> datetime:
        """The latest moment that its data can be from."""
        return min(self.dated or self.start, self.start)

    @property
    def tried(self) -> datetime:
        """When this try started."""
        return self.resumed or self.start


@dataclass(frozen=True, slots=True)
class ListedRun:
    """A run with the status and times that its service or table gives."""

    status: str
    start: datetime | None
    end: datetime | None
    outcome: Outcome | None = None  # where something other than the status decides
    otherwise: Outcome | None = None  # what a status that is not known means
    id: object = None
    resumes: object = None  # the `id` of the run that it tries again
    first_start: datetime | None = None  # of a try whose work it may have kept
    dated: datetime | None = None
    subset: bool = False
    # Asks the service what a successful run really did. That costs requests, so only traced runs are asked about.
    inspect: "Callable[[ListedRun], ListedRun] | None" = None


Pages = Iterator[list[ListedRun]]  # newest first, and fetched only when asked for


def status_map(**words: str) -> dict[str, Outcome]:
    """Map each status word to its outcome, from arguments such as `success="ok done"`."""
    outcomes: tuple[Outcome, ...] = ("success", "failed", "running", "skipped")
    return {word: outcome for outcome in outcomes for word in words.get(outcome, "").split()}


def normalize_status(status: str) -> str:
    """Make `In Progress`, `IN_PROGRESS` and `inProgress` the same word."""
    return "".join(letter for letter in status.casefold() if letter not in " _-")


def unknown_status(status: str) -> DataError:
    word = private(f"`{status[:60]}`")
    return DataError(
        f"a run has the unknown status {word}; in `statuses`, map it to success, failed, running or skipped"
    )


def to_run(listed: ListedRun, known: Mapping[str, Outcome], present: datetime) -> Run | None:
    """Work out a run's outcome, from its status first and then its times. None if the run is to be ignored."""
    outcome = listed.outcome or known.get(normalize_status(listed.status), listed.otherwise)
    start, end = listed.start, listed.end
    if outcome is None:
        raise unknown_status(listed.status)
    if outcome == "skipped" or (listed.subset and known.get(SUBSET) != "success"):
        return None
    if outcome == "running":
        return Run(start or present, None, outcome, dated=listed.dated)
    if outcome == "failed":
        start = start or end
        return Run(start, max(start, end or start), outcome, dated=listed.dated) if start else None
    if start is None:  # marked as a success without having run
        return None
    if end is None:
        return Run(start, None, "running")
    first = min(listed.first_start or start, start)
    return Run(first, max(start, end), outcome, start if first < start else None, listed.dated)


def is_old(first: datetime, again: datetime, starts: Iterable[datetime | None]) -> bool:
    """Whether a rerun is of an old date: a day has passed since its first try, or another run has started."""
    return again - first >= OLD_DATE or any(start and first < start < again for start in starts)


def from_first_try(pages: Pages, succeeded: str) -> Pages:
    """Count each rerun from the start of the failed try before it, as it may keep what that try had read.

    It also has that try's parameters, so the rerun of an old run is dated by its first try, even if that succeeded.
    """
    by_id: dict[object, ListedRun] = {}
    held: list[ListedRun] = []

    def counted(run: ListedRun) -> ListedRun:
        first, seen = run, {run.id}
        while first.resumes not in seen and (earlier := by_id.get(first.resumes)) and earlier.status != succeeded:
            first = earlier
            seen.add(first.id)
        original = by_id.get(run.resumes, first)
        others = (other.start for other in by_id.values() if other.resumes != run.resumes)
        began = min(filter(None, (original.start, first.start)), default=None)
        old = run.resumes and began and run.start and is_old(began, run.start, others)
        return replace(run, first_start=first.start, dated=began if old else None)

    for page in pages:
        by_id |= {run.id: run for run in page if run.id}
        held += page
        if len(held) < _FURTHEST_TRY and any(run.resumes and run.resumes not in by_id for run in held):
            yield []  # the earlier try is on a later page
        else:
            yield [*map(counted, held)]
            held = []
    if held:
        yield [*map(counted, held)]


def moment(text: str | None, zone: tzinfo | None = None) -> datetime | None:
    return to_zone(instant(parse_moment(text), zone or UTC), UTC) if text else None


def zoneless_end(end: datetime, start: datetime, zone: tzinfo) -> datetime:
    """Move an end that precedes its start to the second pass of the repeated hour, if it lies in that hour."""
    return end if end >= start else to_zone(to_zone(end, zone).replace(fold=1), UTC)
