"""What an engine can do, and the error for work that it cannot."""

from dataclasses import dataclass

from tieout.core.errors import QueryError


@dataclass(frozen=True, slots=True)
class Capabilities:
    """There are no defaults: each engine states every one."""

    boolean_values: bool  # a condition can be used as a value, and TRUE and FALSE are literals
    decimal_digits: int | None  # of the widest decimal; None if there is no limit
    decimal_places: int
    max_columns: int  # in one SELECT


class Unsupported(QueryError):
    """The engine cannot do this work, and the message says why. The caller does it in DuckDB, and adds `note`."""

    def note(self, work: str) -> str:
        """For the result. `work` is a noun phrase, such as "the compare"."""
        return f"{work} ran in DuckDB, on a copy of the rows, because {self.message}"
