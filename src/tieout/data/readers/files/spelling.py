"""Settles once, for each text column, how it writes numbers and dates."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from tieout.core.errors import DataError
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.data.database import Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.files import dates, numbers
from tieout.data.readers.files.source import Part
from tieout.data.readers.loaded import Spelling
from tieout.suite.sources import DatasetSpec

_SAMPLE_ROWS = 100_000


class Speller:
    def __init__(
        self, spec: DatasetSpec, relation: Relation, parts: Sequence[Part], notes: list[str], *, guess: bool
    ) -> None:
        """Unless `guess`, text is respelt only where the dataset's keys say how."""
        self._spec, self._relation, self._notes, self._guess = spec, relation, notes, guess
        self._file = parts[0].name
        self._delimiters = {part.delimiter for part in parts}
        self._parts = parts
        self._portable = frozenset.intersection(*(part.settled for part in parts))
        self._formats = dates.formats_by_column(spec, relation.columns)
        self._settled: dict[tuple[str, Kind], Spelling] = {}
        self._locks: defaultdict[tuple[str, Kind], threading.Lock] = defaultdict(threading.Lock)

    def respell(self, engine: DuckDB, name: str, value: str, wanted: Kind) -> str:
        spelling = self.spelling(engine, name, wanted)
        if spelling.doubt:
            raise DataError(f"`{name}` of {self._file} {spelling.doubt}", self._spec.place())
        if spelling.note and (note := f"{self._file}: `{name}` {spelling.note}") not in self._notes:
            self._notes.append(note)
        return spelling.rewrite(value)

    def spelling(self, engine: DuckDB, name: str, wanted: Kind) -> Spelling:
        kind = Kind.DECIMAL if wanted in NUMBERS else Kind.TIMESTAMP if wanted in MOMENTS else wanted
        if self._relation.types[name].kind is not Kind.TEXT or name in self._portable:
            return Spelling()
        with self._locks[name, kind]:
            if (name, kind) not in self._settled:
                self._settled[name, kind] = self._settle(engine, name, kind)
        return self._settled[name, kind]

    def _settle(self, engine: DuckDB, name: str, kind: Kind) -> Spelling:
        spec, relation = self._spec, self._relation
        if kind is Kind.TIMESTAMP and name in self._formats:
            return dates.stated(self._formats[name])
        told = kind is Kind.DECIMAL and (spec.decimal or spec.thousands is not None)
        if kind not in (Kind.DECIMAL, Kind.TIMESTAMP, Kind.TIME) or not (self._guess or told):
            return Spelling()
        values = f"(SELECT {relation.ref(name)} AS v FROM {relation.sql})"
        if not told and self._starts_plain(engine, values, kind):
            return Spelling()
        if kind is Kind.DECIMAL:
            return numbers.settle(engine, values, spec, lambda: self._commas_likely(engine, name))
        return dates.settle(engine, values) if kind is Kind.TIMESTAMP else dates.settle_clock(engine, values)

    def _starts_plain(self, engine: DuckDB, values: str, kind: Kind) -> bool:
        """Spares a large comma-separated file a parse for each column. Later values in another spelling fit no type."""
        if any(part.stored for part in self._parts) or self._delimiters != {","}:
            return False
        if kind is Kind.DECIMAL and not all(part.comma_free() for part in self._parts):
            return False
        matching = engine.dialect.matches("v", numbers.PLAIN if kind is Kind.DECIMAL else dates.PLAIN[kind])
        sample = f"SELECT count(v), count(CASE WHEN {matching} THEN 1 END) FROM (FROM {values} LIMIT {_SAMPLE_ROWS})"
        [(filled, fitting)] = engine.execute(sample)
        return bool(filled == fitting >= _SAMPLE_ROWS // 10)

    def _commas_likely(self, engine: DuckDB, name: str) -> bool:
        """Whether anything but this column suggests that the file comes from where decimals have a comma."""
        if ";" in self._delimiters:
            return True
        relation = self._relation
        others = [relation.ref(c.name) for c in relation.columns if c.type.kind is Kind.TEXT and c.name != name]
        shares = [f"avg({engine.dialect.matches(other, numbers.ONLY_COMMA)}::INTEGER)" for other in others]
        return bool(others) and any(
            (share or 0) > 0.5 for share in engine.execute(f"SELECT {', '.join(shares)} FROM {relation.sql}")[0]
        )
