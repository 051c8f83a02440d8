"""A note that several checks share, such as how their file was read, is given once for the run."""

from collections.abc import Container

from tieout.core.results.base import CheckResult, RunResult
from tieout.report.messages import format_some


def shared_notes(run: RunResult) -> dict[str, str]:
    """Each shared note, and the checks that it holds for."""
    names: dict[str, list[str]] = {}
    for check in run.checks:
        for note in dict.fromkeys(check.notes):
            names.setdefault(note, []).append(check.name)
    return {
        note: "every check" if len(checks) == len(run.checks) else format_some(checks, 20)
        for note, checks in names.items()
        if len(checks) > 1
    }


def own_notes(check: CheckResult, shared: Container[str]) -> list[str]:
    return [note for note in dict.fromkeys(check.notes) if note not in shared]
