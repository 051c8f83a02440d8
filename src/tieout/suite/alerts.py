"""Who is told of a result, and when."""

from tieout.suite.fields import Spec


class AlertSpec(Spec):
    """One item of `alerts`."""
