"""The differing rows themselves: a few for the result, and all of them for `--rows`."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from tieout.checks.compare.columns import Form
from tieout.checks.compare.match import Differences
from tieout.checks.context import Context
from tieout.core.privacy import MASK
from tieout.core.results.compare import DifferingRow
from tieout.core.types import TEXT, Column
from tieout.engines.base import Relation
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.local.export import write_rows
from tieout.sql.display import display_text

SAMPLES = 10  # of each kind
_KINDS: dict[Literal["changed", "missing", "extra"], tuple[int, ...]] = {
    "changed": (0, 1),
    "missing": (0,),
    "extra": (1,),
}


def samples(found: Differences, masked: Collection[int]) -> Iterator[DifferingRow]:
    changing = [form for form in found.forms if found.changed_cells[form.index]]
    for kind, sides in _KINDS.items():
        if not getattr(found, kind):
            continue
        cells = [f"[{', '.join(_printed(form, side) for form in found.forms)}]" for side in sides]
        flags = ", ".join(f"d{form.index}" for form in changing if kind == "changed")
        order = ", ".join(_natural(form, sides[0]) for form in found.keys or found.forms)
        first = f"FROM {found.rows(kind)} ORDER BY {order} LIMIT {SAMPLES}"
        for differing, *printed in found.engine.execute(
            f"SELECT [{flags}], {', '.join(cells)} FROM ({first}) ORDER BY {order}"
        ):
            rows = {
                side: _shown(found.forms, side, values, masked) for side, values in zip(sides, printed, strict=True)
            }
            names = [form.pair.name for form, differs in zip(changing, differing, strict=False) if differs]
            yield DifferingRow(kind=kind, source=rows.get(0), target=rows.get(1), changed=names)


def _natural(form: Form, side: int) -> str:
    """Text that is a whole number sorts as one."""
    column = form.column(side)
    if form.type != "VARCHAR" or not form.pair.is_key:
        return column
    return f"if(regexp_full_match({column}, '[0-9]+'), length({column}), NULL), {column}"


def _printed(form: Form, side: int) -> str:
    return DUCKDB.to_text(f"{'st'[side]}{form.index}", form.stored[side])


def _shown(forms: Sequence[Form], side: int, values: Sequence[Any], masked: Collection[int]) -> dict[str, str | None]:
    return {
        form.pair.name: MASK if form.index in masked else display_text(value, form.stored[side])
        for form, value in zip(forms, values, strict=True)
    }


def write_all(found: Differences, masked: Collection[int], context: Context) -> None:
    for kind, sides in _KINDS.items():
        if not getattr(found, kind):
            continue
        values: dict[Column, str] = {}
        hidden = []
        for form in found.forms:
            if kind == "changed" and form.index == len(found.keys):
                values[Column("(changed columns)", TEXT)] = _changed_names(found)
            is_double = len(sides) == 2 and not form.pair.is_key
            for side in sides if is_double else sides[:1]:
                name = form.pair.name + ((" (source)", " (target)")[side] if is_double else "")
                values[Column(name, form.stored[side])] = f"{'st'[side]}{form.index}"
                hidden += [name] if form.index in masked else []
        rows = Relation(found.engine, found.rows(kind), ()).select(values)
        write_rows(context.data.local, rows, context.rows_file(kind), hidden)


def _changed_names(found: Differences) -> str:
    changing = (form for form in found.forms if found.changed_cells[form.index])
    return (
        f"concat_ws(', ', {', '.join(f'CASE WHEN d{f.index} THEN {DUCKDB.text(f.pair.name)} END' for f in changing)})"
    )
