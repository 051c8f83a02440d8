"""What services and alerts share when they talk to another machine."""

import re
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def retry_after(header: str) -> float | None:
    """The seconds that a Retry-After asks for, as a number or as a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None


def why(error: BaseException) -> str:
    """A network error in plain words, from the deepest of its causes that says anything."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message.rstrip('.')}; `ca_file` names a private CA"
    if isinstance(error, TimeoutError):
        return "no answer within `timeout`"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    cause = error.__cause__ or error.__context__
    return why(cause) if cause else str(error) or type(error).__name__
