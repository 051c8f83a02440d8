"""`kind: rules`."""

from collections import Counter

from tieout.checks.context import Context
from tieout.checks.rules.evaluation import Evaluation
from tieout.checks.rules.failing_rows import write_failing
from tieout.checks.rules.rule import Rule, expand
from tieout.core.results.base import Status, worst
from tieout.core.results.rules import OUTCOMES, RowRuleResult, RuleResult, RulesResult
from tieout.core.units import format_count
from tieout.suite.rules import RulesSpec


def run(spec: RulesSpec, context: Context) -> RulesResult:
    dataset = context.data.dataset(spec.dataset)
    dataset.check_filter()
    rules = expand(spec, dataset, context.suite)
    check = Evaluation(spec, dataset, context)
    check.run(rules)
    if context.rows_folder and check.failed:
        write_failing(check.failed, context)
    results = [check.results[rule] for rule in rules]
    is_empty = check.rows == 0 and not (spec.allow_empty or any(map(_asks_for_no_rows, rules)))
    if_empty = Status(spec.on_fail) if is_empty else Status.PASS
    for result in results:
        if isinstance(result, RowRuleResult) and not result.total:
            outcome = (Status.WARN, "no row meets its `where`") if check.rows else (if_empty, "there are no rows")
            result.status, result.message = outcome
    status = worst([if_empty, *(result.status for result in results)])
    message = _summary(results, check.rows)
    if is_empty and status is not Status.ERROR:
        message = f"{dataset.name} has no rows; `allow_empty: true` would accept that"
    return RulesResult(
        status=status, message=message, dataset=dataset.name, rows=check.rows, rules=results, notes=check.notes
    )


def _asks_for_no_rows(rule: Rule) -> bool:
    return rule.spec.metric == "row_count" and rule.spec.eq == "0" and not rule.spec.where


def _summary(results: list[RuleResult], rows: int | None) -> str:
    status = worst(result.status for result in results)
    worst_rules = [result for result in results if result.status is status]
    if status is Status.PASS:
        return f"{format_count(len(results), 'rule')} passed" + ("" if rows is None else f" on {format_count(rows)}")
    first = worst_rules[0].message if status is Status.ERROR else f"{worst_rules[0].name}: {worst_rules[0].message}"
    others = Counter(result.status for result in results if result is not worst_rules[0])
    more = [
        f"{format_count(others[other], 'more rule' if other is status else 'rule')} {verb}"
        for other, verb in OUTCOMES.items()
        if others[other] and other is not Status.PASS
    ]
    return first + (f" ({', '.join(more)})" if more else "")
