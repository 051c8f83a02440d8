"""Detects a table or file that is compared with itself, which always passes and means that one URL is wrong."""

from collections.abc import Sequence

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.core.errors import SuiteError
from tieout.datasets.dataset import Dataset
from tieout.datasets.origin import same_file, same_table
from tieout.suite.compare import CompareSpec
from tieout.suite.fields import UserSql


def check_self_comparison(spec: CompareSpec, source: Dataset, target: Dataset, pairs: Sequence[ColumnPair]) -> bool:
    """Raises if both sides are the same rows and columns of one table. Returns whether they are those of one file."""
    if any(pair.source.sql or pair.target.sql or pair.source.name != pair.target.name for pair in pairs):
        return False
    if _filters(source.spec.where, spec.where) != _filters(target.spec.where, spec.where):
        return False
    if same_table(source, target):
        raise SuiteError(f"`{source.spec.table}` would be compared with itself; is one side's connection wrong?")
    return same_file(source, target)


def _filters(*filters: UserSql | None) -> set[str]:
    """The filters' SQL, with variables filled in."""
    return {"".join(p if isinstance(p, str) else p.text for p in sql.parts).strip() for sql in filters if sql}
