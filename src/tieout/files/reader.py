"""From a dataset's `file` to rows in DuckDB."""

import os
import pkgutil
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from tieout.core.errors import DataError, SuiteError
from tieout.core.types import NUMBERS, TEXT, Column, Kind
from tieout.core.units import say_count
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.files.dates import formats_by_column
from tieout.files.loaded import Loaded
from tieout.files.locate import locate
from tieout.files.source import Part, Source
from tieout.files.spelling import Speller
from tieout.files.union import unite
from tieout.suite.files import FileOptions
from tieout.suite.formats import DEFAULT_FORMAT, FORMATS, Format, format_by_suffix, stated_format
from tieout.suite.sources import DatasetSpec


def read_file(spec: DatasetSpec, engine: DuckDB) -> Loaded:
    remarks: list[str] = []
    left_out: list[str] = []
    sources = locate(spec, engine, remarks, left_out)
    format = _format(spec, sources)
    versions = {source.name: source.version for source in sources}
    parts: list[Part] = pkgutil.resolve_name(format.reader)(sources)
    _refuse_changed(sources, versions)
    union = unite(engine, parts, spec.null_values, remarks)
    relation = _with_dates_as_text(union.relation, spec)
    stored = all(part.stored for part in parts)
    copied = stored and not format.in_place
    if copied and len(parts) > 1:
        relation = _as_one_table(engine, relation)
    notes = _gathered(remarks)
    if spec.skip:
        notes.insert(0, f"{sources[0].name}: skipped {say_count(spec.skip, 'line')} at the top")
    # Numbers among text say nothing of how the text is spelt. Once that is settled, they are written its way.
    text_alone = _with_fractions(relation, union.flags, lambda name: "NULL")
    speller = Speller(spec, text_alone, parts, notes, guess=not format.typed)
    relation = _with_fractions(relation, union.flags, partial(_respelt, relation, speller, engine))
    return Loaded(
        relation,
        notes,
        blank_is_null=format.blank_is_null,
        respell=speller.respell,
        spelling=speller.spelling,
        stored=stored,
        verify=partial(_refuse_changed, [] if copied else sources, versions),
        paths=[source.name if "://" in source.name else os.path.abspath(source.name) for source in sources],  # noqa: PTH100
        left_out=left_out,
        lacking=union.lacking,
        unreadable={name.casefold(): why for part in reversed(parts) for name, why in part.unreadable.items()},
        decode_rest=partial(_decode_rest, parts),
        narrow=union.narrow if relation is union.relation else None,
    )


def _format(spec: DatasetSpec, sources: list[Source]) -> Format:
    """The one format of these files. Raise if a key of the dataset does not apply to it."""
    first, *others = sources
    stated = stated_format(dict(spec))
    format = stated or _detect_format(first)
    for other in () if stated else others:
        if _detect_format(other) is not format:
            raise DataError(f"{first.name} and {other.name} differ in format; narrow the glob, or set `format`")
    for key in sorted(spec.model_fields_set & FileOptions.model_fields.keys() - format.keys):
        if key != "header" or spec.header is not False:  # `header: false` is true of a format without one
            raise SuiteError(f"`{key}` does not apply to {first.name}, which is read as {format.name}", spec.place(key))
    return format


def _detect_format(source: Source) -> Format:
    if format := format_by_suffix(source.name):
        return format
    with source.open() as file:
        start = file.read(16)
    return next((format for format in FORMATS.values() if start.startswith(format.signatures)), DEFAULT_FORMAT)


def _decode_rest(parts: list[Part], engine: DuckDB, read: Collection[str]) -> None:
    for part in parts:
        part.decode_rest(engine, read)


def _refuse_changed(sources: list[Source], versions: dict[str, object]) -> None:
    for source in sources:
        if source.version != versions[source.name]:
            raise DataError(f"{source.name} changed while it was being read; try again once it is whole")


def _with_dates_as_text(relation: Relation, spec: DatasetSpec) -> Relation:
    """A column of numbers such as 20240131 that `date_format` names is text, like any other spelling of dates."""
    named = formats_by_column(spec, relation.columns) if isinstance(spec.date_format, dict) else {}
    numbers = {name for name in named if relation.types[name].kind in NUMBERS}
    values = {
        Column(name, TEXT if name in numbers else type): relation.to_text(name)
        if name in numbers
        else relation.ref(name)
        for name, type in relation.types.items()
    }
    return relation.select(values) if numbers else relation


def _with_fractions(relation: Relation, flags: dict[str, str], written: Callable[[str], str]) -> Relation:
    """Drop the flags of `Union`, and put `written(column)` in the place of each flagged number that has a point."""
    values = {column: relation.ref(column.name) for column in relation.columns if column.name not in flags.values()}
    for column, value in values.items():
        if flag := flags.get(column.name):
            is_fraction = f"{relation.ref(flag)} AND contains({value}, '.')"
            values[column] = f"CASE WHEN {is_fraction} THEN {written(column.name)} ELSE {value} END"
    return relation.select(values) if flags else relation


def _respelt(relation: Relation, speller: Speller, engine: DuckDB, name: str) -> str:
    mark = speller.spelling(engine, name, Kind.DECIMAL).keys.get("decimal", ".")
    return f"replace({relation.ref(name)}, '.', '{mark}')"


def _as_one_table(engine: DuckDB, relation: Relation) -> Relation:
    """Many small tables are quicker to read as one."""
    pieces = list(engine.created)
    table = engine.store(f"FROM {relation.sql}")
    for piece in pieces:
        engine.execute(f"DROP TABLE IF EXISTS {piece}")
    return replace(relation, sql=table)


def _gathered(remarks: list[str]) -> list[str]:
    """What holds for many files of a glob is said once."""
    names: dict[str, list[str]] = {}
    for remark in remarks:
        name, _, said = remark.partition(": ")
        names.setdefault(said, []).append(name)
    return [f"{first}{f' and {len(more):,} more' if more else ''}: {said}" for said, (first, *more) in names.items()]
