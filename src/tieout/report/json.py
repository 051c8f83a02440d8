"""`--json`."""

import json

from tieout.core.results.base import RunResult, plain


def json_report(result: RunResult) -> str:
    return json.dumps(plain(result), indent=2, ensure_ascii=False, allow_nan=False) + "\n"
