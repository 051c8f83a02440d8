"""Decides who is told of a result. `send` in the module named after a channel does the telling."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module

from tieout.alerts.alert import Change, News
from tieout.core.errors import TieoutError
from tieout.core.privacy import conceal
from tieout.core.results.base import RunResult, Status, verdict, worst
from tieout.history.repository import WHOLE_SUITE, Repository
from tieout.report.visible import visible
from tieout.suite.alerts import AlertSpec
from tieout.suite.model import Suite

_LEAST = {"always": Status.PASS, "warn": Status.WARN, "fail": Status.FAIL}


def tell(suite: Suite, result: RunResult, memory: Repository | None, say: Callable[[str], None]) -> None:
    """Send the alerts that are due. `result` has its private parts marked. What goes wrong is said, never raised."""
    least = _LEAST | {"fail": Status.WARN} if result.fail_on == "warn" else _LEAST
    for index, alert in enumerate(suite.alerts):

        def complain(problem: str, alert: AlertSpec = alert) -> None:
            say(visible(suite.secrets.scrub(conceal(f"{alert.place()}: the `{alert.kind}` alert {problem}"))))

        if not (part := _part_for(alert, result)):
            continue
        if alert.when == "change":
            # Alerts that differ only in their logins have one name, and each needs a memory of its own.
            twins = sum(other.when == "change" and other.channel == alert.channel for other in suite.alerts[:index])
            _tell_changes(alert, alert.channel + "+" * twins, part, memory, complain)
        elif part.status.rank >= least[alert.when].rank:
            _deliver(alert, News(part, alert.subject), complain)


def _part_for(alert: AlertSpec, result: RunResult) -> RunResult | None:
    """With `tags`, the checks that have one, and a verdict of their own."""
    if not alert.tags or not result.checks:
        return result
    checks = [check for check in result.checks if {*check.tags} & {*alert.tags}]
    if not checks:
        return None
    part = replace(result, checks=checks, status=worst(check.status for check in checks), message=verdict(checks))
    return part.failing_on(result.fail_on)


def _tell_changes(
    alert: AlertSpec, channel: str, result: RunResult, memory: Repository | None, complain: Callable[[str], None]
) -> None:
    """A check that the channel has never heard of counts as passing, so with no memory every trouble is told."""
    told: Mapping[str, str] = {}
    try:
        if memory:
            told = memory.told(channel)
        else:
            complain("has no history to find changes in, so it tells of every run that does not pass")
    except Exception as error:
        complain(f"cannot read what it told before: {_reason(error)}")
    statuses = {WHOLE_SUITE: Status.PASS if result.checks else result.status}
    statuses |= {check.name: check.status for check in result.checks}
    before = {name: Status(told.get(name, Status.PASS)) for name in statuses}
    changes = [Change(name, before[name], status) for name, status in statuses.items() if status is not before[name]]
    # A broken suite is told every time: what is broken may be the way to the store that hears of the repair.
    is_news = changes or not result.checks
    if is_news and _deliver(alert, News(result, alert.subject, changes), complain) and memory:
        try:
            memory.remember(channel, {change.check: change.now for change in changes})
        except Exception as error:
            complain(f"was sent, but may be sent again: {_reason(error)}")


def _deliver(alert: AlertSpec, news: News, complain: Callable[[str], None]) -> bool:
    try:
        shortfall = import_module(f"tieout.alerts.{alert.kind}").send(alert, news)
    except Exception as error:  # whatever it is, the verdict and the other channels come first
        complain(f"was not delivered: {_reason(error)}")
        return False
    if shortfall:
        complain(shortfall)
    return True


def _reason(error: Exception) -> str:
    """An error that nobody foresaw may quote a URL, so only its type is given."""
    return str(error) if isinstance(error, TieoutError) else type(error).__name__
