"""Two datasets on one server: identical rows cancel out there, and only the rest comes to DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tieout.checks.compare.checksum import Sifted
from tieout.checks.compare.column_mapping import Pair
from tieout.checks.compare.fingerprint import Term, identity, printed
from tieout.checks.compare.sides import Side
from tieout.core.errors import DataError
from tieout.core.types import TEXT, Column, Kind, Type
from tieout.datasets.session import Session
from tieout.engines.base import Relation
from tieout.local.infer_types import spelled
from tieout.sql.dialect import Dialect

_COUNTS = [Column(name, Type(Kind.INTEGER, "bigint", 19, 0)) for name in ("ns", "nt", "of_keys")]


@dataclass
class _Grouping:
    """Both sides in one UNION ALL, grouped by value. Each group has `s` rows of the source and `t` of the target."""

    sides: Sequence[Side]
    inputs: list[tuple[str, str]] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    outputs: dict[Column, str] = field(default_factory=dict)
    carried: dict[str, Column] = field(default_factory=dict)  # the output that holds s0, t0, ...
    is_complete: bool = True

    @property
    def dialect(self) -> Dialect:
        return self.sides[0].whole.dialect

    def add(self, index: int, pair: Pair) -> None:
        dialect = self.dialect
        source, target = (Term(side.value(index), side.type(index)) for side in self.sides)
        same = identity(dialect, pair, source, target, self.sides[0].dataset.zone)
        self.is_complete &= same.is_complete
        names = [self._input(*part) for part in same.parts]
        self.groups += [dialect.partition_key(name) for name in names] if same.is_text else names
        is_itself = same.parts == [(source.sql, target.sql)]
        if is_itself and same.is_text and source.type.kind is target.type.kind is Kind.TEXT:
            is_grouped = names[0] in self.groups  # and not just a stand-in for it
            self._output(names[0] if is_grouped else self._any(names[0]), TEXT, f"s{index}", f"t{index}")
        elif is_itself and source.type == target.type:
            self._output(names[0], source.type, f"s{index}", f"t{index}")
        else:  # the group does not say what either side held, so that is taken along as text
            name = self._input(printed(dialect, source), printed(dialect, target))
            for side, term in zip("st", (source, target), strict=True):
                type = replace(term.type, as_text=term.type.kind is not Kind.TEXT)
                self._output(self._any(f"CASE WHEN {side} = 1 THEN {name} END"), type, f"{side}{index}")

    def _any(self, text: str) -> str:
        return self.dialect.from_binary_collate(f"MIN({self.dialect.binary_collate(text)})")

    def _input(self, source: str, target: str) -> str:
        self.inputs.append((source, target))
        return f"c{len(self.inputs)}"

    def _output(self, sql: str, type: Type, *holds: str) -> None:
        column = Column(f"v{len(self.outputs)}", type)
        self.outputs[column] = sql
        self.carried |= dict.fromkeys(holds, column)

    def select(self, having: str) -> str:
        dialect = self.dialect
        if len({*self.groups, *self.outputs.values()}) + 3 > dialect.capabilities.max_columns:
            raise DataError("the tables are too wide for their server to compare; split the check with `ignore`")
        halves = []
        for number, side in enumerate(self.sides):
            values = ", ".join(f"{both[number]} AS c{n}" for n, both in enumerate(self.inputs, 1))
            halves.append(f"SELECT {values}, {1 - number} AS s, {number} AS t FROM {side.whole.sql} r")
        outputs = [f"{sql} AS {column.name}" for column, sql in self.outputs.items()]
        outputs += [f"{dialect.cast(f'SUM({side})', dialect.integer_type)} AS n{side}" for side in "st"]
        united = " UNION ALL ".join(halves)
        return f"SELECT {', '.join(outputs)} FROM ({united}) u GROUP BY {', '.join(self.groups)}{having}"

    def side(self, local: Relation, prefix: str) -> Relation:
        """One side's columns of the groups that have come to DuckDB, then `_COUNTS`."""
        values = {}
        for name, output in self.carried.items():
            if name.startswith(prefix):
                type = local.types[output.name]
                values[Column(name, type)] = _respelt(output.name, type) if output.type.as_text else output.name
        return local.select(values | {column: column.name for column in _COUNTS})


def _respelt(value: str, type: Type) -> str:
    return f"'0x' || lower({value})" if type.kind is Kind.BINARY else spelled(value, type.kind)


def sift_on_server(session: Session, sides: Sequence[Side], pairs: Sequence[Pair]) -> Sifted:
    rows, keys = _Grouping(sides), _Grouping(sides)
    for index, pair in enumerate(pairs):
        rows.add(index, pair)
        if pair.is_key:
            keys.add(index, pair)
    engine = sides[0].whole.engine
    local = session.localize(Relation(engine, _wanted(rows, keys), (*rows.outputs, *_COUNTS)))
    rest, repeated = [], []
    for prefix, surplus in (("s", "ns - nt"), ("t", "nt - ns")):
        groups = rows.side(local, prefix)
        columns = groups.columns[: -len(_COUNTS)]
        copies = f"SELECT *, unnest(range({surplus})) FROM {groups.sql} WHERE of_keys = 0"
        rest.append(Relation(session.local, f"(SELECT {', '.join(c.name for c in columns)} FROM ({copies}))", columns))
        repeated.append(f"(SELECT *, n{prefix} AS copies FROM {groups.sql} WHERE of_keys = 1)")
    totals = [engine.rows(f"SELECT COUNT(*) FROM {side.whole.sql} r")[0][0] for side in sides]
    return Sifted(totals, rest, repeated)


def _wanted(rows: _Grouping, keys: _Grouping) -> str:
    """The rows that do not cancel, and the keys that repeat. They travel together, so that they arrive in one type."""
    unequal = f"SELECT g.*, 0 AS of_keys FROM ({rows.select(' HAVING SUM(s) <> SUM(t)')}) g"
    if not keys.groups:
        return f"({unequal})"
    # Where the server cannot be sure which keys are equal, any of them may repeat.
    repeats = keys.select(" HAVING SUM(s) > 1 OR SUM(t) > 1" if keys.is_complete else "")
    padded = ", ".join(column.name if column in keys.outputs else "NULL" for column in rows.outputs)
    return f"({unequal} UNION ALL SELECT {padded}, ns, nt, 1 FROM ({repeats}) k)"
