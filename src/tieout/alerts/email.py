"""Builds the e-mail: the same verdict and tables as plain text and as HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from email import policy, utils
from email.message import EmailMessage

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.cells import cell_len

from tieout.alerts.alert import Alert
from tieout.core.results.base import CheckResult, Status, with_values
from tieout.core.results.rules import BUCKETS, RowRuleResult, RuleResult
from tieout.core.units import format_percent
from tieout.report.messages import worst_first
from tieout.report.scope import run_scope_sentence, scope_sentence
from tieout.report.visible import visible
from tieout.suite.alerts import AlertSpec

LONGEST_SUBJECT = 200
_COMPARED = ("source_rows", "target_rows", "matched", "changed", "missing", "extra")
_IF_ANY = ("within_tolerance", "accepted", "settled")


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    labels: int = 0  # how many columns, from the left, are words; the rest are figures


@dataclass(frozen=True)
class Section:
    check: CheckResult
    lines: list[str]
    table: Table | None
    other_rules: list[RuleResult]  # those whose verdict the table does not explain, such as metrics


def build_email(spec: AlertSpec, alert: Alert) -> EmailMessage:
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    message["Subject"] = _subject(alert)
    message["From"] = spec.sender
    message["To"] = ", ".join(spec.to)
    if spec.cc:
        message["Cc"] = ", ".join(spec.cc)
    message["Date"] = utils.formatdate(usegmt=True)
    message["Message-ID"] = utils.make_msgid(domain="tieout.invalid")
    message["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    sections = [_section(check) for check in worst_first(alert.result.checks)]
    message.set_content("\n".join(map(visible, _lines(alert, sections))) + "\n")
    message.add_alternative(_html(alert, sections), subtype="html")
    if spec.attach:
        from tieout.report.html import html_report

        report = html_report(with_values(alert.full_result))
        message.add_attachment(report, subtype="html", filename=f"tieout-{alert.result.now:%Y-%m-%d}.html")
    return message


def _subject(alert: Alert) -> str:
    # `=?` would start an encoded word, which can hold a line break and so a header of its own.
    subject = f"{alert.title}: {visible(alert.result.message)}".replace("=?", "= ?")
    return subject if len(subject) <= LONGEST_SUBJECT else f"{subject[: LONGEST_SUBJECT - 3]}..."


def _section(check: CheckResult) -> Section:
    lines = check.message.splitlines()
    if check.status is not Status.PASS:
        lines += filter(None, [check.description, check.owner and f"Owner: {check.owner}"])
    if covered := scope_sentence(check.scope, sql=False):
        lines.append(f"Scope: {covered}")
    rules: list[RuleResult] = getattr(check, "rules", [])
    table = None
    if rows := [_buckets(rule) for rule in rules if isinstance(rule, RowRuleResult)]:
        table = Table(["status", "rule", *BUCKETS, "total", "rate", "required"], rows, labels=2)
    elif all(hasattr(check, count) for count in _COMPARED):
        names = [*_COMPARED, *(name for name in _IF_ANY if getattr(check, name))]
        table = Table(names, [[f"{getattr(check, name):,}" for name in names]])
    others = [rule for rule in rules if not isinstance(rule, RowRuleResult) or rule.segments]
    return Section(check, lines, table, others)


def _buckets(rule: RowRuleResult) -> list[str]:
    counts = [f"{getattr(rule, count):,}" for count in (*BUCKETS, "total")]
    rate = "-" if rule.rate is None else format_percent(rule.rate)
    required = (
        f"at most {rule.max_failures:,} fail" if rule.required_rate is None else format_percent(rule.required_rate)
    )
    return [rule.status.upper(), visible(rule.name), *counts, rate, required]


def _footer(alert: Alert) -> str:
    result = alert.result
    about = "; ".join(filter(None, [f"as of {result.now:%Y-%m-%d %H:%M %Z}", run_scope_sentence(result.scope)]))
    return f"{result.suite}, {about}. Run {result.run_id}, tieout {result.version}."


def _lines(alert: Alert, sections: list[Section]) -> Iterator[str]:
    yield alert.result.message
    yield from alert.result.errors[1:]
    yield from (f"- {change}" for change in alert.changes)
    for section in sections:
        yield from ("", f"{section.check.status.upper()}  {section.check.name}", *section.lines)
        if section.table:
            yield from ("", *_aligned(section.table))
        yield from (f"{rule.status.upper():6}  {rule.name}: {rule.message}" for rule in section.other_rules)
    yield from ("", _footer(alert))


def _aligned(table: Table) -> Iterator[str]:
    rows = [table.headers, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [(text, " " * (width - cell_len(text))) for text, width in zip(row, widths, strict=True)]
        yield "  ".join(text + pad if index < table.labels else pad + text for index, (text, pad) in enumerate(cells))


def _html(alert: Alert, sections: list[Section]) -> str:
    templates = Environment(
        loader=PackageLoader("tieout.alerts", ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("email.html").render(alert=alert, sections=sections, footer=_footer(alert))
