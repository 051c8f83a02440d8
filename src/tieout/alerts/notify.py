"""A few lines for a chat service, through Apprise."""

from typing import Any

from tieout.alerts.alert import News
from tieout.alerts.transport import Undelivered, unlogged, without_url
from tieout.core.errors import missing_extra
from tieout.core.network import in_time, why
from tieout.core.results.base import Status
from tieout.report.visible import visible
from tieout.suite.alerts import AlertSpec, is_this_machine

MOST_LINES = 12
_TYPES = {Status.PASS: "success", Status.WARN: "warning", Status.FAIL: "failure", Status.ERROR: "failure"}


def send(alert: AlertSpec, news: News) -> None:
    try:
        import apprise
    except ImportError:
        raise missing_extra("`notify`", "notify") from None

    with unlogged("apprise"):
        service = apprise.Apprise.instantiate(alert.url, asset=apprise.AppriseAsset(async_mode=False))
    if service is None:
        raise Undelivered("Apprise does not accept this URL")
    if _exposes_password(service):
        raise Undelivered("it would send a password in the clear to another machine; use the scheme with TLS")

    def post() -> None:
        kind = _TYPES[news.result.status]
        with unlogged("apprise") as warnings, unlogged("urllib3.connectionpool"):
            delivered = apprise.Apprise(service).notify(_body(news), news.title, notify_type=kind, body_format="text")
        if not delivered:
            raise Undelivered(without_url(warnings[0].rstrip("."), alert.url) if warnings else "the service refused it")

    try:
        in_time(post, alert.timeout.total_seconds())
    except TimeoutError as error:
        raise Undelivered(why(error)) from None


def _exposes_password(service: Any) -> bool:
    """A service with a scheme for each, as json:// and jsons://, uses TLS only with the second."""
    in_clear = service.protocol and service.secure_protocol and not service.secure
    return bool(in_clear and service.password and not is_this_machine(service.host.strip("[]")))


def _body(news: News) -> str:
    troubles = [
        f"{check.status.upper()} {check.name}: {' '.join(check.message.splitlines())}"
        for check in news.worst_first
        if check.status is not Status.PASS
    ]
    # The verdict gives the first trouble already.
    lines = [news.result.message, *troubles[1:], *map(str, news.changes)]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES - 1 :] = [f"and {len(lines) - MOST_LINES + 1:,} more"]
    return "\n".join(map(visible, lines))
