"""The column that `references` names, brought to the engine in which the rule runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tieout.checks.rules.column import BoundColumn
from tieout.checks.rules.rule import Rule
from tieout.checks.rules.scan import select
from tieout.core.errors import SuiteError
from tieout.core.types import Kind
from tieout.datasets.bits import bit_conversion
from tieout.datasets.session import Session
from tieout.engines.base import Engine, Relation
from tieout.equality.native import has_exact_equality
from tieout.sql.capabilities import Unsupported


def child_conversion(rule: Rule, session: Session) -> Callable[[Relation], Relation] | None:
    """For a column of bit strings: the function that gives it the type of the column that it references."""
    if not (rule.spec.references and _converts_bits(rule)):
        return None
    target, child = rule.spec.references, rule.columns[0]
    if not rule.dataset.connection.dialect.is_bits(rule.dataset.types[child]):
        return None
    dataset = session.dataset(target.dataset)
    return bit_conversion(rule.dataset, dataset, [(child, None, dataset.column(target.column_or(child)).name, None)])


def _converts_bits(rule: Rule) -> bool:
    """Whether no other test of the rule needs the column as it is stored."""
    return {*rule.spec.tests} <= {"references", "not_null", "not_empty", "sql"}


def parent_of(rule: Rule, engine: Engine, session: Session) -> BoundColumn | None:
    if not (target := rule.spec.references):
        return None
    dataset = session.dataset(target.dataset)
    name = dataset.column(target.column_or(rule.columns[0])).name
    if dataset is rule.dataset and name == rule.columns[0]:
        raise SuiteError("`references` names this very column, so it could not fail", rule.spec.place("references"))
    relation = dataset.select([name])
    if _converts_bits(rule):
        relation = bit_conversion(dataset, rule.dataset, [(name, None, rule.columns[0], None)])(relation)
    parent = BoundColumn(dataset, relation, name, rule.spec.type, rule.spec.ignore_case)
    if relation.engine is engine:
        return parent
    if engine is not session.local:
        raise Unsupported(f"`{dataset.name}` is not on the same connection as `{rule.dataset.name}`")
    if has_exact_equality(parent.type):  # then each value need be copied only once
        with suppress(Unsupported):
            stored = BoundColumn(dataset, relation, name)
            keys = [parent.sql, *([stored.key(for_sort=True)] if parent.type.kind in (Kind.TEXT, Kind.BINARY) else [])]
            distinct = replace(relation, sql=f"({select(relation, [parent.sql], group_by=keys)})")
            return replace(parent, relation=session.localize(distinct))
    return replace(parent, relation=session.localize(relation))
