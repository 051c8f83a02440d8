"""Validate `date_format`, and turn patterns such as DD/MM/YYYY into strftime's directives."""

import re

SERIAL = "excel"  # days since the end of 1899, as spreadsheets count them
ROC = "roc"  # Taiwan's calendar, whose year 1 is 1912

DIRECTIVE = re.compile("(%.?)", re.DOTALL)
_PARTS = {
    **dict.fromkeys(("%Y", "%y"), "year"),
    **dict.fromkeys(("%m", "%b", "%B"), "month"),
    **dict.fromkeys(("%H", "%I"), "hour"),
    **dict.fromkeys(("%a", "%A"), "weekday"),
    **{"%d": "day", "%M": "minute", "%S": "second", "%f": "fraction", "%p": "half of the day", "%z": "offset"},
    "%j": "day of the year",
}
_SHORT_FOR = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%e": "%d", "%-": "%"}
# As databases and spreadsheets write formats. The order matters: longer words, and minutes before months.
_TOKENS = {
    "(?<=:)mm|mi": "%M",
    "yyyy|rrrr": "%Y",
    "yy|rr": "%y",
    "mmmm?|month|mon": "%b",
    "mm?": "%m",
    "ddd": "%j",
    "dd?": "%d",
    "hh24|hh12|hh?": "%H",
    "(?<=ss[.,])(?:s+|f+[1-9]?)": "%f",
    "ss": "%S",
    "am|pm|tt": "%p",
}
_NEEDS = {"minute": "hour", "second": "minute", "fraction": "second", "half of the day": "hour"}


def check_format(typed: str) -> str:
    """The format in strftime's directives, if it is one that can be read."""
    if typed.lower() in (SERIAL, ROC):
        return typed.lower()
    format = str(typed) if "%" in typed else _from_pattern(typed)
    for short, long in _SHORT_FOR.items():
        format = format.replace(short, long)
    if "%z" not in format:  # taken as mere text, it would leave the time in the suite's zone
        format = re.sub("(%[MSf] ?)(?:Z|UTC|GMT)$", r"\1%z", format)
    directives = DIRECTIVE.findall(format)
    if unknown := [directive for directive in directives if directive not in _PARTS]:
        raise ValueError(f"`{typed}` has `{unknown[0]}`; the choices are {' '.join(_PARTS)}")
    parts = [_PARTS[directive] for directive in directives]
    parts += ["month", "day"] * ("%j" in directives)
    if not {"year", "month"} <= set(parts) or len(set(parts)) < len(parts):
        raise ValueError(f"`{typed}` is not a date's format, such as %d/%m/%Y, with each of its parts once")
    for part, needed in _NEEDS.items():
        if part in parts and needed not in parts:
            raise ValueError(f"`{typed}` has the {part} without the {needed}")
    if ("%I" in directives) > ("%p" in directives):
        raise ValueError(f"`{typed}` has the 12-hour `%I` without `%p` for AM and PM")
    return format


def _from_pattern(pattern: str) -> str:
    directives = list(_TOKENS.values())
    words = "|".join(f"({word})" for word in _TOKENS)
    bare = re.sub("""(["'])([TZ])\\1""", r"\2", pattern)
    format = re.sub(words, lambda found: directives[(found.lastindex or 1) - 1], bare, flags=re.IGNORECASE)
    if stray := re.search("[A-Za-z]+", re.sub("%.|UTC|GMT|[TZ]", " ", format)):
        raise ValueError(f"`{pattern}` has a stray `{stray[0]}`; write a format such as YYYYMMDD or %d/%m/%Y")
    if "hh12" in pattern.lower() and "%p" not in format:
        raise ValueError(f"`{pattern}` has a 12-hour clock without AM")
    return format
