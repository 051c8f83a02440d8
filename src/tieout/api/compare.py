"""`tieout.diff`."""

from tieout.api.result import Result


def diff() -> Result:
    raise NotImplementedError
