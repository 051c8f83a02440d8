"""A profile: a line for each column, then what moved and what deserves a look. A few columns are shown in full."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from rich.console import RenderableType
from rich.text import Text

from tieout.core.results.profile import Bin, ColumnProfile, Finding, ProfileResult
from tieout.report.messages import format_figure, format_more
from tieout.report.terminal.parts import hanging, table, text, value
from tieout.report.visible import cell

IN_FULL = 3  # at most this many columns

_BLOCKS = " ▁▂▃▄▅▆▇█"
_BAR = 30
_NARROWEST_SKETCH = 10


def details(result: ProfileResult, width: int) -> Iterator[RenderableType]:
    if not result.rows and not result.against:
        return
    yield from _overview(result, width)
    theirs = result.against.columns if result.against else {}
    if len(result.columns) <= IN_FULL:
        for name, column in result.columns.items():
            is_paired = bool(column.paired_values)
            if result.against and is_paired:
                yield from _paired(name, column, result.against.dataset, width)
            yield from _in_full(name, column, width, values=not is_paired)
            if result.against and column.partner is not None:
                partner = f"{column.partner} in {result.against.dataset}"
                yield from _in_full(partner, theirs[column.partner], width, values=not is_paired)
    remarks = [(name, remark) for name, column in result.columns.items() for remark in column.remarks]
    if result.against:
        yield from _listed("Moved", list(_moves(result)))
        other = result.against.dataset
        remarks += [(f"{name} in {other}", remark) for name, column in theirs.items() for remark in column.remarks]
    yield from _listed("Worth a look", remarks)


def _overview(result: ProfileResult, width: int) -> Iterator[RenderableType]:
    theirs = result.against.columns if result.against else {}
    shown = []
    for name, column in result.columns.items():
        is_odd = any(not remark.minor for remark in column.remarks)
        shown.append((text(name, "bold yellow" if is_odd else "bold"), column, column.moved))
        if result.against and column.partner is not None:
            shown.append((text(f"  {result.against.dataset}", "dim"), theirs[column.partner], column.moved))
    longest = 16 if width >= 100 else 10  # of a time, that leaves the minutes or the day
    lines = [_figures(label, column, longest) for label, column, _ in shown]
    used = [key for key in lines[0] if any(line[key].plain for line in lines)]
    widths = {key: max(len(key), *(line[key].cell_len for line in lines)) for key in used}
    spare = width - sum(min(widths[key], 40) + 2 for key in used)
    for key in ("avg", "type"):  # the first to go in a narrow window
        if spare < _NARROWEST_SKETCH and key in used:
            used.remove(key)
            spare += widths[key] + 2
    room = min(max(spare, _NARROWEST_SKETCH), 40)
    for line, (_, column, moved) in zip(lines, shown, strict=True):
        line["values"] = _sketch(column, room)
        for key in {"null", "empty", "distinct"}.intersection(used):
            line[key].align("right", widths[key])
        for move in moved:
            line.get(move.kind, line["values"]).stylize("yellow" if move.minor else "bold red")
    used += ["values"] if any(line["values"].plain for line in lines) else []
    yield table([text(key) for key in used], [[line[key] for key in used] for line in lines], width)
    if "type" in used and any(column.reads_as for column in (*result.columns.values(), *theirs.values())):
        yield text("* stored as text", "dim")


def _figures(label: Text, column: ColumnProfile, longest: int) -> dict[str, Text]:
    return {
        "column": label,
        "type": text(f"{column.reads_as}*" if column.reads_as else column.type),
        "null": text(f"{column.null:,}" if column.null else ""),
        "empty": text(f"{column.empty:,}" if column.empty else ""),
        "distinct": text("unique" if column.unique else f"{column.distinct:,}"),
        "min": _end(column.min, column, longest),
        "max": _end(column.max, column, longest),
        "avg": text(format_figure(column.avg) if column.avg else ""),
    }


def _end(shown: str | None, column: ColumnProfile, longest: int) -> Text:
    if shown is None:
        return Text()
    if column.avg is not None:
        return text(format_figure(shown) if len(shown) > 12 and "." in shown else shown)
    is_time = column.histogram and (column.reads_as or column.type) != "text"
    return text(shown[:longest] if is_time else cell(shown, longest))


def _sketch(column: ColumnProfile, room: int) -> Text:
    if column.masked:
        return text("masked", "dim")
    if column.histogram and column.distinct > 5:
        return _sparkline(column.histogram, room)
    if column.shapes and column.values and column.values[0].count * 50 < column.filled:
        sketch = text(f"like {', '.join(cell(shape.value) for shape in column.shapes[:3])}", "dim")
    else:
        sketch = text(", ".join(cell(item.value, 20) for item in column.values[:20]))
    sketch.truncate(room, overflow="ellipsis")
    if sketch.plain.endswith("……"):  # cut just after a value that was cut
        sketch.right_crop()
    return sketch


def _sparkline(bins: Sequence[Bin], room: int) -> Text:
    """With `!` for values far from the rest. Neighbouring bins are averaged until it fits."""
    before, after = "! " * bins[0].apart, " !" * (bins[-1].apart and len(bins) > 1)
    counts = [bin.count for bin in bins if not bin.apart]
    size = math.ceil(len(counts) / (room - len(before + after))) or 1
    heights = [fmean(counts[start : start + size]) for start in range(0, len(counts), size)]
    blocks = "".join(_BLOCKS[math.ceil(8 * height / (max(heights) or 1))] for height in heights)
    return Text.assemble((before, "bold yellow"), (blocks, "cyan"), (after, "bold yellow"))


def _paired(name: str, column: ColumnProfile, other: str, width: int) -> Iterator[RenderableType]:
    """Each value that moved, and as many others as the column lists."""
    shown = column.paired_values[: len(column.values) + sum(item.moved for item in column.paired_values)]
    rows = [
        [value(item.value), Text(f"{item.here:,}"), Text(f"{item.there:,}"), Text("moved" * item.moved, "bold yellow")]
        for item in shown
    ]
    yield Text()
    yield table([text(f"{name}: values", "bold"), Text("here"), text(other), Text()], rows, width)
    yield from _more(column.paired_distinct - len(shown))


def _more(values: int) -> Iterator[Text]:
    if values:
        yield Text(format_more(values, "value"), "dim")


def _in_full(name: str, column: ColumnProfile, width: int, *, values: bool) -> Iterator[RenderableType]:
    charts = {"values": [(value(item.value), item.count) for item in column.values if values]}
    if column.distinct > len(column.values):
        charts["histogram"] = [(_span(bin), bin.count) for bin in column.histogram]
        charts["shapes"] = [] if column.reads_as else [(value(item.value), item.count) for item in column.shapes]
    for title, bars in charts.items():
        if bars:
            tallest = max(count for _, count in bars)
            digits = len(f"{tallest:,}")
            rows = [
                [label, text(f"{count:>{digits},}"), Text("█" * math.ceil(_BAR * count / tallest), "cyan")]
                for label, count in bars
            ]
            yield Text()
            yield table([text(f"{name}: {title}", "bold"), text("rows"), Text()], rows, width)
            yield from _more(column.distinct - len(bars) if title == "values" else 0)


def _span(bin: Bin) -> Text:
    words = bin.low if bin.low == bin.high else f"{bin.low} to {bin.high}" if bin.apart else f"from {bin.low}"
    return text(words, "bold yellow" if bin.apart else "")


def _moves(result: ProfileResult) -> Iterator[tuple[str, Finding]]:
    assert result.against
    for name, column in result.columns.items():
        yield from ((name, move) for move in column.moved)
    for columns, where in ((result.columns, "here"), (result.against.columns, f"in {result.against.dataset}")):
        alone = Finding(kind="column", text=f"is only {where}")
        yield from ((name, alone) for name, column in columns.items() if column.partner is None)


def _listed(title: str, remarks: Sequence[tuple[str, Finding]]) -> Iterator[RenderableType]:
    if remarks:
        yield Text()
        yield Text(title, "bold")
    for name, remark in sorted(remarks, key=lambda item: item[1].minor):
        mark = Text("·", "dim") if remark.minor else Text("!", "bold yellow")
        yield hanging(mark, Text.assemble(text(name, "bold"), " ", text(remark.text, "dim" if remark.minor else "")))
