"""`--markdown`: the verdict, a line for each check, and the reasons. It holds no rows."""

import re
from collections.abc import Iterator, Sequence

from tieout.core.results.base import CheckResult, RunResult, Status
from tieout.core.results.compare import CompareResult
from tieout.core.results.freshness import FreshnessResult, StageResult
from tieout.core.results.profile import ProfileResult
from tieout.core.results.rules import RulesResult
from tieout.core.units import say_duration
from tieout.report import messages
from tieout.report.scope import Line, run_scope_lines, scope_lines
from tieout.report.side_by_side import side_by_side
from tieout.report.visible import cell, visible

LARGEST = 60_000  # bytes; a comment on GitHub takes 65,536 characters
MOST_ROWS = 25
LONGEST_TEXT = 400

_MARKS = {"pass": "✅", "warn": "⚠️", "fail": "❌", "error": "❓", "info": "🔎"}
_WORD = re.compile(r"(?P<open>\(?)`(?P<quoted>[^`]+)`(?P<close>[).,;:?]*)(?= |$)|[^ ]+")
# What no renderer turns into markup, a link, a mention or an emoji. The rest goes into a code span.
_PLAIN = re.compile(r"(?:(?!www\.|GH-)(?:[^\W_]|(?<=[^\W_])_(?=[^\W_])|(?<=\d):(?=\d\d)|[-+=.,;%()'\"!?/…]))*:?", re.I)
_SIGNS = {"<": "&lt;", "<=": "&lt;=", ">": "&gt;", ">=": "&gt;="}


def markdown_report(run: RunResult) -> str:
    kept, size = [], 0
    for line in _lines(run):
        size += len(line.encode(errors="backslashreplace")) + 1
        if size > LARGEST:
            kept += ["", "_Cut short to fit a comment. The HTML and JSON reports have the rest._"]
            break
        kept.append(line)
    return "\n".join(kept) + "\n"


def _lines(run: RunResult) -> Iterator[str]:
    checks = messages.worst_first(run.checks)
    yield f"## {_MARKS[messages.tone(run, run)]} {messages.headline(run)}"
    yield ""
    yield f"tieout{f' · {_code(run.suite)}' if run.suite else ''} · as of {messages.format_moment(run.now)}"
    yield from _table(["Errors"], [[_text(error)] for error in run.errors])
    rows = [
        [_status(messages.tone(check, run), run), _code(check.name), _text(messages.summary(check))] for check in checks
    ]
    # Every check that did not pass has its line, however many there are.
    yield from _table(["Status", "Check", "Result"], rows, MOST_ROWS + sum(c.status is not Status.PASS for c in checks))
    yield from _scope(run_scope_lines(run.scope))
    for check in checks:
        if details := list(_details(check, run)):
            yield from ["", f"### {_MARKS[messages.tone(check, run)]} {_code(check.name)}", *details]


def _scope(lines: Sequence[Line]) -> Iterator[str]:
    rows = [[_text(label), _code(" ".join(text.split()), LARGEST)] for label, text in lines]
    return _table(["Scope", ""], rows, most=len(rows))


def _details(check: CheckResult, run: RunResult) -> Iterator[str]:
    if check.status is not Status.PASS:
        if check.description:
            yield from ["", f"About: {_text(check.description)}"]
        if check.owner:
            yield from ["", f"Owner: {_text(check.owner)}"]
    match check:
        case RulesResult():
            broken = messages.worst_first(rule for rule in check.rules if rule.status is not Status.PASS)
            rows = [[_status(rule.status, run), _code(rule.name), _text(rule.message)] for rule in broken]
            yield from _table(["Status", "Rule", "Result"], rows)
        case CompareResult() if check.status is not Status.PASS or check.within_tolerance:
            yield from _differences(check)
        case FreshnessResult() if check.status is not Status.PASS:
            yield from _table(["Stage", "Run that was read ended", "Slack"], list(map(_stage, check.stages)))
        case ProfileResult():
            rows = [[_code(pair.name), _text(text)] for pair in side_by_side(check) for text in pair.findings]
            yield from _table(["Column", "Worth a look"], rows)
    yield from _scope(scope_lines(check.scope))
    for note in check.notes:
        yield from ["", f"Note: {_text(note)}"]


def _differences(check: CompareResult) -> Iterator[str]:
    counts = {"Source": check.source_rows, "Target": check.target_rows}
    counts["Unchanged"] = check.matched - check.within_tolerance
    counts |= {"Within tolerance": check.within_tolerance} if check.within_tolerance else {}
    counts |= {"Changed": check.changed, "Missing": check.missing, "Extra": check.extra}
    yield from _table(list(counts), [[f"{count:,}" for count in counts.values()]])
    rows = [[_code(name), "not in the target"] for name in check.source_only_columns]
    rows += [[_code(name), _text(cause.text)] for name, column in check.columns.items() for cause in column.causes]
    yield from _table(["Column", "What changed"], rows)
    yield from _table(["In common"], [[_text(pattern.text)] for pattern in check.patterns])


def _stage(stage: StageResult) -> list[str]:
    slack = "" if stage.slack_s is None else say_duration(stage.slack_s)
    flag = " (race)" if stage.race else " (thin)" if stage.thin else ""
    return [_code(stage.name), messages.format_moment(stage.ended_at) if stage.ended_at else "none", slack + flag]


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], most: int = MOST_ROWS) -> Iterator[str]:
    if not rows:
        return
    yield ""
    for row in (headers, ["---"] * len(headers), *rows[:most]):
        yield "| " + " | ".join(text.replace("|", r"\|") for text in row) + " |"
    if len(rows) > most:
        yield from ["", f"And {len(rows) - most:,} more."]


def _status(tone: str, run: RunResult) -> str:
    return f"{_MARKS[tone]} {messages.label(tone, run)}".replace(" ", "&nbsp;")


def _one_line(text: str, longest: int = LONGEST_TEXT) -> str:
    return visible(text if len(text) <= longest else f"{text[:longest]}…")


def _text(message: str) -> str:
    def safe(word: re.Match[str]) -> str:
        if word["quoted"]:
            return word["open"] + _code(cell(word["quoted"], LONGEST_TEXT)) + word["close"]
        return word[0] if _PLAIN.fullmatch(word[0]) else _SIGNS.get(word[0]) or _code(word[0])

    return _WORD.sub(safe, _one_line(message.replace("\n", " ")))


def _code(text: str, longest: int = LONGEST_TEXT) -> str:
    line = _one_line(text, longest)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line or line != line.strip() or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"
