"""Each stage's runs, fetched newest first and no further back than the trace needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tieout.checks.context import Context
from tieout.checks.freshness import logs
from tieout.checks.freshness.trace import last_success
from tieout.core.errors import Cancelled, DataError, TieoutError
from tieout.services import Services
from tieout.services.runs import Pages, Run, settled, spelling
from tieout.suite.freshness import FreshnessSpec, Outcome, StageSpec

MAX_PAGES = 400
# Pages go by start, and a run that started before the one found may have ended after it.
_OVERLAP = 10


@dataclass
class History:
    stage: StageSpec
    pages: Pages
    known: Mapping[str, Outcome]
    present: datetime
    runs: list[Run] = field(default_factory=list)
    _fetched: int = 0

    def reach(self, moment: datetime) -> Run | None:
        """The last successful run by `moment`, with everything since then in `runs`."""
        while True:
            found = last_success(self.runs, moment)
            if (found and sum(run.start < found.start for run in self.runs) >= _OVERLAP) or not self.fetch():
                return found

    def fetch(self) -> bool:
        """Add a page, if there is one."""
        with self._naming_the_stage():
            if (page := next(self.pages, None)) is None:
                return False
            self._fetched += 1
            if self._fetched > MAX_PAGES:
                raise DataError(f"the run that is needed is not in the newest {MAX_PAGES} pages of its history")
            runs = (settled(listed, self.known, self.present) for listed in page)
            self.runs = list(dict.fromkeys([*self.runs, *filter(None, runs)]))  # pages shift as runs are added
        return True

    @contextmanager
    def _naming_the_stage(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except TieoutError as error:
            error.message, error.at = f"stage `{self.stage.name}`: {error.message}", error.at or self.stage.place()
            raise


def open_history(stage: StageSpec, spec: FreshnessSpec, context: Context, services: Services) -> History:
    # A queued run has no start. It is known to be there now, which is the moment to judge unless --now is given.
    now = context.suite.now
    present = now if abs(context.real_now - now) < timedelta(minutes=5) else context.real_now
    stated = {spelling(word): outcome for word, outcome in (spec.statuses | stage.statuses).items()}
    if stage.runs is not None:
        known = logs.STATUSES | stated
        return History(stage, logs.pages(context.data.dataset(stage.runs), known, now), known, present)
    return History(stage, *services.runs(stage, stated), present)


def cut_short(histories: Sequence[History], as_of: datetime, max_age: timedelta) -> Iterator[tuple[History, datetime]]:
    """Fetch what the trace needs. Yields each history that may have lost it, and the moment it must reach.

    A history with no successful run is enough if it spans the promise: any run before it would be too old.
    """
    moment = as_of
    for history in reversed(histories):
        if found := history.reach(moment):
            moment = found.start
            continue
        if not any(run.start <= as_of - max_age for run in history.runs):
            yield history, moment
        moment = as_of
