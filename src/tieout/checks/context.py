"""What the runner hands to a check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

from tieout.datasets.session import Session
from tieout.local.export import rows_file
from tieout.suite.model import Suite

# Returns this check's metrics, as fractions, for each day from the given one to yesterday, by the day's last run.
Past = Callable[[date], Mapping[date, Mapping[str, str]]]


@dataclass(kw_only=True)
class Context:
    name: str
    suite: Suite  # `suite.now` is the moment to judge
    data: Session
    real_now: datetime
    samples: bool = True  # False: no output will show data values, so none need be fetched
    rows_folder: Path | None = None
    rows_format: str = "csv"
    repair_folder: Path | None = None
    new_entries: Any = None  # for --write-accept, a `compare.accept.writing.NewEntries`, which no other kind may import
    days: int | None = None  # how many days to replay of a freshness check with `at`
    past: Past | None = None  # None without a usable history store
    figures: dict[str, Fraction] = field(default_factory=dict)  # for history to keep, as later days' `past`
    row_files: list[Path] = field(default_factory=list)

    def rows_file(self, part: str) -> Path:
        """Where `--rows` wants this part of the check's rows. It is listed in the result."""
        assert self.rows_folder
        self.row_files.append(rows_file(self.rows_folder, self.name, part, self.rows_format))
        return self.row_files[-1]
