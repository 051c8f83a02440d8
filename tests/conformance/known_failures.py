"""Where tieout is wrong today. Each entry is a strict expected failure: mend the fault, and delete its line."""

from fnmatch import fnmatchcase

import pytest
from conformance.harnesses import param

# (test, case): the engines, as patterns of the test's id
KNOWN_FAILURES = {
    ("compare", "text_array"): "spark",
}
_XFAIL = pytest.mark.xfail(reason="see known_failures.py", raises=AssertionError, strict=True)


def params(test, engines, cases):
    """The parameters for one run of all the cases, and for a run of each known failure alone."""
    id = "-".join(engine.name for engine in engines)
    patterns = {case.name: KNOWN_FAILURES.get((test, case.name), "").split() for case in cases}
    known = [case for case in cases if any(fnmatchcase(id, pattern) for pattern in patterns[case.name])]
    return [
        param(*engines, [case for case in cases if case not in known], id=id),
        *(param(*engines, [case], id=f"{id}-{case.name}", marks=[_XFAIL]) for case in known),
    ]
