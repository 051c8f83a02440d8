"""`--repair`: a script that would make the target match. Accepted differences are left as they are."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tieout.checks.compare.columns import UNLISTED, ComparedColumn
from tieout.checks.compare.conversion import converted, is_kept
from tieout.checks.compare.match import Differences
from tieout.checks.compare.moved_rows import count_moved
from tieout.checks.compare.plain_text import plain_text
from tieout.checks.compare.sides import Side
from tieout.checks.compare.tolerance import tolerances_of
from tieout.checks.context import Context
from tieout.core.results.base import Status
from tieout.core.results.compare import CompareResult
from tieout.core.types import MOMENTS, Kind, Type
from tieout.core.units import format_count, shortened
from tieout.datasets.dataset import Dataset
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.scripts import script_for
from tieout.engines.structure import TableStructure
from tieout.equality.macros import install_macros
from tieout.local.export import repair_file, write_lines
from tieout.sql.expressions import TRUE, all_of
from tieout.sql.script import HOLE, CannotRepair, filled
from tieout.sql.user_sql import embed
from tieout.suite.compare import CompareSpec

_ROWS_PER_INSERT = 100


def write_repair(
    result: CompareResult,
    spec: CompareSpec,
    sides: Sequence[Side],
    found: Differences,
    masked: Collection[int],
    context: Context,
) -> None:
    """Where no script can be written, the result becomes an error, and keeps its counts."""
    assert context.repair_folder
    path, target = repair_file(context.repair_folder, context.name), context.data.dataset(spec.target)
    try:
        repair = _Repair(spec, target, found)
        if moved := count_moved(spec, context.data, sides, found):
            raise CannotRepair(
                f"`where` picks {format_count(moved)} on one side only, though both sides have the key,"
                " so the script would delete or repeat what needs an update; filter by what has not changed"
            )
        repair.write(path, context.name, masked)
    except CannotRepair as error:
        result.status, result.message = Status.ERROR, f"no repair was written: {error.message}; {result.message}"
        return
    result.repair_file = str(path)
    if repair.unfilled:
        names = shortened(", ".join(f"`{name}`" for name in repair.unfilled), 200)
        result.notes.append(f"the rows that the repair inserts get defaults in the columns not compared: {names}")


class _Repair:
    def __init__(self, spec: CompareSpec, target: Dataset, found: Differences) -> None:
        self._spec, self._target, self._found = spec, target, found
        self._script, self._quote = script_for(target.connection), target.connection.dialect.quote
        if not target.table:
            raise CannotRepair("the target is not a table")
        if not self._script.can_repair:
            raise CannotRepair("scripts are written for PostgreSQL, MySQL, MariaDB, SQLite and DuckDB only")
        self._table = target.connection.table_sql(target.table)
        ((repeats,),) = found.engine.execute(f"SELECT count(*) FROM {found.rows('extra')} WHERE repeated")
        self._has_copies = bool(repeats) if found.keys else bool(found.extra)
        declared = target.connection.table_structure(target.table, types_only=False) or TableStructure()
        self._declared = declared.columns
        computed = {name for name, column in declared.columns.items() if column.is_generated}
        written = [column for column in found.columns if found.missing or found.changed_cells[column.index]]
        self._written = list({c.pair.target.name: c for c in written if c.pair.target.name not in computed}.values())
        self._sought = found.columns if self._has_copies else found.keys if found.changed or found.extra else []

    def write(self, path: Path, check: str, masked: Collection[int]) -> None:
        for column in {column.index: column for column in (*self._sought, *self._written)}.values():
            self._refuse_column(column, masked)
        engine, found = self._found.engine, self._found
        install_macros(engine)
        rows = self._values()
        head = [*self._comments(check), *self._script.begin(str(self._target.zone))]
        parts = [_lines(head), *self._statements(rows), _lines(self._script.commit(found.count))]
        steps = (f"SELECT {step} AS step, place, line FROM ({part})" for step, part in enumerate(parts))
        write_lines(engine, f"SELECT line FROM ({' UNION ALL '.join(steps)}) ORDER BY step, place", path)

    @property
    def unfilled(self) -> list[str]:
        """The target's columns that are not compared, which inserted rows leave to their defaults."""
        compared = {name for column in self._found.columns for name in column.pair.target.names}
        return [column.name for column in self._target.columns if self._found.missing and column.name not in compared]

    def _refuse_column(self, column: ComparedColumn, masked: Collection[int]) -> None:
        name = column.pair.name
        if column.index in masked:
            raise CannotRepair(f"`{name}` is masked, and the script would show its values")
        if column.pair.target.sql:
            raise CannotRepair(f"`{name}` comes through SQL on the target, which cannot be undone")
        type = self._type(column)
        is_converted = self._target.connection.dialect.is_bits(type) and column.stored[1].kind is not type.kind
        if is_converted or (type.native == "set" and column.stored[0].kind is not Kind.TEXT):
            raise CannotRepair(f"`{name}` is converted to be compared, which cannot be undone")

    def _type(self, column: ComparedColumn) -> Type:
        return self._target.types[column.pair.target.name]

    def _values(self) -> str:
        """A table with the new value of each written column as v1, v2, ..., and the old one as o1, o2, ..."""
        found, items, tests = self._found, ["kind", "repeated"], []
        for column in self._written:
            index, name, type = column.index, column.pair.name, self._type(column)
            is_needed = "kind = 'missing'" + f" OR (kind = 'changed' AND d{index})" * bool(found.changed_cells[index])
            conversion, text = converted(column, 0, type, self._script), f"v{index}"
            items += [f"({is_needed}) AS n{index}", f"CASE WHEN {is_needed} THEN {conversion.text} END AS {text}"]
            if column.pair.codes:
                items.append(f"n{index} AND starts_with({column.values[0].sql}, {DUCKDB.text(UNLISTED)}) AS u{index}")
                tests.append((f"u{index}", f"`{name}` has {{}} whose code its `map` does not list"))
            fits = all_of(conversion.fits.replace("{}", text), self._script.can_write(text, type), self._exact(column))
            tests.append((f"{text} IS NOT NULL AND NOT {fits}", f"`{name}` has {{}} that the target cannot hold"))
        items += [f"{plain_text(f't{c.index}', c.stored[1])} AS o{c.index}" for c in self._sought]
        order = "".join(f", if(kind = 'extra', {key.ref(1)}, {key.ref(0)})" for key in found.keys)
        select = f"SELECT {', '.join(items)} FROM {found.table} WHERE kind <> 'close' ORDER BY 1{order}"
        rows = found.engine.store(select)
        counts = ", ".join(["0", *(DUCKDB.count_where(test) for test, _ in tests)])
        for count, (_, cause) in zip(found.engine.execute(f"SELECT {counts} FROM {rows}")[0][1:], tests, strict=True):
            if count:
                raise CannotRepair(format_count(count, "value").join(cause.rsplit("{}", 1)))
        return rows

    def _exact(self, column: ComparedColumn) -> str:
        if self._script.is_loose or tolerances_of(column, self._spec.tolerance):
            return TRUE
        declared = self._declared.get(column.pair.target.name)
        return is_kept(column, f"v{column.index}", self._type(column), declared.type if declared else None)

    def _statements(self, rows: str) -> Iterator[str]:
        """Deletes come first, so that a key is free again before it is inserted."""
        found, table = self._found, self._table

        def each(line: str, condition: str) -> str:
            return f"SELECT rowid AS place, {line} AS line FROM {rows} WHERE {condition}"

        if self._has_copies:
            template = self._script.delete_one(table, list(self._target.types))
            is_copy = "repeated" if found.keys else TRUE
            yield each(filled(template, self._where(found.columns)), f"kind = 'extra' AND {is_copy}")
        if found.extra and found.keys:
            line = filled(f"DELETE FROM {table} WHERE {HOLE};", self._where(found.keys))
            yield each(line, "kind = 'extra' AND NOT repeated")
        if changing := [column for column in self._written if found.changed_cells[column.index]]:
            start = filled(f"UPDATE {table} SET {HOLE}", f"concat_ws(', ', {', '.join(self._assignments(changing))})")
            line = f"{start} || {filled(f' WHERE {HOLE};', self._where(found.keys))}"
            yield each(line, f"kind = 'changed' AND ({' OR '.join(f'n{column.index}' for column in changing)})")
        if found.missing:
            names = ", ".join(self._quote(column.pair.target.name) for column in self._written)
            values = f"concat_ws(', ', {', '.join(map(self._new, self._written))})"
            template = f"INSERT INTO {table} ({names}){self._script.before_values} VALUES\n  ({HOLE});"
            line = filled(template, "string_agg(line, '),\n  (' ORDER BY place)")
            tuples = each(values, "kind = 'missing'")
            yield f"SELECT min(place) AS place, {line} AS line FROM ({tuples}) GROUP BY place // {_ROWS_PER_INSERT}"

    def _new(self, column: ComparedColumn) -> str:
        text = f"v{column.index}"
        return f"if({text} IS NULL, 'NULL', {self._script.literal(text, self._type(column))})"

    def _assignments(self, changing: Sequence[ComparedColumn]) -> Iterator[str]:
        by_name = {column.pair.target.name: column for column in changing}
        for name in dict.fromkeys(
            column.pair.target.name for column in self._found.columns if not column.pair.target.sql
        ):
            quoted = self._quote(name)
            is_stamped = self._script.stamps_updates and self._target.types[name].kind in MOMENTS - {Kind.DATE}
            kept = DUCKDB.text(f"{quoted} = {quoted}") if is_stamped else "NULL"
            if column := by_name.get(name):
                yield f"if(n{column.index}, {filled(f'{quoted} = {HOLE}', self._new(column))}, {kept})"
            elif is_stamped:
                yield kept

    def _where(self, columns: Sequence[ComparedColumn]) -> str:
        """Finds a row by the target's own values, among the rows that were compared."""
        tests = []
        for column in columns:
            name, type, text = self._quote(column.pair.target.name), self._type(column), f"o{column.index}"
            equal = filled(self._script.equals(name, type), self._script.literal(text, type))
            tests.append(f"if({text} IS NULL, {DUCKDB.text(f'{name} IS NULL')}, {equal})")
        return f"concat_ws(' AND ', {', '.join([*tests, *map(DUCKDB.text, self._filters())])})"

    def _filters(self) -> Iterator[str]:
        target = self._target
        for sql in filter(None, [target.spec.where, self._spec.where]):
            text = embed(sql, target.connection.dialect, target.zone, target.secrets)
            if target.secrets.scrub(text) != text:
                raise CannotRepair("the script would show a value from the environment, which is in `where`")
            instants = [name for name in target.named(sql) if target.types[name].kind is Kind.INSTANT]
            if instants and str(target.zone) != "UTC" and not self._script.has_session_zone:
                raise CannotRepair(f"the script runs in UTC, so the `where` on `{instants[0]}` would pick other rows")
            yield text

    def _comments(self, check: str) -> list[str]:
        found = self._found
        lines = [
            f"Written by tieout for the check {json.dumps(check)}. Read it, then run it once on the target.",
            f"Rows to delete: {found.extra:,}; to update: {found.changed:,}; to insert: {found.missing:,}.",
        ]
        if self.unfilled:
            lines.append(f"Not compared, so left to their defaults: {', '.join(map(json.dumps, self.unfilled))}.")
        return [f"-- {line}" for line in lines]


def _lines(lines: Sequence[str]) -> str:
    text = DUCKDB.text("\n".join(lines))
    return f"SELECT 0 AS place, {text} AS line"
