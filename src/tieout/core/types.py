"""Column types as tieout sees them, whatever the database calls them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from tieout.core.errors import Place, SuiteError, unknown

MAX_COLUMNS = 5000


class Kind(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"  # carries no zone
    INSTANT = "instant"
    TIME = "time"
    INTERVAL = "interval"
    BINARY = "binary"
    UUID = "uuid"
    JSON = "json"
    ARRAY = "array"
    OTHER = "other"


NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT})
MOMENTS = frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT})


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    native: str = ""  # the database's own name for it, in lower case
    precision: int | None = None  # digits of an integer or decimal (None: no limit); bits of a float
    scale: int | None = None
    # The SQL value is text in the canonical format, because the engine's type could not hold every value:
    # a zero date, a 50-digit decimal, a SQLite column of mixed content.
    as_text: bool = False
    mixed: bool = False  # text, some of whose cells were numbers or booleans in the source

    @property
    def is_text(self) -> bool:
        """Whether the SQL value is text."""
        return self.kind is Kind.TEXT or self.as_text

    @property
    def single(self) -> bool:
        return self.kind is Kind.FLOAT and self.precision == 32


TEXT = Type(Kind.TEXT)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: Type


def find_name(name: str, names: Sequence[str], what: str, at: Place | None = None) -> str:
    """The one of `names` that is meant: letter case counts only where it must."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.casefold()]
    if len(alike) > 1:
        raise SuiteError(f"{what} `{name}` could be `{alike[0]}` or `{alike[1]}`; match its letter case", at)
    if not alike:
        # In a file with no header line, the columns' names are its first row.
        raise unknown(what, name, names, at, are_data=what == "column")
    return alike[0]


def find_column(name: str, columns: Sequence[Column], at: Place | None = None) -> Column:
    by_name = {column.name: column for column in columns}
    return by_name[find_name(name, list(by_name), "column", at)]
