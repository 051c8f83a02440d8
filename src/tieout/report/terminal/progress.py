"""One line on standard error that says what is running, and goes away when it is done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from tieout.report.visible import visible


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that updates the line. Nothing is drawn before its first call."""
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = line.add_task("", total=None)

    def show(words: str) -> None:
        line.update(task, description=visible(words))
        line.start()

    try:
        yield show
    finally:
        if line.live.is_started:
            line.stop()
