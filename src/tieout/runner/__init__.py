"""Runs a suite: `checks` runs it once, `retry` until it passes, and `publish` records it and sends its alerts."""

from tieout.runner.checks import run_suite
from tieout.runner.options import Options

__all__ = ["Options", "run_suite"]
