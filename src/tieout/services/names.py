"""Looks up the id of a job, project or workspace by its name."""

from collections.abc import Iterable

from tieout.core.errors import DataError, did_you_mean


def id_of(what: str, name: str, listed: Iterable[tuple[str, object]]) -> str:
    """`listed` has pairs of a name and its id. Letter case is ignored unless that is ambiguous."""
    pairs = list(dict.fromkeys((known, str(id)) for known, id in listed))
    ids = [id for known, id in pairs if known == name]
    ids = ids or [id for known, id in pairs if known.casefold() == name.casefold()]
    if not ids:
        hint = did_you_mean(name, (known for known, _ in pairs))
        raise DataError(f"this login sees no {what} `{name}`{hint}")
    if len(ids) > 1:
        raise DataError(f"more than one {what} is named `{name}`; give its id: {', '.join(ids[:5])}")
    return ids[0]


def is_number(name: str) -> bool:
    return name.isascii() and name.isdigit()
