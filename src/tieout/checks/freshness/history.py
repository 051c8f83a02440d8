"""Each stage's runs, fetched newest first and no further back than the trace needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from tieout.checks.context import Context
from tieout.checks.freshness import commits, logs
from tieout.checks.freshness.trace import last_success, without_old_dates
from tieout.core.errors import Cancelled, DataError, TieoutError
from tieout.services import Services
from tieout.services.runs import PARTIAL, ListedRun, Pages, Run, normalize_status, to_run
from tieout.suite.freshness import FreshnessSpec, Outcome, StageSpec

MAX_PAGES = 400
MAX_INSPECTED = 100  # green runs in a row that turn out to be no load
# Pages go by start, and a run that started before the one found may have ended after it.
_OVERLAP = 10


@dataclass
class History:
    stage: StageSpec
    pages: Pages
    known: Mapping[str, Outcome]
    present: datetime
    runs: list[Run] = field(default_factory=list)
    oldest: datetime | None = None  # how far back the history goes, by runs that are no load too
    _listed: dict[Run, ListedRun] = field(default_factory=dict)
    _ignored: list[ListedRun] = field(default_factory=list)
    _fetched: int = 0

    def fetch_back_to(self, moment: datetime) -> Run | None:
        """The last successful run by `moment`, with everything since then in `runs`."""
        inspected = 0
        while True:
            found = last_success(self.runs, moment)
            if not (found and sum(run.start < found.newest for run in self._listed) >= _OVERLAP) and self.fetch():
                continue
            if not found or not (inspect := self._listed[found].inspect):
                return found
            with self._naming_the_stage():
                if (inspected := inspected + 1) > MAX_INSPECTED:
                    raise DataError(
                        f"none of its last {MAX_INSPECTED} green runs is a whole load; "
                        "if they should count, map `partial` or `subset` to success in `statuses`"
                    )
                self._add([inspect(replace(self._listed.pop(found), inspect=None))])

    def ignored_success(self, as_of: datetime) -> tuple[datetime, str] | None:
        """The end of the latest green run since the last load, and why it does not count."""
        loads, last = set(self.runs), last_success(self.runs, as_of)
        others = [listed for run, listed in self._listed.items() if run not in loads or listed.status == PARTIAL]
        found = [
            (listed.end, _why_no_load(listed))
            for listed in [*others, *self._ignored]
            if listed.end and listed.end <= as_of and not (last and last.end and listed.end <= last.end)
            if listed.status == PARTIAL or self.known.get(normalize_status(listed.status)) == "success"
        ]
        return max(found, default=None)

    def fetch(self) -> bool:
        """Add a page, if there is one."""
        with self._naming_the_stage():
            if (page := next(self.pages, None)) is None:
                return False
            self._fetched += 1
            if self._fetched > MAX_PAGES:
                raise DataError(f"the run that is needed is not in the newest {MAX_PAGES} pages of its history")
            self._add(page)
        return True

    def _add(self, page: list[ListedRun]) -> None:
        for listed in page:
            if run := to_run(listed, self.known, self.present):
                self._listed[run] = listed  # once, though pages shift as runs are added
            else:
                self._ignored.append(listed)
            times = (self.oldest, listed.start or listed.end, listed.dated, listed.first_start)
            self.oldest = min(filter(None, times), default=None)
        self.runs = without_old_dates(self._listed)

    @contextmanager
    def _naming_the_stage(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except TieoutError as error:
            error.message, error.at = f"stage `{self.stage.name}`: {error.message}", error.at or self.stage.place()
            raise


def _why_no_load(listed: ListedRun) -> str:
    if listed.status == PARTIAL:
        return "one of its tasks failed (`partial`)"
    return "it ran only a part of the job (`subset`)" if listed.subset else "it loaded no current data"


def open_history(
    stage: StageSpec, spec: FreshnessSpec, context: Context, services: Services, notes: list[str]
) -> History:
    # A queued run has no start. It is known to be there now, which is the moment to judge unless --now is given.
    now = context.suite.now
    present = now if abs(context.real_now - now) < timedelta(minutes=5) else context.real_now
    stated = {normalize_status(word): outcome for word, outcome in (spec.statuses | stage.statuses).items()}
    if stage.commits is not None:
        return History(stage, commits.pages(stage.commits, context.data, notes), commits.STATUSES, present)
    if stage.runs is not None:
        known = logs.STATUSES | stated
        return History(stage, logs.pages(context.data.dataset(stage.runs), known, now, notes), known, present)
    return History(stage, *services.runs(stage, stated), present)


def cut_short(histories: Sequence[History], as_of: datetime, max_age: timedelta) -> Iterator[tuple[History, datetime]]:
    """Fetch what the trace needs. Yields each history that may have lost it, and the moment it must reach.

    A history with no successful run is enough if it spans `max_age`: any run before it would be too old.
    """
    moment = as_of
    for history in reversed(histories):
        history.fetch_back_to(as_of)  # a cause looks at each stage's latest run
        if found := history.fetch_back_to(moment):
            moment = found.start
            continue
        if not history.oldest or history.oldest > as_of - max_age:
            yield history, moment
        moment = as_of
