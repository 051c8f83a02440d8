"""The chain as a timeline: each stage's run, the waits between, and the runs whose data did not get through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from tieout.core.results.freshness import Day, FreshnessResult, OtherRun, Replay, StageResult, format_time
from tieout.core.units import format_count, format_duration
from tieout.report.runs import format_race, streaks
from tieout.report.terminal.parts import table, text

_WIDEST_BAR, _NARROWEST_BAR = 40, 10
_IN_ASCII = str.maketrans("█░·", "#x.")


@dataclass(frozen=True)
class _Line:
    label: str
    when: str = ""
    remark: str = ""
    spans: Sequence[tuple[datetime, datetime]] = ()
    mark: str = "|"
    style: str = ""


def details(result: FreshnessResult, width: int) -> Iterator[RenderableType]:
    if result.stages:
        yield _Timeline(list(_lines(result)), result.as_of, width)
    yield from (text(stamp, "dim") for stamp in _stamps(result))
    if result.look_back:
        yield from _look_back(result.look_back, width)


def _stamps(result: FreshnessResult) -> Iterator[str]:
    named = {
        "watermark": result.watermark,
        "pipeline ended": result.pipeline_ended_at,
        "refresh ended": result.refresh_ended_at,
    }
    return (f"{name:<14}  {moment.isoformat(' ', 'seconds')}" for name, moment in named.items() if moment)


def _lines(result: FreshnessResult) -> Iterator[_Line]:
    as_of = result.as_of
    if result.watermark:
        yield _Line("newest row", _when(result.watermark, as_of), spans=[(result.watermark, result.watermark)])
    for before, stage in zip([None, *result.stages], result.stages, strict=False):
        yield from _wait(result, stage.name, stage.started_at)
        yield _traced(stage, before, as_of)
        if stage.other_runs_left_out:
            yield _Line(stage.name, remark=f"{stage.other_runs_left_out:,} more runs", style="dim")
        yield from (_others(stage.name, runs, as_of) for runs in streaks(stage))
    yield from _wait(result, None, as_of)
    yield _Line("read", _when(as_of, as_of), spans=[(as_of, as_of)])


def _wait(result: FreshnessResult, stage: str | None, end: datetime | None) -> Iterator[_Line]:
    for leg in result.legs:
        if end and leg.kind == "wait" and leg.stage == stage:
            remark = format_duration(leg.seconds) + (", the longest" if leg.longest else "")
            yield _Line("  wait", "", remark, [(end - timedelta(seconds=leg.seconds), end)], "·", "dim")


def _traced(stage: StageResult, before: StageResult | None, as_of: datetime) -> _Line:
    if not stage.started_at or not stage.ended_at or stage.duration_s is None:
        return _Line(
            stage.name, remark="nothing reached the reader" if stage.has_runs else "no runs at all", style="dim"
        )
    remark, style = format_duration(stage.duration_s), "green"
    if stage.slack_s is not None and stage.race:
        is_open = before and any(run.raced and not run.ended_at for run in before.other_runs)
        early = format_race(stage, before) if before and is_open else f"{format_duration(-stage.slack_s)} too early"
        remark, style = f"{remark}, began {early}", "red"
    elif stage.slack_s is not None and stage.thin:
        remark, style = f"{remark}, slack only {format_duration(stage.slack_s)}", "yellow"
    when = _span(stage.started_at, stage.ended_at, as_of)
    return _Line(stage.name, when, remark, [(stage.started_at, stage.ended_at)], "█", style)


def _others(name: str, runs: Sequence[OtherRun], as_of: datetime) -> _Line:
    run = runs[0]
    remark = {"failed": "failed", "running": "still running"}.get(run.status) or (
        "too late" if run.raced else "not read"
    )
    when, style = _span(run.started_at, runs[-1].ended_at, as_of), "red" if run.status == "failed" else "yellow"
    remark += f", {len(runs)} times" if runs[1:] else ""
    return _Line(name, when, remark, [(each.started_at, each.ended_at or as_of) for each in runs], "░", style)


def _when(moment: datetime, as_of: datetime) -> str:
    return f"{moment:%a %H:%M}" if moment.date() == as_of.date() else format_time(moment, as_of)


def _span(start: datetime, end: datetime | None, as_of: datetime) -> str:
    if end is None:
        return f"{_when(start, as_of)}-"
    return f"{_when(start, as_of)}-{format_time(end, start if end - start > timedelta(days=1) else end)}"


@dataclass(frozen=True)
class _Timeline:
    lines: list[_Line]
    as_of: datetime
    width: int

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        """The bars take what room the words leave, and are left out if that is too little."""
        rows = [[text(line.label), text(line.when), text(line.remark, line.style)] for line in self.lines]
        words = sum(max(cell.cell_len for cell in column) + 2 for column in zip(*rows, strict=True))
        room, first = min(self.width - words, _WIDEST_BAR), min(start for line in self.lines for start, _ in line.spans)
        if room >= _NARROWEST_BAR and first < self.as_of:
            for row, line in zip(rows, self.lines, strict=True):
                bar = _bar(line, first, self.as_of, room)
                row.insert(2, Text(bar.translate(_IN_ASCII) if options.ascii_only else bar, line.style))
        grid = table([Text()] * len(rows[0]), rows, self.width)
        grid.show_header = False
        yield grid


def _bar(line: _Line, first: datetime, last: datetime, room: int) -> str:
    marks = [" "] * room
    for span in line.spans:
        start, end = (round((min(moment, last) - first) / (last - first) * room) for moment in span)
        start = min(start, room - 1)
        marks[start : max(end, start + 1)] = line.mark * max(end - start, 1)
    return "".join(marks).rstrip()


def _look_back(past: Replay, width: int) -> Iterator[RenderableType]:
    yield Text(" ")
    yield text(past.message, "bold")
    days = [_day(day) for day in past.days if day.held is not None]
    yield table([Text(header) for header in ("day", "SLA", "age", "cause")], days, width)
    for buffer in past.buffers:
        median, thinnest = format_duration(buffer.median_slack_s), format_duration(buffer.thinnest_slack_s)
        words = f"{buffer.stage} after {buffer.after}: median slack {median}, thinnest {thinnest}"
        words += f", {format_count(buffer.races, 'race')}." if buffer.races else "."
        if buffer.earliest_start:
            words += f" The earliest start that would have lost no race is {buffer.earliest_start}."
        yield text(words)


def _day(day: Day) -> list[Text]:
    cause = f"{day.cause.stage}: " if day.cause and day.cause.stage else ""
    after = f", after {day.failed_upstream} failed" if day.failed_upstream else ""
    return [
        Text(f"{day.as_of:%a %Y-%m-%d}"),
        Text("held", "green") if day.held else Text("missed", "red"),
        Text("" if day.age_s is None else format_duration(day.age_s)),
        text(cause + day.cause.kind.replace("_", " ") + after if day.cause else ""),
    ]
