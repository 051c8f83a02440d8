"""The zones that times are in. Rules can call two times equal only within one."""

from tieout.core.errors import SuiteError
from tieout.core.types import Kind
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.sql.casts import Cast
from tieout.sql.expressions import FALSE, all_of, negated


def zone_of(dataset: Dataset, relation: Relation, name: str, times: Cast) -> str | None:
    """The zone of `times.key`, or None if there are no times. Text with an offset is read in UTC.

    A column that is in two zones is refused.
    """
    if times.type.kind is Kind.INSTANT:
        return "UTC"
    if times.has_offset == FALSE or dataset.zone.key == "UTC":
        return dataset.zone.key
    sorts = {"UTC": times.has_offset, dataset.zone.key: negated(times.has_offset)}
    zones = [
        zone
        for zone, sort in sorts.items()
        if relation.engine.rows(f"SELECT 1 FROM {relation.sql} t WHERE {all_of(times.fits, sort)} LIMIT 1")
    ]
    if len(zones) > 1:
        raise SuiteError(f"`{name}` has times with and without an offset; convert them in its dataset's `query`")
    return next(iter(zones), None)
