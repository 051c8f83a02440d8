"""Runs a suite: `checks` once, `waiting` until it passes, and `keeping` what it found, in history and alerts."""

from tieout.runner.checks import Options, run_suite

__all__ = ["Options", "run_suite"]
