"""Results made by hand, for states that take a long set-up to reach in a real run."""

from datetime import datetime, timedelta

from tieout.core.results.base import CheckResult, RunResult, SchemaCompare, Status, verdict, worst
from tieout.core.results.compare import (
    AcceptedEntries,
    AcceptedReason,
    Cause,
    ChangedColumn,
    CompareResult,
    DifferingRow,
    Example,
    Pattern,
    StructureFinding,
    Totals,
)
from tieout.core.results.freshness import Buffer, Day, FreshnessResult, Leg, OtherRun, Replay, StageResult
from tieout.core.results.freshness import Cause as Blame
from tieout.core.results.profile import ColumnProfile, Finding, PairedValue, Profile, ProfileResult, ValueCount
from tieout.core.results.rules import FailingRow, MetricResult, RowRuleResult, RulesResult, Segment
from tieout.core.results.scope import ColumnScope, DataScope, Scope

SEVEN = datetime.fromisoformat("2026-06-10T07:00:00+02:00")
HOUR = 3600


def at(hours):
    """Hours from the midnight before `SEVEN`."""
    return SEVEN + timedelta(hours=hours - 7)


def run_of(*checks, suite="tieout.yml", **fields):
    status, message = worst(check.status for check in checks), verdict(list(checks))
    times = {"started_at": SEVEN, "now": SEVEN, "duration_s": 1}
    return RunResult(suite=suite, status=status, message=message, checks=list(checks), **times, **fields)


def about(kind, text):
    words = {"name": text, "message": text, "description": text, "owner": text}
    lists = {"tags": [text], "notes": [text], "sql": [text], "row_files": [text]}
    return {"kind": kind, "status": Status.FAIL, **words, **lists}


def row_rule(text="amount > 0", **fields):
    counts = {"total": 100, "match": 50, "not_match": 20, "type_mismatch": 15, "null": 10, "empty": 5}
    usual = {"name": text, "column": text, "message": text, "status": Status.FAIL, "rate": 50.0, "required_rate": 75.0}
    return RowRuleResult(**counts | usual | {"samples": [FailingRow(bucket="not_match", row={text: text})]} | fields)


def rules(text="orders", **fields):
    segments = [Segment(values={text: text}, message=text)] * 2
    metric = MetricResult(name=text, message=text, status=Status.WARN, metric="max", value=text, expected=text)
    usual = {"dataset": text, "rows": 100, "rules": [row_rule(text, segments=segments), metric]}
    return RulesResult(**about("rules", text) | usual | fields)


def compare(text="amount", **fields):
    row = {"id": "1", text: text}
    usual = {
        **{"source": text, "target": text, "key": ["id"], "compared_columns": [text]},
        **{"source_rows": 100, "target_rows": 90, "matched": 50, "changed": 30, "missing": 20, "extra": 10},
        "columns": {
            text: ChangedColumn(changed=30, target=f"{text}2", causes=[Cause(cause="other", rows=30, text=text)])
        },
        "patterns": [Pattern(pattern="segment", rows=20, text=text)],
        "source_only_columns": [text],
        "target_only_columns": [text],
        "samples": [
            DifferingRow(kind="changed", source=row, target=row | {text: None}, changed=[text]),
            DifferingRow(kind="missing", source=row, target=None),
            DifferingRow(kind="extra", source=None, target=row),
        ],
    }
    return CompareResult(**about("compare", text) | usual | fields)


def signed_off(text="amount", **fields):
    """A compare with everything that signing off a migration adds."""
    example = Example(key={"id": text}, source=text, target=None)
    cause = Cause(cause="became_null", rows=30, text=text, examples=[example])
    reasons = [AcceptedReason(reason=text, until="2027-01-31", entries=37)]
    sums = {"source": "1000050.5", "missing": "5", "extra": "-7", "changed": "-1.25", "within_tolerance": "0.01"}
    usual = {
        **{"accepted": 37, "settled": 2, "within_tolerance": 4, "strategy": "checksum", "bytes_read": 1_250_000},
        "columns": {text: ChangedColumn(changed=30, target=text, causes=[cause])},
        "structure": [StructureFinding(kind="narrower", column=text, text="it holds fewer digits")],
        "totals": {text: Totals(**sums, target="1000037.26")},
        "accept": AcceptedEntries(file=text, used=37, expired=1, unneeded=3, reasons=reasons),
        "repair_file": text,
        "byte_differences": [text],
        "scope": Scope(
            data=[DataScope(role="source", name=text, engine="mysql")],
            structure="fail",
            accept=text,
            recheck="1 min",
            columns={text: ColumnScope(map={text: text})},
        ),
    }
    return compare(text, **usual | fields)


def migration(text="amount"):
    """Two schemas, of which one table is faithful, one differs and one was not moved."""
    ends = {
        "source": DataScope(role="source", name="old", engine="mysql", host="db1", database=text, table="*"),
        "target": DataScope(role="target", name="new", engine="postgresql", database="dwh", table="sales.*"),
    }
    counts = {"source_rows": 7, "target_rows": 7, "matched": 7, "changed": 0, "missing": 0, "extra": 0}
    checks = [
        CompareResult(kind="compare", status=Status.PASS, message="same", source="a", target="a", key=[], **counts),
        signed_off(text),
        CheckResult(kind="compare", status=Status.FAIL, message="the target has no such table", owner="Stock"),
    ]
    for check, table in zip(checks, ("actor", text, "store"), strict=True):
        check.name, check.group, check.table = f"shop.{table}", "shop", table
    return run_of(*checks, schemas=[SchemaCompare(name="shop", **ends)])


def column(text, **fields):
    values, remarks = [ValueCount(value=text, count=60)], [Finding(kind="case", text=text)]
    counts = {"type": "text", "null": 10, "empty": 0, "filled": 90, "distinct": 60, "unique": False}
    shown = {"min": text, "max": text, "values": values, "shapes": values, "remarks": remarks}
    return ColumnProfile(**counts | shown | fields)


def profile(text="status", **fields):
    own = column(text, partner=text, moved=[Finding(kind="values", text=text)])
    own.paired_values, own.paired_distinct = [PairedValue(value=text, here=60, there=6, moved=True)], 60
    against = Profile(dataset=text, rows=100, columns={text: column(text, partner=text), "added": column(text)})
    usual = {"dataset": text, "rows": 100, "columns": {text: own, "dropped": column(text)}, "against": against}
    return ProfileResult(**about("profile", text) | usual | fields)


def freshness(text="report", **fields):
    """The load overran, so the report was refreshed at 05:00 from the day before's."""
    late = OtherRun(started_at=at(0), ended_at=at(6), status="success", raced=True)
    load = StageResult(name="load", started_at=at(-24), ended_at=at(-23), duration_s=HOUR, other_runs=[late])
    report = StageResult(name=text, started_at=at(5), ended_at=at(5.5), duration_s=1800, slack_s=-HOUR, race=True)
    cause = Blame(kind="race", stage=text)
    days = [Day(as_of=at(-41), held=None), Day(as_of=at(-17), held=True, age_s=8 * HOUR)]
    days.append(Day(as_of=SEVEN, held=False, age_s=32 * HOUR, cause=cause))
    slack = Buffer(
        stage=text, after="load", median_slack_s=900, thinnest_slack_s=-HOUR, races=1, earliest_start="06:00"
    )
    usual = {
        **{"as_of": SEVEN, "watermark": at(-25), "age_s": 32 * HOUR, "max_age_s": 12 * HOUR, "cause": cause},
        "stages": [load, report],
        "legs": [
            Leg(kind="wait", stage=text, seconds=28 * HOUR, longest=True),
            Leg(kind="run", stage=text, seconds=1800),
        ],
        "look_back": Replay(message=text, held=1, judged=2, days=days, buffers=[slack]),
    }
    return FreshnessResult(**about("freshness", text) | usual | fields)


def every_kind(text):
    return run_of(rules(text), compare(text), profile(text), freshness(text), suite=text, errors=[text])
