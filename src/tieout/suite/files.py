"""The keys that say how a file is read."""

from tieout.suite.fields import Spec


class FileOptions(Spec):
    """Each key is also a flag of `diff`, `profile` and `suggest`; its description is the flag's help."""
