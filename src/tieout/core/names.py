"""Pairs the names of two sides' tables or columns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


def folded(name: str, *, loose: bool) -> str:
    """A name without its letter case and, if `loose`, without underscores, hyphens and spaces."""
    return re.sub(r"[\s_-]", "", name.casefold()) if loose else name.casefold()


@dataclass(frozen=True)
class Pairing:
    partners: dict[str, str]  # by the source's name
    ambiguous: dict[str, str]  # why a name of the source has no one partner


def pair_names(sources: Iterable[str], targets: Iterable[str], *, loose: bool) -> Pairing:
    """Names that are the same pair up first, and then those that fold to the same."""
    sides = list(sources), list(targets)
    same = {*sides[0]} & {*sides[1]}
    pairing = Pairing({name: name for name in same}, {})
    alike: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate(sides):
        for name in names:
            if name not in same:
                alike[folded(name, loose=loose)][side].append(name)
    for ours, theirs in alike.values():
        if len(ours) == len(theirs) == 1:
            pairing.partners[ours[0]] = theirs[0]
        elif theirs:
            why = f"{_quoted(ours, 'and')} could {'each ' * (len(ours) > 1)}be the target's {_quoted(theirs, 'or')}"
            pairing.ambiguous.update(dict.fromkeys(ours, why))
    return pairing


def _quoted(names: list[str], word: str) -> str:
    return f" {word} ".join(f"`{name}`" for name in names)
