"""`kind: compare`: pair the columns, set the equal rows aside, then count and explain the differences."""

from tieout.checks.compare.column_mapping import ColumnMapping, map_columns
from tieout.checks.compare.match import Differences
from tieout.checks.compare.search import find_differences
from tieout.checks.compare.self_comparison import check_self_comparison
from tieout.checks.context import Context
from tieout.core.results.base import Status
from tieout.core.results.compare import CompareResult
from tieout.core.units import say_count
from tieout.suite.compare import CompareSpec


def run(spec: CompareSpec, context: Context) -> CompareResult:
    session = context.data
    source, target = session.dataset(spec.source), session.dataset(spec.target)
    mapping = map_columns(spec, source, target)
    is_one_file = check_self_comparison(spec, source, target, mapping.pairs)
    search = find_differences(session, spec, source, target, mapping.pairs)
    found, sides = search.found, search.sides
    result = _counted(spec, mapping, found)
    result.notes += search.notes
    result.strategy, result.bytes_read = search.strategy, search.bytes_read
    result.unused_settings = search.unused_settings
    if found.changed or found.missing or found.extra:
        from tieout.checks.compare.explain import explain

        explain(result, found, sides, context)
    failures = _failures(result, allow_empty=spec.allow_empty)
    result.status = Status(spec.on_fail) if failures else Status.PASS
    result.message = "; ".join(failures) or _passed(result)
    if is_one_file and not failures:
        result.status = Status.WARN
        result.message = f"{result.message}, but the file is compared with itself; is one path wrong?"
    return result


def _counted(spec: CompareSpec, mapping: ColumnMapping, found: Differences) -> CompareResult:
    paired = found.matched + found.changed
    key_note = f"rows are paired by {', '.join(mapping.key)}, the primary key of {mapping.key_from}"
    return CompareResult(
        status=Status.ERROR,
        message="",
        notes=[key_note] if mapping.key_from else [],
        source=str(spec.source),
        target=str(spec.target),
        key=mapping.key,
        source_rows=paired + found.missing,
        target_rows=paired + found.extra,
        matched=found.matched,
        within_tolerance=found.within_tolerance,
        changed=found.changed,
        missing=found.missing,
        extra=found.extra,
        duplicate_keys=found.duplicate_keys,
        max_differences=spec.max_differences.rows(paired + found.missing),
        compared_columns=[pair.name for pair in mapping.pairs],
        source_only_columns=mapping.source_only,
        target_only_columns=mapping.target_only,
    )


def _failures(result: CompareResult, *, allow_empty: bool) -> list[str]:
    failures = []
    if not (result.source_rows or result.target_rows or allow_empty):
        failures.append("both sides are empty; if that may be, say `allow_empty: true`")
    if result.changed + result.missing + result.extra > result.max_differences:
        failures.append(
            _tally(result) + (f", more than the {result.max_differences:,} allowed" * bool(result.max_differences))
        )
    if lacking := result.source_only_columns:
        names = ", ".join(f"`{name}`" for name in lacking[:3]) + (f" and {len(lacking) - 3} more" * (len(lacking) > 3))
        failures.append(f"the target has no column for {names}")
    return failures


def _tally(result: CompareResult) -> str:
    if not result.target_rows:
        return f"the target is empty, and the source has {say_count(result.source_rows)}"
    if not result.source_rows:
        return f"the source is empty, and the target has {say_count(result.target_rows)}"
    counts = {"changed": result.changed, "missing": result.missing, "extra": result.extra}
    text = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    matched = f"{result.matched:,} of {say_count(result.source_rows)}" if result.matched else "no row"
    close = f", {result.within_tolerance:,} of them only within tolerance" if result.within_tolerance else ""
    return f"{matched} matched{close}; {text}"


def _passed(result: CompareResult) -> str:
    if result.changed or result.missing or result.extra:
        return f"{_tally(result)}, within the {result.max_differences:,} allowed"
    if close := result.within_tolerance:
        equal = result.matched - close
        text = f"{say_count(close)} {'differs' if close == 1 else 'differ'} within tolerance"
        return text + (f", and {equal:,} {'is' if equal == 1 else 'are'} equal" if equal else "")
    if result.matched > 1:
        return f"all {result.matched:,} rows match"
    return "the one row matches" if result.matched else "both sides are empty"
