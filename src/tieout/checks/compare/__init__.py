"""`kind: compare`: pair the columns, set the equal rows aside, account for the rest, and explain it."""

from collections.abc import Sequence

from tieout.checks.compare.forms import forms_of
from tieout.checks.compare.matching import Differences, match
from tieout.checks.compare.pairs import Pair, Pairing, pair_up
from tieout.checks.compare.sides import Side, fetch, workbench
from tieout.checks.compare.sifting import sift
from tieout.checks.compare.spelling import MACROS
from tieout.checks.context import Context
from tieout.core.results.base import Status
from tieout.core.results.compare import CompareResult
from tieout.core.types import Kind
from tieout.core.units import say_count
from tieout.data.session import Session
from tieout.suite.compare import CompareSpec
from tieout.suite.sources import DatasetSpec


def run(spec: CompareSpec, context: Context) -> CompareResult:
    session = context.data
    source, target = session.dataset(spec.source), session.dataset(spec.target)
    pairing = pair_up(spec, source, target)
    sides = fetch(session, source, target, pairing.pairs, spec.where)
    found = _differences(session, sides, pairing.pairs, spec)
    result = _counted(spec, pairing, found)
    result.notes += _unheeded(source.spec, target.spec, found)
    if found.changed or found.missing or found.extra:
        from tieout.checks.compare.explanation import explain

        explain(result, found, sides, context)
    failures = _failures(result, allow_empty=spec.allow_empty)
    result.status = Status(spec.on_fail) if failures else Status.PASS
    result.message = "; ".join(failures) or _passed(result)
    return result


def _differences(session: Session, sides: Sequence[Side], pairs: Sequence[Pair], spec: CompareSpec) -> Differences:
    engine = workbench(session, sides[0])
    engine.execute("; ".join(f"CREATE TEMP MACRO {name} AS {body}" for name, body in MACROS.items()))
    if engine is sides[0].whole.engine:
        rows = [side.numbered() for side in sides]
        forms = forms_of(engine, pairs, sides, rows)
        return match(engine, sift(engine, sides, rows, forms), forms, spec.tolerance)
    from tieout.checks.compare.server import sift_on_server

    sifted = sift_on_server(session, sides, pairs)
    return match(engine, sifted, forms_of(engine, pairs, sides, sifted.rest), spec.tolerance)


def _counted(spec: CompareSpec, pairing: Pairing, found: Differences) -> CompareResult:
    paired = found.matched + found.changed
    borrowed = f"rows are paired by {', '.join(pairing.key)}, the primary key of {pairing.key_from}"
    return CompareResult(
        status=Status.ERROR,
        message="",
        notes=[borrowed] if pairing.key_from else [],
        source=str(spec.source),
        target=str(spec.target),
        key=pairing.key,
        source_rows=paired + found.missing,
        target_rows=paired + found.extra,
        matched=found.matched,
        changed=found.changed,
        missing=found.missing,
        extra=found.extra,
        duplicate_keys=found.duplicate_keys,
        max_differences=spec.max_differences.rows(paired + found.missing),
        compared_columns=[pair.name for pair in pairing.pairs],
        source_only_columns=pairing.source_only,
        target_only_columns=pairing.target_only,
    )


def _unheeded(source: DatasetSpec, target: DatasetSpec, found: Differences) -> list[str]:
    """Whoever says that two files spell their values differently expects them to be read so."""
    keys = [
        f"`{key}`" for key in ("date_format", "decimal", "thousands") if getattr(source, key) != getattr(target, key)
    ]
    are_text = all(type.kind is Kind.TEXT for form in found.forms for type in form.stored)
    told = f"both sides hold only text, which is compared as it is written, whatever is set in {' and '.join(keys)}"
    return [told] if keys and are_text else []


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
    told = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    matched = f"{result.matched:,} of {say_count(result.source_rows)}" if result.matched else "no row"
    return f"{matched} matched; {told}"


def _passed(result: CompareResult) -> str:
    if result.changed or result.missing or result.extra:
        return f"{_tally(result)}, within the {result.max_differences:,} allowed"
    if result.matched > 1:
        return f"all {result.matched:,} rows match"
    return "the one row matches" if result.matched else "both sides are empty"
