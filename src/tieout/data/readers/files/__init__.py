"""From a dataset's `file` to rows in DuckDB."""

from dataclasses import replace

from tieout.data.database import Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.data.readers.files.locate import format_of, locate
from tieout.data.readers.files.source import Part, Source
from tieout.data.readers.files.spelling import Speller
from tieout.data.readers.files.union import unite
from tieout.data.readers.loaded import Loaded
from tieout.suite.files import Format
from tieout.suite.sources import DatasetSpec

__all__ = ["read_file"]


def read_file(spec: DatasetSpec, engine: DuckDB) -> Loaded:
    remarks: list[str] = []
    sources = locate(spec, engine, remarks)
    format = format_of(sources)
    parts = _parts(sources, format)
    relation = unite(engine, parts, spec.null_values, remarks)
    stored = all(part.stored for part in parts)
    relation = _named(engine, relation, copy=len(parts) > 1 and stored and format != "parquet")
    notes = _gathered(remarks)
    speller = Speller(spec, relation, parts, notes, guess=format != "parquet")
    blank_is_null = format not in ("parquet", "jsonl")
    return Loaded(relation, notes, blank_is_null, speller.respell, speller.spelling, stored)


def _parts(sources: list[Source], format: Format) -> list[Part]:
    if format == "parquet":
        from tieout.data.readers.files.parquet import read_parquet

        return read_parquet(sources)
    if format == "jsonl":
        from tieout.data.readers.files.json_lines import read_json_lines as read
    elif format == "excel":
        from tieout.data.readers.files.excel import read_excel as read
    elif format == "fixed":
        from tieout.data.readers.files.fixed_width import read_fixed_width as read
    else:
        from tieout.data.readers.files.delimited import read_delimited

        return [read_delimited(source, "\t" if format == "tsv" else ",") for source in sources]
    return [read(source) for source in sources]


def _named(engine: DuckDB, relation: Relation, *, copy: bool) -> Relation:
    """Many small tables are quicker to read as one."""
    if not copy:
        return relation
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
