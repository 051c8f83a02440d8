"""Finds, where one side lives, the keys that it may hold more than once."""

from collections.abc import Sequence

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.fingerprint import ServerValue, normalized_text
from tieout.checks.compare.row_text import is_shifted
from tieout.checks.compare.sides import Side
from tieout.core.types import MOMENTS, Kind
from tieout.equality.canonical import ADDRESSES
from tieout.equality.nested import RANGES
from tieout.sql.expressions import Select


def repeated_keys(pairs: Sequence[ColumnPair], own: Side, other: Side) -> Select | None:
    """The key's values, then their number of rows. None if no key repeats.

    Where only DuckDB can tell which keys are equal, this gives them all.
    """
    keys = [pair for pair in pairs if pair.is_key]  # they come first
    if not keys:
        return None
    dialect, rows = own.whole.dialect, f"{own.whole.sql} t"
    values = [own.intact(index) for index in range(len(keys))]
    if not all(_is_exact(pair, index, own, other) for index, pair in enumerate(keys)):
        return Select([*values, "1"], rows)
    groups = []
    for index, pair in enumerate(keys):
        if own.type(index).kind is Kind.TEXT:
            values[index] = normalized_text(dialect, ServerValue(values[index], own.type(index)), pair.normalize)
            groups.append(dialect.partition_key(values[index]))
        else:
            groups.append(dialect.bytes_key(values[index]) if own.type(index).kind is Kind.BINARY else values[index])
    repeats = "COUNT(*) > 1"
    if not own.whole.engine.rows(dialect.select(Select(["1"], rows, group_by=groups, having=repeats, limit=1))):
        return None
    return Select([*values, "COUNT(*)"], rows, group_by=list(dict.fromkeys([*groups, *values])), having=repeats)


def _is_exact(pair: ColumnPair, index: int, own: Side, other: Side) -> bool:
    """Whether two values of this side that its server tells apart are also different to `equality`."""
    type, partner = own.type(index), other.type(index)
    if type.as_text or (pair.codes and own.number == 0):
        return False
    if type.kind is Kind.TEXT:
        is_special = {own.declared(index), other.declared(index)} & {*ADDRESSES, *RANGES}
        return partner.kind is Kind.TEXT and pair.normalize <= {"empty_is_null"} and not (pair.read_as or is_special)
    if type.kind in MOMENTS:  # a time in the hour that the clock skips is also a time of the next hour
        return not is_shifted(index, own, other) and "zero_date_is_null" not in pair.normalize
    if type.kind is Kind.BINARY:
        return partner.kind is Kind.BINARY and "empty_is_null" not in pair.normalize
    return type.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.UUID)
