"""The tables that were compared between two databases, one on each line."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tieout.core.results.compare import CompareResult
from tieout.report.overview import COUNTS, Overview, format_structure, total_lines
from tieout.report.terminal.parts import badge, table, text


def details(overview: Overview, width: int) -> Iterator[RenderableType]:
    yield text(f"{overview.source} to {overview.target}, {overview.summary}", "bold")
    counts = list(overview.sums)
    headers = ["", "table", *(COUNTS[name].lower().removesuffix(" rows") for name in counts), "structure"]
    headers += ["totals"] if any(check.totals for check in overview.compared) else []
    rows = []
    for check in overview.checks:
        cells = [*(Text("-", justify="right") for _ in counts), Text("not compared"), Text()]
        if isinstance(check, CompareResult):
            cells = [Text(f"{getattr(check, name):,}", justify="right") for name in counts]
            totals = "; ".join(f"{name} {sums}" for name, sums in total_lines(check))
            cells += [text(format_structure(check)), text(totals)]
        rows.append([badge(check.status), text(check.table or check.name), *cells])
    yield table([Text(header) for header in headers], rows, width)
