"""Causes in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tieout.checks.compare.columns import Form
from tieout.checks.compare.explain.causes import Finding
from tieout.core.privacy import private
from tieout.core.results.compare import Cause, shared_start
from tieout.core.units import say_count, shortened
from tieout.equality.operand import Family

_LONGEST_QUOTE = 40
_MOST_PARTS = 3
_MOST_CODES = 5
AS_NUMBER = "; if these are not codes, give the column `as: number`"

# All that is said of a masked column, and of any other when its cells have no particular in common.
_PLAIN = {
    "decimals_lost": "decimals lost",
    "rounded": "rounded",
    "scaled": "scaled",
    "time_shifted": "shifted in time",
    "time_truncated": "time cut short",
    "day_month_swapped": "day and month swapped",
    "text_truncated": "cut short",
    "whitespace": "white space changed",
    "case": "letter case changed",
    "encoding": "encoding damaged",
    "leading_zeros": "leading zeros changed",
    "null_vs_empty": "NULL and empty text exchanged",
    "became_null": "became NULL",
    "code_mapping": "codes replaced",
    "columns_swapped": "swapped with another column",
    "other": "another value",
}
_PARTICULARS = {
    "to_empty": "NULL became empty text",
    "to_null": "empty text became NULL",
    "was_null": "NULL became a value",
    "respelt": "the same value spelt another way",
    "unreadable number": "not readable as a number",
    "unreadable moment": "not readable as a date or time",
    "unlisted": "a code that `map` does not list",
    "not_as_listed": "not the code that `map` gives",
    "upper": "put in upper case",
    "lower": "put in lower case",
    "lost": "leading zeros lost",
    "added": "leading zeros added",
    "code_to_number": "leading zeros or a plus lost",
    "number_to_code": "leading zeros or a plus added",
    "composed": "accents composed another way",
    "accents": "accents lost",
    "replaced": "characters lost to an encoding",
    "misread": "read in the wrong encoding",
    "time": "fractions of a second rounded",
}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def quoted(value: str | None) -> str:
    if value is None:
        return "NULL"
    short = shortened(value, _LONGEST_QUOTE)
    return f"'{short}'" if not short or short == "NULL" or short != short.strip() or ", " in short else short


@dataclass(frozen=True)
class Wording:
    form: Form
    forms: Sequence[Form]
    paired_rows: int
    masked: bool

    def causes(self, findings: Sequence[Finding]) -> list[Cause]:
        by_cause: dict[str, list[Finding]] = {}
        for finding in findings:
            by_cause.setdefault(finding.cause, []).append(finding)
        causes = [
            Cause(
                cause=cause, rows=sum(finding.rows for finding in group), text=self._sentence(group) + self._hint(cause)
            )
            for cause, group in by_cause.items()
        ]
        return sorted(causes, key=lambda cause: -cause.rows)

    def _hint(self, cause: str) -> str:
        return AS_NUMBER if cause == "leading_zeros" and self.form.family is Family.NUMBER else ""

    def _in(self, findings: Sequence[Finding]) -> str:
        rows = sum(finding.rows for finding in findings)
        return "in all rows" if rows == self.paired_rows > 1 else f"in {say_count(rows)}"

    def _sentence(self, findings: Sequence[Finding]) -> str:
        first = findings[0]
        plain = f"{_PLAIN[first.cause]} {self._in(findings)}"
        if self.masked and first.cause != "columns_swapped":
            return plain
        if first.particular.startswith("code "):
            more = f", and {len(findings) - _MOST_CODES} more" if len(findings) > _MOST_CODES else ""
            return plain + private(f": {', '.join(map(_became, findings[:_MOST_CODES]))}{more}", "")
        silent = self.masked or first.cause == "null_vs_empty"
        example = "" if silent else private(f" ({_became(first)})", "")
        if whole := self._for_all(findings):
            return f"{whole} {self._in(findings)}{example}"
        if len(findings) > _MOST_PARTS:
            return f"{plain}; most often {self._for_one(first)}{example}"
        parts = [f"{self._for_one(finding)} {self._in([finding])}" for finding in findings]
        return ", ".join([parts[0] + example, *parts[1:]])

    def _for_all(self, findings: Sequence[Finding]) -> str | None:
        """For the causes whose particular is a length."""
        cause = findings[0].cause
        lengths = [int(finding.particular) for finding in findings if finding.particular.isdecimal()]
        if cause == "text_truncated":
            unit = "character" if self.form.family is Family.TEXT else "byte"
            return f"cut at {f'{min(lengths):,} to ' if len(lengths) > 1 else ''}{say_count(max(lengths), unit)}"
        if cause not in ("decimals_lost", "rounded") or not lengths:
            return None
        if cause == "decimals_lost":
            return f"decimals lost after the first {max(lengths)}" if max(lengths) else "decimals lost"
        return f"rounded to {say_count(max(lengths), 'decimal')}" if max(lengths) else "rounded"

    def _for_one(self, finding: Finding) -> str:
        say: dict[str, Callable[[str], str]] = {
            "scaled": _scaled,
            "time_shifted": _shifted,
            "time_truncated": lambda unit: "time of day lost" if unit == "day" else f"cut to the {unit}",
            "whitespace": lambda where: f"white space {where}",
            "columns_swapped": lambda index: f"swapped with {self.forms[int(index)].pair.name}",
        }
        if finding.cause in say:
            return say[finding.cause](finding.particular)
        return _PARTICULARS.get(finding.particular, _PLAIN[finding.cause])


def _became(finding: Finding) -> str:
    before, after = finding.example
    if before and after and max(len(before), len(after)) > _LONGEST_QUOTE:
        # Long values are quoted from just before the first place where they differ.
        same = shared_start(before, after)
        if same > _LONGEST_QUOTE // 2:
            before, after = (f"…{value[same - _LONGEST_QUOTE // 4 :]}" for value in (before, after))
    return f"{quoted(before)} became {quoted(after)}"


def _scaled(ratio: str) -> str:
    factor = Decimal(ratio)
    if factor == -1:
        return "sign reversed"
    divisor = round(1 / factor) if factor.is_finite() and 0 < factor < 1 else 0
    if divisor > 1 and abs(divisor * factor - 1) < Decimal("1e-8"):
        return f"divided by {divisor:,}"
    return f"multiplied by {factor:,f}"


def _shifted(microseconds: str) -> str:
    seconds, parts = abs(Decimal(microseconds)).scaleb(-6), []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        parts += [say_count(int(count), unit)] if count else []
    parts += [f"{seconds.normalize():f} second{'' if seconds == 1 else 's'}"] if seconds else []
    return f"{' '.join(parts)} {'earlier' if microseconds.startswith('-') else 'later'}"
