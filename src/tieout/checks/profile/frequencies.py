"""A column grouped into its values `v` and their counts `n`. Every figure is computed from this.

So a pattern is tried once for each value, not once for each row.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from tieout.core.results.profile import ValueCount
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Column, Kind, Type
from tieout.datasets.session import Session
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.sql.dialect import Dialect
from tieout.sql.display import display_text
from tieout.sql.expressions import TRUE

FETCHED_VALUES = 10_000  # a counts up to this long is fetched, which spares its server all further scans
LONGEST_VALUE = 1000  # characters that a result keeps of one value

_COUNT = Column("n", Type(Kind.INTEGER, precision=19, scale=0))
# Not every engine can group or order the other kinds, so those are tallied as they print.
_COMPARABLE = NUMBERS | MOMENTS | {Kind.TIME}


@dataclass(frozen=True)
class Frequencies:
    relation: Relation
    cleanup: ExitStack

    @property
    def dialect(self) -> Dialect:
        return self.relation.dialect

    @property
    def type(self) -> Type:
        return self.relation.types["v"]

    @property
    def key(self) -> str:
        """What orders the values."""
        return self.dialect.binary_collate("v") if self.type.is_text else "v"

    def rows(self, items: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.relation.engine.rows(f"SELECT {items} FROM {self.relation.sql} t {rest}".rstrip())

    def figures(self, aggregates: Mapping[str, str]) -> dict[str, Any]:
        return dict(zip(aggregates, self.rows(", ".join(aggregates.values()))[0], strict=True))

    def rows_where(self, condition: str) -> str:
        return f"COALESCE(SUM(CASE WHEN {condition} THEN n END), 0)"

    def to_text(self, value: str) -> str:
        """SQL for `v` or the like, as text for `shown`."""
        return f"LEFT({value}, {LONGEST_VALUE + 1})" if self.type.is_text else self.dialect.to_text(value, self.type)

    def extreme(self, function: str, value: str = "v") -> str:
        """MIN or MAX, printed."""
        if self.type.is_text:
            return self.to_text(self.dialect.from_binary_collate(f"{function}({self.dialect.binary_collate(value)})"))
        return self.to_text(f"{function}({value})")

    def most_common(self, limit: int, *before_ties: str, type: Type | None = None) -> list[ValueCount]:
        """Ties go to the lesser value. `type` is the column's, if it was tallied as it prints."""
        order = ", ".join(["n DESC", *before_ties, self.key])
        first = f"(SELECT v, n FROM {self.relation.sql} t ORDER BY {order} LIMIT {limit})"  # only these are printed
        rows = self.relation.engine.rows(f"SELECT {self.to_text('v')} AS printed, n FROM {first} t ORDER BY {order}")
        return [ValueCount(value=shown(printed, type or self.type), count=int(count)) for printed, count in rows]

    def where(self, condition: str) -> "Frequencies":
        return self if condition == TRUE else self.mapped("v", self.type, condition)

    def mapped(self, value: str, type: Type, where: str = TRUE) -> "Frequencies":
        """The same counts of other values, which need not be distinct."""
        return replace(self, relation=self.relation.select({Column("v", type): value, _COUNT: "n"}, where))

    def regrouped(self, value: str) -> "Frequencies":
        """The counts of some text that is computed from `v`."""
        return replace(self, relation=_grouped(self.relation, value, TEXT, "SUM(n)"))

    def converted(self, value: str, type: Type) -> "Frequencies":
        """Like `mapped`, for a costly `value` that is to be computed once for each row of the counts."""
        if isinstance(engine := self.relation.engine, DuckDB):
            mapped = self.mapped(value, type)
            return mapped.kept_in(engine, engine.store(f"FROM {mapped.relation.sql}"))
        # Or a server would copy it into each place that names `v`.
        sql = f"(SELECT MIN({value}) AS w, SUM(n) AS m FROM {self.relation.sql} t GROUP BY {self.key})"
        return replace(self, relation=Relation(engine, f"(SELECT w AS v, m AS n FROM {sql} t)", _columns(type)))

    def kept_in(self, engine: DuckDB, table: str) -> "Frequencies":
        """An engine in this process has room for a table of ours, so that nothing is computed twice."""
        self.cleanup.callback(engine.execute, f"DROP TABLE {table}")
        return replace(self, relation=replace(self.relation, sql=table))

    def fetched(self, session: Session) -> "Frequencies":
        """A local copy if it is short. A long one stays on its server."""
        head = replace(self.relation, sql=f"(SELECT v, n FROM {self.relation.sql} t LIMIT {FETCHED_VALUES + 1})")
        copy = replace(self, relation=session.localize(head))
        is_whole = copy.rows("COUNT(*)")[0][0] <= FETCHED_VALUES
        return copy if is_whole and copy.type.as_text == self.type.as_text else self


def frequencies_of(source: Relation, name: str, cleanup: ExitStack) -> Frequencies:
    type = source.types[name]
    if type.is_text or type.kind in _COMPARABLE:
        return Frequencies(_grouped(source, source.ref(name), type, "COUNT(*)"), cleanup)
    return Frequencies(_grouped(source, source.to_text(name), TEXT, "COUNT(*)"), cleanup)


def _grouped(source: Relation, value: str, type: Type, count: str) -> Relation:
    dialect = source.dialect
    key = dialect.binary_collate(value) if type.is_text else value
    sql = f"(SELECT {key} AS v, {count} AS n FROM {source.sql} t GROUP BY 1)"
    if type.is_text and dialect.from_binary_collate("v") != "v":
        sql = f"(SELECT {dialect.from_binary_collate('v')} AS v, n FROM {sql} t)"
    return Relation(source.engine, sql, _columns(type))


def _columns(type: Type) -> tuple[Column, Column]:
    return Column("v", type), _COUNT


def shown(printed: str, type: Type) -> str:
    """What `Frequencies.to_text` gave, as a result holds it."""
    text = display_text(printed, type) or ""
    return f"{text[:LONGEST_VALUE]}…" if len(printed) > LONGEST_VALUE else text
