"""Adds to a result why its rows differ. A compare that finds nothing never loads this."""

from collections.abc import Sequence

from tieout.checks.compare.explain.causes import find_causes
from tieout.checks.compare.explain.messages import Wording
from tieout.checks.compare.explain.missing_ranges import slices
from tieout.checks.compare.explain.patterns import between_sides
from tieout.checks.compare.explain.samples import samples, write_all
from tieout.checks.compare.match import Differences
from tieout.checks.compare.sides import Side
from tieout.checks.context import Context
from tieout.core.results.compare import ChangedColumn, CompareResult


def explain(result: CompareResult, found: Differences, sides: Sequence[Side], context: Context) -> None:
    changing = [form for form in found.forms if found.changed_cells[form.index]]
    changing.sort(key=lambda form: -found.changed_cells[form.index])
    findings = {form.index: find_causes(found, form) for form in changing}
    masked = {form.index for form in found.forms if form.pair.masked}
    # A column that was swapped with a masked one now holds its values.
    swaps = [(n, int(f.particular)) for n, each in findings.items() for f in each if f.cause == "columns_swapped"]
    masked |= {index for swap in swaps if masked & set(swap) for index in swap}
    for form in changing:
        wording = Wording(form, found.forms, found.matched + found.changed, form.index in masked)
        result.columns[form.pair.name] = ChangedColumn(
            changed=found.changed_cells[form.index],
            target=str(form.pair.target),
            causes=wording.causes(findings[form.index]),
        )
    result.patterns += between_sides(found)
    for side, kind in zip(sides, ("missing", "extra"), strict=True):
        result.patterns += slices(found, side, kind, masked)
    if context.samples:
        result.samples += samples(found, masked)
    if context.rows_folder:
        write_all(found, masked, context)
