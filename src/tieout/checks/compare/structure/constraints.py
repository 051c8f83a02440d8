"""The keys that a target has lost."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from tieout.core.names import folded
from tieout.engines.structure import Constraints, ForeignKey, UniqueKey

Loss = tuple[str, str, str]  # the source's column, the kind of finding, and its text


def key_losses(
    source: Constraints, target: Constraints, partners: Mapping[str, str], target_tables: Callable[[], Sequence[str]]
) -> Iterator[Loss]:
    """`partners` has each source column's target column. A key with a column that has none is not judged."""

    def mapped(columns: Sequence[str]) -> set[str]:
        return {partners[name] for name in columns} if all(name in partners for name in columns) else set()

    if wanted := mapped(source.primary_key):
        key, theirs = _listed(source.primary_key), target.primary_key
        if not theirs:
            yield source.primary_key[0], "primary_key", f"the primary key {key} is lost"
        elif wanted != set(theirs) and not any(set(u.columns) == wanted and not u.is_partial for u in target.unique):
            yield source.primary_key[0], "primary_key", f"the primary key {key} became {_listed(theirs)}"
    kept = [*target.unique, *([UniqueKey(target.primary_key)] if target.primary_key else [])]
    for unique in source.unique:
        is_implied = source.primary_key and set(source.primary_key) <= set(unique.columns)
        wanted = mapped(unique.columns)
        if wanted and not is_implied and not any(_implies(other, wanted, unique) for other in kept):
            yield unique.columns[0], "unique", f"the unique key {_listed(unique.columns)} is lost"
    for foreign in source.foreign_keys:
        if wanted := mapped(foreign.columns):
            faults = [_fault(foreign, k, target_tables) for k in target.foreign_keys if set(k.columns) == wanted]
            if all(faults):
                name = f"the foreign key {_listed(foreign.columns)} to {foreign.parent}"
                yield foreign.columns[0], "foreign_key", f"{name} {faults[0] if faults else 'is lost'}"


def _listed(columns: Sequence[str]) -> str:
    return f"({', '.join(columns)})"


def _implies(key: UniqueKey, columns: set[str], original: UniqueKey) -> bool:
    """Rows that differ in some of the columns, or in a function of them, differ in all of them together."""
    return bool(key.columns) and set(key.columns) <= columns and (original.is_partial or not key.is_partial)


def _loose(name: str) -> str:
    return folded(name, loose=True)


def _fault(source: ForeignKey, target: ForeignKey, target_tables: Callable[[], Sequence[str]]) -> str | None:
    # A parent of another name has been renamed, unless the target has a table of the old name too.
    if _loose(source.parent) != _loose(target.parent) and _loose(source.parent) in map(_loose, target_tables()):
        return f"points to {target.parent}"
    if source.is_valid and not target.is_valid:
        return "is not validated"
    if source.on_delete in ("CASCADE", "SET NULL", "SET DEFAULT") and target.on_delete not in (source.on_delete, None):
        return f"has lost ON DELETE {source.on_delete}"
    return None
