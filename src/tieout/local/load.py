"""Streams the rows of another database into the run's DuckDB."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.core.types import Column
from tieout.engines.base import BatchFormat, Connection, Relation
from tieout.local.engine import LocalEngine


def localize(relation: Relation, local: LocalEngine) -> Relation:
    """The same rows in `local`. Some types may have become `as_text`."""
    if relation.engine is local:
        return relation
    select = f"SELECT {', '.join(map(relation.ref, relation.types))} FROM {relation.sql} t"
    return load(relation.engine, select, relation.columns, local)


def load(source: Connection, select: str, columns: Sequence[Column], local: LocalEngine) -> Relation:
    """The rows of a SELECT, whose columns are `columns` in order, as a table of `local`."""
    from tieout.local.dynamic import load_dynamic
    from tieout.local.printed import load_printed

    into = local.sibling()  # so that two datasets can be read at once
    with source.stream(select, columns) as batches:
        if source.batch_format is BatchFormat.EXACT:
            loaded = into.load(next(batches).schema, batches, columns)
        elif source.batch_format is BatchFormat.DYNAMIC:
            loaded = load_dynamic(batches, columns, into)
        else:
            loaded = load_printed(batches, columns, into, hex=source.batch_format is BatchFormat.PRINTED_HEX)
    return replace(loaded, engine=local)
