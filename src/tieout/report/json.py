"""`--json`."""

import json

from tieout.core.results.base import plain


def json_report(result: object) -> str:
    return json.dumps(plain(result), indent=2, ensure_ascii=False, allow_nan=False) + "\n"
