"""Decides which alerts are due. The module named after each channel has a `send` that delivers one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module

from tieout.alerts.alert import Alert, Change
from tieout.core.errors import TieoutError
from tieout.core.results.base import RunResult, Status, verdict, worst
from tieout.history.repository import WHOLE_SUITE, Repository
from tieout.suite.alerts import AlertSpec
from tieout.suite.model import Suite

Warn = Callable[[str], None]

_THRESHOLDS = {"always": Status.PASS, "warn": Status.WARN, "fail": Status.FAIL}


def send_alerts(suite: Suite, result: RunResult, repository: Repository | None, warn: Warn) -> None:
    """Send the alerts that are due. Problems go to `warn`, which must remove secrets, and are never raised."""
    thresholds = _THRESHOLDS | {"fail": Status.WARN} if result.fail_on == "warn" else _THRESHOLDS
    for index, spec in enumerate(suite.alerts):

        def warn_about(problem: str, spec: AlertSpec = spec) -> None:
            warn(f"{spec.place()}: the `{spec.kind}` alert {problem}")

        if not (part := _tagged_part(spec, result)):
            continue
        if spec.when == "change":
            # Alerts that differ only in their logins have the same channel name, but each needs its own state.
            twins = sum(other.when == "change" and other.channel == spec.channel for other in suite.alerts[:index])
            _send_changes(spec, spec.channel + "+" * twins, part, repository, warn_about)
        elif part.status.rank >= thresholds[spec.when].rank:
            _deliver(spec, Alert(part, spec.subject), warn_about)


def _tagged_part(spec: AlertSpec, result: RunResult) -> RunResult | None:
    """The result cut down to the checks that have one of the alert's `tags`, or None if there are none."""
    if not spec.tags or not result.checks:
        return result
    checks = [check for check in result.checks if {*check.tags} & {*spec.tags}]
    if not checks:
        return None
    part = replace(result, checks=checks, status=worst(check.status for check in checks), message=verdict(checks))
    return part.failing_on(result.fail_on)


def _send_changes(spec: AlertSpec, channel: str, result: RunResult, repository: Repository | None, warn: Warn) -> None:
    """Send an alert if a status differs from the one last sent. A check that was never sent counts as passing."""
    last_alerted: Mapping[str, str] = {}
    try:
        if repository:
            last_alerted = repository.last_alerted(channel)
        else:
            warn("has no history to find changes in, so it is sent for every run that does not pass")
    except Exception as error:
        warn(f"cannot read what it last sent: {_reason(error)}")
    statuses = {WHOLE_SUITE: Status.PASS if result.checks else result.status}
    # A compare of two schemas has a result of its own only while its tables cannot be listed.
    statuses |= {check.group: Status.PASS for check in result.checks if check.group}
    statuses |= {check.name: check.status for check in result.checks}
    before = {name: Status(last_alerted.get(name, Status.PASS)) for name in statuses}
    changes = [Change(name, before[name], status) for name, status in statuses.items() if status is not before[name]]
    # A broken suite alerts every time, as the broken part may be the address of the history that holds this state.
    is_due = changes or not result.checks
    if is_due and _deliver(spec, Alert(result, spec.subject, changes), warn) and repository:
        try:
            repository.record_alerted(channel, {change.check: change.now for change in changes})
        except Exception as error:
            warn(f"was sent, but may be sent again: {_reason(error)}")


def _deliver(spec: AlertSpec, alert: Alert, warn: Warn) -> bool:
    try:
        problem = import_module(f"tieout.alerts.{spec.kind}").send(spec, alert)
    except Exception as error:  # no error may change the verdict or stop the other alerts
        warn(f"was not delivered: {_reason(error)}")
        return False
    if problem:
        warn(problem)
    return True


def _reason(error: Exception) -> str:
    """The error's text, or only its type if it is unexpected and so may quote a secret URL."""
    return str(error) if isinstance(error, TieoutError) else type(error).__name__
