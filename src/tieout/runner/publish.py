"""What becomes of a result: it is recorded, and told. Neither ever changes the verdict."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date

from tieout.core.errors import TieoutError
from tieout.core.privacy import conceal
from tieout.core.results.base import RunResult
from tieout.history.location import locate
from tieout.history.repository import Repository
from tieout.history.store import HistoryError
from tieout.report.visible import visible
from tieout.runner.checks import Baselines, Options
from tieout.suite.model import Suite


class Keeper:
    def __init__(self, suite: Suite, options: Options) -> None:
        self.suite, self.options = suite, options
        self.ledger: Repository | None = None
        self.mistake: str | None = None  # in where the history is
        try:
            location = locate(suite, options.history)
            self.ledger = Repository(suite, location) if location else None
        except TieoutError as error:
            self.mistake = error.message
        self.baselines = Baselines(self._past if self.ledger or self.mistake else None)

    def _past(self, check: str, stop_if_cancelled: Callable[[], None], first: date) -> Mapping[date, Mapping[str, str]]:
        try:
            if not self.ledger:
                raise HistoryError(str(self.mistake))
            return {} if self.options.dry_run else self.ledger.past(check, first, stop_if_cancelled)
        except HistoryError as error:
            raise HistoryError(f"a baseline needs history, but {error.message}") from None

    def keep(self, result: RunResult) -> RunResult:
        """The result with its trends."""
        if self.options.dry_run:
            return result
        if self.mistake:
            self.say(f"this run is not recorded: {self.mistake}")
        memory = self.ledger
        if self.ledger:
            trends = {}
            with suppress(HistoryError):  # recording will say what is wrong, if it matters
                trends = self.ledger.trends(result.checks)
            try:
                self.ledger.record(result, self.baselines.metrics)
            except HistoryError as error:
                self.say(f"this run is not recorded: {error}")
                memory = None
            result = replace(result, checks=[replace(c, trends=trends.get(c.name, {})) for c in result.checks])
        self.tell(result, memory)
        return result

    def tell(self, result: RunResult, memory: Repository | None) -> None:
        if self.suite.alerts and self.options.alerts and not self.options.dry_run:
            from tieout.alerts import tell

            tell(self.suite, result, memory, self.say)

    def say(self, words: str) -> None:
        """On standard error, with no data values or secrets."""
        with suppress(OSError, ValueError):  # it may be closed
            print(f"tieout: {visible(self.suite.secrets.scrub(conceal(words)))}", file=sys.stderr)

    def close(self) -> None:
        if self.ledger:
            self.ledger.store.close()
