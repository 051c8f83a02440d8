"""The verdict on a metric rule: against values, another dataset or its own past."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from tieout.checks.context import Context
from tieout.checks.rules import baseline
from tieout.checks.rules.measures import Measured, number
from tieout.checks.rules.metrics import Labels, Metric
from tieout.checks.rules.operands import operand
from tieout.checks.rules.scan import Scan
from tieout.checks.rules.segments import LISTED, segment_of
from tieout.core.errors import SuiteError
from tieout.core.privacy import MASK, private
from tieout.core.results.base import Status
from tieout.core.results.rules import MetricResult
from tieout.core.times import instant
from tieout.core.types import MOMENTS, NUMBERS
from tieout.core.units import say_count
from tieout.sql.printing import tidy
from tieout.suite.document import Scalar

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass
class _Finding:
    status: Status
    message: str
    value: str | None = None
    expected: str | None = None


@dataclass
class MetricJudge:
    ours: Metric
    theirs: Metric | None
    context: Context

    def result(self, scan: Scan) -> MetricResult:
        rule, spec = self.ours.rule, self.ours.rule.spec
        assert spec.metric
        if spec.baseline and self._is_masked:
            raise SuiteError("a baseline would put a masked column's figures in the history", spec.place("baseline"))
        findings = dict(self._findings(scan))
        short = [(labels, finding) for labels, finding in findings.items() if finding.status is not Status.PASS]
        short.sort(key=lambda item: (-item[1].status.rank, [label or "" for label in item[0]]))
        relation = self.ours.measure.relation
        segments = [segment_of(rule, relation, labels, f.message) for labels, f in short[:LISTED] if rule.by]
        if gone := self._vanished(findings):
            lead = f"{say_count(len(gone), 'segment')} of earlier days now without rows"
            whole = _Finding(rule.failure, f"{lead}; {gone[0]}")
        elif not findings:
            whole = _Finding(rule.failure, "no value: there are no rows to measure")
        elif not rule.by:
            whole = findings[()]
        elif short:
            lead = f"{len(short):,} of {say_count(len(findings), 'segment')}" + (", first" if len(short) > 1 else "")
            whole = _Finding(short[0][1].status, f"{lead}: {segments[0].message}")
        else:
            whole = _Finding(Status.PASS, f"holds in {say_count(len(findings), 'segment')}")
        return MetricResult(
            name=rule.name,
            column=rule.label,
            metric=spec.metric,
            sql=self.ours.sql,
            segments=segments,
            **vars(whole),
        )

    def _findings(self, scan: Scan) -> Iterator[tuple[Labels, _Finding]]:
        ours = self.ours.values(scan)
        if not self.theirs:
            yield from ((labels, self._finding(labels, measured, None)) for labels, measured in ours.items())
            return
        theirs = {self._key(self.theirs, labels): (labels, m) for labels, m in self.theirs.values(scan).items()}
        for labels, measured in ours.items():
            absent = (labels, Measured(None, "it has no such rows"))
            yield labels, self._finding(labels, measured, theirs.pop(self._key(self.ours, labels), absent)[1])
        for labels, _ in theirs.values():
            hidden = tuple(
                None if name in self.theirs.dataset.masked else x
                for name, x in zip(self.theirs.by, labels, strict=True)
            )
            yield hidden, _Finding(self.ours.rule.failure, f"only {self.theirs.dataset.name} has such rows")

    def _key(self, side: Metric, labels: Labels) -> tuple[object, ...]:
        """A segment's values such that 1 meets 1.00, and a date its midnight, on another engine."""
        assert self.theirs
        key: list[object] = []
        for index, label in enumerate(labels):
            text = tidy(label, side.measure.relation.types[side.by[index]])
            kinds = {m.measure.relation.types[m.by[index]].kind for m in (self.ours, self.theirs)}
            typed = next(iter(kinds & (NUMBERS | MOMENTS)), None)
            try:
                key.append(operand(Scalar.of(text), typed, side.dataset.zone) if typed and text else text)
            except SuiteError:
                key.append(text)
        return tuple(key)

    def _finding(self, labels: Labels, measured: Measured, other: Measured | None) -> _Finding:
        rule = self.ours.rule
        if measured.value is None:
            return _Finding(rule.failure, f"no value: {measured.text}")
        shown = self._shown(measured)
        held = self._meets_comparisons(measured.value)
        finding = _Finding(Status.PASS if held else rule.failure, f"is {shown}", shown)
        if other and self.theirs:
            self._against_other(finding, measured, other, self.theirs.dataset.name)
        if rule.spec.baseline:
            self._against_past(finding, measured, labels)
        return finding

    def _meets_comparisons(self, value: Any) -> bool:
        spec = self.ours.rule.spec
        if not all(_OPERATORS[sign](value, self._operand(limit)) for sign, limit in spec.bounds):
            return False
        if value in map(self._operand, spec.forbidden):
            return False
        return all(
            any(self._is_near(value, self._operand(one)) for one in values if one is not None)
            for values in spec.allowed
        )

    def _against_other(self, finding: _Finding, measured: Measured, other: Measured, name: str) -> None:
        if other.value is None:
            finding.status = self.ours.rule.failure
            finding.message += f", but {name} has no value: {other.text}"
            return
        finding.expected = self._shown(other)
        finding.message += f", and {finding.expected} in {name}"
        if not self._is_near(measured.value, other.value):
            finding.status = self.ours.rule.failure
            if isinstance(measured.value, Fraction) and isinstance(other.value, Fraction):
                finding.message += f": off by {self._shown(number(measured.value - other.value))}"

    def _against_past(self, finding: _Finding, measured: Measured, labels: Labels) -> None:
        rule = self.ours.rule
        if not isinstance(measured.value, Fraction):
            raise SuiteError("a baseline is for numbers", rule.spec.place("baseline"))
        judged = baseline.judge(self.context, rule.spec, measured.value, repr(labels) if labels else None)
        finding.message += f"; {private(judged.message, 'against its baseline') if self._is_cell else judged.message}"
        finding.expected = None if judged.expected is None else self._shown(number(judged.expected))
        if not judged.held and finding.status is Status.PASS:
            finding.status = Status.WARN if judged.held is None else rule.failure

    def _vanished(self, present: Iterable[Labels]) -> list[str]:
        rule = self.ours.rule
        if not (rule.by and rule.spec.baseline):
            return []
        return [miss.message for miss in baseline.vanished(self.context, rule.spec, map(repr, present))]

    def _operand(self, text: Scalar) -> Any:
        value = operand(text, self.ours.measure.kind, self.context.suite.zone)
        if isinstance(value, datetime):
            return instant(value, self.context.suite.zone)
        return Fraction(value) if isinstance(value, Decimal) else value

    def _is_near(self, value: Any, reference: Any) -> bool:
        spec = self.ours.rule.spec
        if not spec.tolerance:
            return bool(value == reference)
        if isinstance(value, Fraction) and isinstance(reference, Fraction) and spec.tolerance.unit != "s":
            return abs(value - reference) <= spec.tolerance.around(reference)
        if isinstance(value, datetime) and isinstance(reference, datetime) and spec.tolerance.unit == "s":
            return abs(value - reference) <= timedelta(seconds=float(spec.tolerance.amount))
        hint = "use 0.01 or 1% for numbers, and 2s or 1h for times"
        raise SuiteError(f"this `tolerance` does not suit the metric: {hint}", spec.place("tolerance"))

    @property
    def _is_masked(self) -> bool:
        return self.ours.is_masked or bool(self.theirs and self.theirs.is_masked)

    @property
    def _is_cell(self) -> bool:
        """Whether the metric is, or may be, the value of one row."""
        spec = self.ours.rule.spec
        return spec.metric in ("min", "max", "median") or self.ours.measure.kind not in NUMBERS

    def _shown(self, measured: Measured) -> str:
        return MASK if self._is_masked else private(measured.text) if self._is_cell else measured.text
