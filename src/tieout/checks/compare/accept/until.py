"""Reads the `until` of accepted differences, which a spreadsheet saves in its own spelling of dates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta

from tieout.core.errors import DataError, Place

_SERIAL_ZERO = date(1899, 12, 30)
_TIME = r"[ T]\d{1,2}:\d\d.*"
_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y")
_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")


def expired(texts: Mapping[str, Place], today: date) -> list[str]:
    """Those of the texts whose day is over. A day such as 3/4/2027 is an error only while its reading matters."""
    readings = [{text: _day(text, (*_FORMATS, *order)) for text in texts} for order in (_DAY_FIRST, _MONTH_FIRST)]
    readings = [reading for reading in readings if all(reading.values())] or readings
    over = []
    for text, at in texts.items():
        verdicts = {day < today for reading in readings if (day := reading[text])}
        if not verdicts:
            raise DataError(f"`until` is `{text}`, which is not a date such as 2026-12-31", at)
        if len(verdicts) > 1:
            raise DataError(f"`until` is `{text}`, which could be day or month first; write it as year-month-day", at)
        over += [text] if True in verdicts else []
    return over


def _day(text: str, formats: tuple[str, ...]) -> date | None:
    if re.fullmatch("[4-9][0-9]{4}", text):  # a cell that has lost its date format
        return _SERIAL_ZERO + timedelta(int(text))
    for format in formats:
        with suppress(ValueError):
            if format != "%Y%m%d" or len(text) == len("20261231"):
                return datetime.strptime(re.sub(_TIME, "", text), format).date()
    return None
