"""Runs a suite: `checks` runs it once, `retry` until it passes, and `publish` records it and sends its alerts."""

from tieout.runner.checks import Options, run_suite

__all__ = ["Options", "run_suite"]
