"""Calculations for the rules template."""

from tieout.core.results.base import Status
from tieout.core.results.rules import BUCKETS, FailingRow, RowRuleResult
from tieout.core.units import say_count, say_percent

SAMPLE_COLUMNS = 8


def counted_buckets(rule: RowRuleResult) -> dict[str, int]:
    """The rows that the rate is taken over, so that the bar and the required rate share a scale."""
    excused = ("null", "empty") if rule.optional else ()
    return {bucket: getattr(rule, bucket) for bucket in BUCKETS if bucket not in excused}


def required_share(rule: RowRuleResult) -> float | None:
    """Where the limit stands on the bar, in percent."""
    counted = sum(counted_buckets(rule).values())
    if rule.max_failures is not None and counted:
        return max(0, 100 * (1 - rule.max_failures / counted))
    return rule.required_rate


def format_limit(rule: RowRuleResult) -> str:
    """The rule's limit in words, with the reason if the overall rate reaches it and the rule still fails."""
    each = " in each segment" if rule.segments else ""
    if rule.required_rate is None:
        return f"at most {say_count(rule.max_failures or 0)} may fail{each}"
    if not each and rule.status is Status.WARN and rule.rate is not None and rule.rate >= rule.required_rate:
        return f"fails below {say_percent(rule.required_rate)}"
    return f"{say_percent(rule.required_rate)} required{each}"


def is_judged(name: str, rule: RowRuleResult) -> bool:
    """Whether the rule is about this column, alone or in a combination."""
    judged = (rule.column or "").casefold()
    return name.casefold() in (judged, *judged.split(", "))


def sample_columns(rule: RowRuleResult, sample: FailingRow) -> list[str]:
    """The columns to show of a failing row, always including the rule's own."""
    return sorted(sample.row, key=lambda name: not is_judged(name, rule))[:SAMPLE_COLUMNS]
