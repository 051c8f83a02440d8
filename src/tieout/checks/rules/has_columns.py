"""`has_columns`: judged on the dataset's schema and, where that cannot tell, on its values."""

from tieout.checks.rules.rule import Rule
from tieout.core.errors import SuiteError, did_you_mean
from tieout.core.results.base import Status
from tieout.core.results.rules import RuleResult
from tieout.core.types import NUMBERS, Column, Kind
from tieout.core.units import say_count
from tieout.datasets.dataset import Dataset
from tieout.sql.expressions import TRUE, all_of, negated


def judge_columns(rule: Rule) -> RuleResult:
    wanted, dataset = rule.spec.has_columns or [], rule.dataset
    faults = []
    for name in wanted:
        try:
            column = dataset.column(name)
        except SuiteError:
            faults.append(f"no column `{name}`{did_you_mean(name, (column.name for column in dataset.known_columns))}")
            continue
        if files := dataset.loaded and dataset.loaded.lacking.get(column.name):
            more = f" and {say_count(len(files) - 1, 'more file')}" if len(files) > 1 else ""
            faults.append(f"no column `{name}` in {files[0]}{more}")
        if isinstance(wanted, dict) and (fault := _type_fault(dataset, column, wanted[name])):
            faults.append(fault)
    message = "; ".join(faults) or f"has {say_count(len(wanted), 'column')}"
    return RuleResult(name=rule.name, status=rule.failure if faults else Status.PASS, message=message)


def _type_fault(dataset: Dataset, column: Column, kind: Kind) -> str | None:
    stored = Kind.TIMESTAMP if column.type.kind is Kind.INSTANT else column.type.kind
    if stored is kind:
        return None
    # A delimited file declares no types, and some databases have one type for all numbers and booleans.
    undeclared = dataset.blank_is_null and stored is Kind.TEXT
    stands_in = (stored is Kind.INTEGER and kind is Kind.BOOLEAN) or (
        stored is Kind.DECIMAL and kind in NUMBERS - {Kind.FLOAT} and not column.type.scale
    )
    if not (undeclared or stands_in):
        return f"`{column.name}` is {stored}, not {kind}"
    relation = dataset.select([column.name])
    fits, value = dataset.read(relation, column.name, kind).fits, relation.ref(column.name)
    if fits == TRUE:
        return None
    misfit = all_of(f"{value} IS NOT NULL", negated(fits))
    ((misfits,),) = relation.engine.rows(f"SELECT COUNT(*) FROM {relation.sql} t WHERE {misfit}")
    return f"`{column.name}` is not {kind} in {say_count(misfits)}" if misfits else None
