"""Gives checks their metrics of earlier days, and collects this run's for history."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from functools import cache

from tieout.checks.context import Past
from tieout.datasets.session import Session
from tieout.history.repository import Repository
from tieout.history.store import HistoryError


@dataclass
class Baselines:
    repository: Repository | None = None
    location_error: str | None = None  # why there is no repository, unless history is off
    metrics: dict[str, dict[str, Fraction]] = field(default_factory=dict)  # of this run, by check

    def past(self, check: str, session: Session) -> Past | None:
        """The check's `Context.past`."""

        def read(first: date) -> Mapping[date, Mapping[str, str]]:
            try:
                if not self.repository:
                    raise HistoryError(str(self.location_error))
                return {} if session.dry_run else self.repository.past(check, first, session.local.stop_if_cancelled)
            except HistoryError as error:
                raise HistoryError(f"a baseline needs history, but {error.message}") from None

        return cache(read) if self.repository or self.location_error else None
