"""Says how far a run has come: the checks done, the rows read and the time left."""

import math
import time
from collections.abc import Collection, Mapping, Sequence

from tieout.core.units import format_count, format_duration
from tieout.datasets.session import Session
from tieout.runner.threads import Sessions

_ROWS_FOR_A_CHECK = 20_000  # starting a check takes about as long as reading this many rows
_QUIET_S = 3  # before this, an estimate is mostly noise


class Progress:
    def __init__(self, sessions: Sessions, names: Sequence[str]) -> None:
        self._sessions, self._names, self._started = sessions, names, time.monotonic()
        members = {name: m for group in sessions.workspace.suite.groups.values() for name, m in group.members.items()}
        self._noun = "tables" if all(name in members for name in names) else "checks"
        self._expected = {name: members[name].expected_rows for name in names if name in members}

    def expect(self, name: str, session: Session) -> None:
        """Ask the catalogs about how many rows a check's tables hold, unless that is known."""
        if name not in self._expected:
            datasets = map(session.dataset, session.suite.checks[name].datasets())
            self._expected[name] = sum(
                max(each.connection.row_estimates(*each.table[:-1]).get(each.table[-1], 0), 0)
                for each in datasets
                if each.table and len(each.table) <= 2
            )

    def __str__(self) -> str:
        running, done = dict(self._sessions.running), dict(self._sessions.rows_read)
        done = {name: rows for name, rows in done.items() if name not in running}
        read = {name: session.log.rows_read for name, session in running.items()}
        rows = sum(done.values()) + sum(read.values())
        left = seconds_left(time.monotonic() - self._started, self._share(done.keys(), read))
        parts = [
            f"{len(done):,} of {len(self._names):,} {self._noun} done" * (len(self._names) > 1),
            f"{format_count(rows)} read" * bool(rows),
            f"about {format_duration(left)} left" if left else "",
        ]
        return "; ".join(
            filter(None, [", ".join(filter(None, parts)), f"running {', '.join(running)}" * bool(running)])
        )

    def _share(self, done: Collection[str], read: Mapping[str, int]) -> float:
        """How much of the work is done. Each check weighs as much as the rows that it is expected to read."""
        rows = {name: self._expected.get(name, 0) for name in self._names}
        finished = sum(rows[name] + _ROWS_FOR_A_CHECK for name in done)
        # The rows that have been read must still be compared.
        finished += sum(min(count, rows[name]) * 9 // 10 for name, count in read.items())
        return finished / (sum(rows.values()) + _ROWS_FOR_A_CHECK * len(rows))


def seconds_left(elapsed: float, share: float) -> int | None:
    """At the pace so far, rounded up to five seconds or to minutes. None while it is too early to tell."""
    if elapsed < _QUIET_S or not 0 < share < 1:
        return None
    left = elapsed * (1 - share) / share
    step = 5 if left < 60 else 60
    return math.ceil(left / step) * step
