"""The scope of a compare: its two sides, and every setting that lets a difference through."""

import re

from tieout.checks.scope import dataset_scope
from tieout.core.privacy import MASK
from tieout.core.results.scope import ColumnScope, Scope
from tieout.core.units import format_duration
from tieout.datasets.session import Session
from tieout.suite.compare import CompareSpec, PairSpec


def scope(spec: CompareSpec, session: Session) -> Scope:
    masked = {column.casefold() for name in spec.datasets() for column in session.suite.datasets[name].mask}
    allowed = spec.max_differences
    return Scope(
        data=[dataset_scope("source", spec.source, session), dataset_scope("target", spec.target, session)],
        where=str(spec.where) if spec.where else None,
        ignored_columns=list(map(str, spec.ignore)),
        tolerances=list(map(str, spec.tolerance)),
        normalize=list(spec.normalize),
        columns={str(name): _column_scope(name, terms, masked) for name, terms in spec.columns.items()},
        max_differences=f"{allowed.amount:f}{'%' * allowed.is_share}" if allowed.amount else None,
        names=None if spec.names == "exact" else spec.names,
        structure=spec.structure,
        accept=spec.accept,
        recheck=None if spec.recheck is None else format_duration(spec.recheck.total_seconds()),
        totals=list(map(str, spec.totals)),
        strategy=None if spec.strategy == "auto" else spec.strategy,
        identical=spec.identical,
    )


def _column_scope(name: str, terms: PairSpec, masked: set[str]) -> ColumnScope:
    codes = {str("NULL" if code is None else code): result for code, result in (terms.map or {}).items()}
    is_masked = masked & {name.casefold(), *re.findall(r"\w+", f"{terms.source} {terms.target}".casefold())}
    return ColumnScope(
        source=terms.source and terms.source.typed,
        target=terms.target and terms.target.typed,
        map={MASK: MASK} if codes and is_masked else dict(codes),
        tolerance=str(terms.tolerance) if terms.tolerance else None,
        normalize=None if terms.normalize is None else list(terms.normalize),
        read_as=terms.read_as,
    )
