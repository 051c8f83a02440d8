"""Detect, once for each text column, how it writes numbers and dates."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

from tieout.core.errors import DataError
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.engines.base import Relation
from tieout.files import dates, numbers
from tieout.files.input_file import FileTable
from tieout.files.loaded import ValueFormat
from tieout.local.engine import LocalEngine
from tieout.suite.sources import DatasetSpec

_HEAD_ROWS = 1000
_PER_SCAN = 16  # columns
_PLAIN = {Kind.DECIMAL: numbers.are_plain, Kind.TIMESTAMP: dates.are_plain}


class FormatDetector:
    def __init__(
        self, spec: DatasetSpec, relation: Relation, tables: Sequence[FileTable], notes: list[str], *, guess: bool
    ) -> None:
        """Without `guess`, only the formats that the dataset's keys state are used."""
        self._spec, self._relation, self._notes, self._guess = spec, relation, notes, guess
        self._file = tables[0].name
        self._delimiters = {table.delimiter for table in tables}
        self._tables = tables
        self._canonical = frozenset.intersection(*(table.canonical for table in tables))
        self._formats = dates.formats_by_column(spec, relation.columns)
        self._detected: dict[tuple[str, Kind], ValueFormat] = {}
        self._locks: defaultdict[tuple[str, Kind], threading.Lock] = defaultdict(threading.Lock)
        self._plain: dict[tuple[str, Kind], bool] = {}
        self._scanning = threading.Lock()

    def to_canonical(self, engine: LocalEngine, name: str, value: str, wanted: Kind) -> str:
        format = self.value_format(engine, name, wanted)
        if format.ambiguity:
            raise DataError(f"`{name}` of {self._file} {format.ambiguity}", self._spec.place())
        if format.note and (note := f"{self._file}: `{name}` {format.note}") not in self._notes:
            self._notes.append(note)
        return format.rewrite(value)

    def value_format(self, engine: LocalEngine, name: str, wanted: Kind) -> ValueFormat:
        kind = Kind.DECIMAL if wanted in NUMBERS else Kind.TIMESTAMP if wanted in MOMENTS else wanted
        if self._relation.types[name].kind is not Kind.TEXT or name in self._canonical:
            return ValueFormat()
        with self._locks[name, kind]:
            if (name, kind) not in self._detected:
                self._detected[name, kind] = self._detect(engine, name, kind)
        return self._detected[name, kind]

    def _detect(self, engine: LocalEngine, name: str, kind: Kind) -> ValueFormat:
        spec, relation = self._spec, self._relation
        if kind is Kind.TIMESTAMP and name in self._formats:
            return dates.stated(self._formats[name])
        is_stated = kind is Kind.DECIMAL and (spec.decimal or spec.thousands is not None)
        if kind not in (Kind.DECIMAL, Kind.TIMESTAMP, Kind.TIME) or not (self._guess or is_stated):
            return ValueFormat()
        values = f"(SELECT {relation.ref(name)} AS v FROM {relation.sql})"
        if not is_stated and self._is_plain(engine, name, kind):
            return ValueFormat()
        if kind is Kind.DECIMAL:
            return numbers.detect(engine, values, spec, lambda: self._commas_likely(engine, name))
        return dates.detect(engine, values) if kind is Kind.TIMESTAMP else dates.detect_clock(engine, values)

    def _is_plain(self, engine: LocalEngine, name: str, kind: Kind) -> bool:
        """Whether a large file's column is canonical already. One scan answers for many columns, as each parses it."""
        if all(table.stored for table in self._tables) or kind not in _PLAIN:
            return False
        relation = self._relation
        with self._scanning:
            if (name, kind) not in self._plain:
                batch = list(dict.fromkeys([(name, kind), *self._likely_plain(engine)]))[:_PER_SCAN]
                tests = ", ".join(_PLAIN[wanted](relation.ref(column)) for column, wanted in batch)
                self._plain |= zip(batch, engine.execute(f"SELECT {tests} FROM {relation.sql}")[0], strict=True)
        return self._plain[name, kind]

    def _likely_plain(self, engine: LocalEngine) -> list[tuple[str, Kind]]:
        """The columns worth a place in that scan. The first rows only choose them."""
        relation, patterns = self._relation, {Kind.DECIMAL: numbers.PLAIN, Kind.TIMESTAMP: dates.PLAIN}
        texts = [column.name for column in relation.columns if column.type.kind is Kind.TEXT]
        asked = [
            (name, kind) for name in texts[: 8 * _PER_SCAN] for kind in patterns if (name, kind) not in self._plain
        ]
        tests = [f"bool_and({engine.dialect.matches(relation.ref(name), patterns[kind])})" for name, kind in asked]
        head = f"(FROM {relation.sql} LIMIT {_HEAD_ROWS})"
        return list(compress(asked, engine.execute(f"SELECT {', '.join(tests)} FROM {head}")[0])) if asked else []

    def _commas_likely(self, engine: LocalEngine, name: str) -> bool:
        """Whether the delimiter or another column suggests that the file uses decimal commas."""
        if ";" in self._delimiters:
            return True
        relation = self._relation
        others = [relation.ref(c.name) for c in relation.columns if c.type.kind is Kind.TEXT and c.name != name]
        shares = [f"avg({engine.dialect.matches(other, numbers.ONLY_COMMA)}::INTEGER)" for other in others]
        return bool(others) and any(
            (share or 0) > 0.5 for share in engine.execute(f"SELECT {', '.join(shares)} FROM {relation.sql}")[0]
        )
