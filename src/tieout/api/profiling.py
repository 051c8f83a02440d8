"""`tieout.profile`."""

from tieout.api.result import Result


def profile() -> Result:
    raise NotImplementedError
