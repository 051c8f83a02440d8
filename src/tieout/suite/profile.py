"""The keys of `kind: profile`."""

from typing import Literal

from tieout.suite.fields import CheckSpec


class ProfileSpec(CheckSpec):
    kind: Literal["profile"]
