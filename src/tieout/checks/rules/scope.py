"""The scope of a rules check: its dataset, those that its rules refer to, and the rules' own filters."""

from tieout.checks.scope import dataset_scope
from tieout.core.results.scope import Scope
from tieout.datasets.session import Session
from tieout.suite.rules import RulesSpec


def scope(spec: RulesSpec, session: Session) -> Scope:
    names = dict.fromkeys(spec.datasets())
    filters = [part.where for rule in spec.rules for part in (rule, rule.same_as) if part and part.where]
    return Scope(
        data=[dataset_scope("data" if name == spec.dataset else "other", name, session) for name in names],
        rule_filters=list(dict.fromkeys(map(str, filters))),
    )
