"""Reads the rows of some keys again."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.columns import ComparedColumn
from tieout.checks.compare.conversion import converted
from tieout.checks.compare.plain_text import plain_text
from tieout.checks.compare.sides import Side, fetch
from tieout.core.types import Kind
from tieout.datasets.dataset import Dataset
from tieout.datasets.session import Session
from tieout.engines.base import Relation
from tieout.engines.scripts import script_for
from tieout.suite.compare import CompareSpec
from tieout.suite.fields import UserSql

_EXACT = {Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.BINARY}
_ZONELESS = {Kind.DATE, Kind.TIMESTAMP}
_MOST_COLUMNS = 4  # of a table with no key
_MOST_COMBINATIONS = 300  # past these, each column gets a list of its own, which may let other keys through too
_LONGEST_LIST = 1000  # some databases take no more


def key_filter(
    session: Session, sides: Sequence[Side], side: int, keys: Sequence[ComparedColumn], rows: Sequence[str]
) -> str | None:
    """A condition in one side's SQL that holds for at least the keys of both sides' `rows`, if there is one."""
    dataset = sides[side].dataset
    usable = [key for key in keys if _can_filter(key, sides, side)][:_MOST_COLUMNS]
    if dataset.loaded or not usable:
        return None
    script, quote = script_for(dataset.connection), dataset.connection.dialect.quote
    names = [sides[side].names[key.index] for key in usable]
    own, borrowed, fitting, literals = [], [], ["true"], []
    for key, name in zip(usable, names, strict=True):
        type, text = dataset.types[name], f"k{key.index}"
        conversion = converted(key, 1 - side, type, script)
        own.append(f"{plain_text(f'{sides[side].prefix}{key.index}', key.stored[side])} AS {text}")
        borrowed.append(f"{conversion.text} AS {text}")
        fitting.append(f"({text} IS NULL OR {conversion.fits.replace('{}', text)} AND {script.can_write(text, type)})")
        literals.append(f"CASE WHEN {text} IS NOT NULL THEN {script.literal(text, type)} END")
    texts = f"SELECT {', '.join(own)} FROM {rows[side]} UNION SELECT {', '.join(borrowed)} FROM {rows[1 - side]}"
    found = session.local.execute(f"SELECT {', '.join(literals)} FROM ({texts}) WHERE {' AND '.join(fitting)}")
    columns = list(map(quote, names))
    if len(columns) > 1 and 0 < len(found) <= _MOST_COMBINATIONS:
        return " OR ".join(" AND ".join(_among(c, [v]) for c, v in zip(columns, key, strict=True)) for key in found)
    return " AND ".join(_among(column, [key[at] for key in found]) for at, column in enumerate(columns))


def _can_filter(key: ComparedColumn, sides: Sequence[Side], side: int) -> bool:
    """Whether a key that equals one of the other side's is sure to be stored as that converts."""
    pair, dataset = key.pair, sides[side].dataset
    is_respelt = pair.normalize & {"trim", "case"} and any(type.kind is Kind.TEXT for type in key.stored)
    if (pair.source, pair.target)[side].sql or pair.codes or pair.read_as or is_respelt:
        return False
    type, other = dataset.types[sides[side].names[key.index]], key.stored[1 - side].kind
    if dataset.connection.dialect.is_bits(type) or type.native == "enum":
        return False
    if type.kind is Kind.TEXT:
        return other in (Kind.TEXT, Kind.INTEGER, Kind.UUID)
    return type.kind in _EXACT or (type.kind in _ZONELESS and dataset.connection.pushdown)


def _among(column: str, literals: Sequence[str | None]) -> str:
    values = [literal for literal in dict.fromkeys(literals) if literal is not None]
    lists = (values[start : start + _LONGEST_LIST] for start in range(0, len(values), _LONGEST_LIST))
    tests = [f"{column} IN ({', '.join(each)})" for each in lists] + [f"{column} IS NULL"] * (None in literals)
    return f"({' OR '.join(tests) or '1 = 0'})"


def read_rows(
    session: Session,
    spec: CompareSpec,
    first: Sequence[Side],
    pairs: Sequence[ColumnPair],
    filters: Sequence[str | None],
) -> list[Relation]:
    """Each side's rows in the session's snapshots, brought to its DuckDB. A file stays as it was in `first`."""
    source, target = (
        filtered(session.dataset(name), condition) for name, condition in zip(spec.datasets(), filters, strict=True)
    )
    sides = fetch(session, source, target, pairs, spec.where)
    return [
        old.numbered() if old.dataset.loaded else copied(session, new) for old, new in zip(first, sides, strict=True)
    ]


def copied(session: Session, side: Side) -> Relation:
    return replace(side, whole=session.localize(side.whole)).numbered()


def filtered(dataset: Dataset, condition: str | None) -> Dataset:
    if condition is None:
        return dataset
    own = dataset.spec.where
    where = UserSql(("(", *own.parts, f"\n) AND ({condition})") if own else (condition,))
    return replace(dataset, spec=dataset.spec.model_copy(update={"where": where}))
