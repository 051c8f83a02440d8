"""The keys of `kind: compare`."""

from typing import Literal

from tieout.suite.fields import CheckSpec


class CompareSpec(CheckSpec):
    kind: Literal["compare"]
