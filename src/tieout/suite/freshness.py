"""The keys of `kind: freshness`."""

from typing import Literal

from tieout.suite.fields import CheckSpec


class FreshnessSpec(CheckSpec):
    kind: Literal["freshness"]
