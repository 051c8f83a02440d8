"""The scope of a profile: its one or two datasets, and the columns that it is limited to."""

from tieout.checks.scope import dataset_scope
from tieout.core.results.scope import Scope
from tieout.datasets.session import Session
from tieout.suite.profile import ProfileSpec


def scope(spec: ProfileSpec, session: Session) -> Scope:
    roles = zip(("data", "against"), spec.datasets(), strict=False)
    return Scope(
        data=[dataset_scope(role, name, session) for role, name in roles],
        only_columns=list(map(str, spec.columns or [])),
    )
