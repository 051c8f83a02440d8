"""`tieout.diff`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from tieout.api.result import Result, result_of
from tieout.authoring.arguments import SuiteBuilder, applies_to
from tieout.authoring.schemas import diff_schemas, is_schema
from tieout.core.errors import SuiteError, did_you_mean
from tieout.core.results.base import RunResult
from tieout.core.results.compare import CompareResult
from tieout.runner import run_suite
from tieout.runner.options import Options, as_path
from tieout.suite.compare import CompareSpec
from tieout.suite.files import FileOptions

_SIDES = ("source", "target")
_DATASET_KEYS = {*FileOptions.model_fields, "query", "where", "mask"}
_CHECK_KEYS = CompareSpec.model_fields.keys() - {"kind", "use_primary_key", "where", *_SIDES}


def diff(
    source: object,
    target: object,
    key: str | Sequence[str] | None = None,
    *,
    timezone: str | None = None,
    suite: str | os.PathLike[str] | None = None,
    exclude: str | Sequence[str] = (),
    jobs: int = 4,
    samples: bool = True,
    rows: str | os.PathLike[str] | None = None,
    rows_format: Literal["csv", "parquet"] | None = None,
    repair: str | os.PathLike[str] | None = None,
    write_accept: str | os.PathLike[str] | None = None,
    failed_in: str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Result:
    """Compare two files, globs, `URL#table`s, `CONNECTION#table`s or dataframes.

    With no `key`, a table's primary key is used; `key=[]` compares rows whole. `options` are the keys of a compare
    check (`ignore`, `columns`, `tolerance`, ...) and of a dataset (`encoding`, `where`, `mask`, ...). The latter
    are for both sides, or for one as in `source_encoding`. Two connections with no table are compared table by table,
    less those that match `exclude`.
    """

    def work() -> RunResult:
        given = {name: value for name, value in options.items() if value is not None}
        builder = SuiteBuilder("diff", suite=suite, timezone=timezone)
        data = dict(zip(_SIDES, (source, target), strict=True))
        dataset_keys = _by_side(data, given)
        keys = {name: value for name, value in given.items() if name in _CHECK_KEYS}
        keys |= {"use_primary_key": True} if key is None else {"key": key}
        how = Options(
            samples=samples,
            rows=as_path(rows),
            rows_format=rows_format,
            repair=as_path(repair),
            write_accept=as_path(write_accept),
            failed_in=as_path(failed_in),
            jobs=jobs,
            progress=progress,
        )
        if all(is_schema(data[side]) and "query" not in dataset_keys[side] for side in _SIDES):
            return diff_schemas(builder, {side: str(data[side]) for side in _SIDES}, dataset_keys, keys, exclude, how)
        if exclude:
            raise SuiteError("`exclude` leaves tables out of two schemas; to leave a column out, use `ignore`")
        labels = {side: builder.dataset(side, data[side], dataset_keys[side]) for side in _SIDES}
        run = run_suite(builder.check("diff", "compare", {"source": "source", "target": "target", **keys}), how)
        named = [replace(check, **labels) if isinstance(check, CompareResult) else check for check in run.checks]  # type: ignore[arg-type]
        return replace(run, checks=named)

    return result_of("diff", work, samples=samples)


def _by_side(data: Mapping[str, object], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each dataset's keys. One that names no side goes to the sides that it suits."""
    keys: dict[str, dict[str, Any]] = {side: {} for side in _SIDES}
    for name in sorted(options.keys() - _CHECK_KEYS, key=lambda name: name not in _DATASET_KEYS):
        side, _, rest = name.partition("_")
        if name in _DATASET_KEYS:
            for side in [side for side in _SIDES if _suits(name, side, data[side], options)] or _SIDES:
                keys[side][name] = options[name]
        elif side not in _SIDES or rest not in _DATASET_KEYS:
            raise SuiteError(f"unknown option `{name}`{did_you_mean(name, _CHECK_KEYS | _DATASET_KEYS)}")
        else:
            keys[side][rest] = _joined(rest, keys[side].get(rest), options[name])
    return keys


def _suits(name: str, side: str, data: object, options: Mapping[str, Any]) -> bool:
    if name == "mask":  # it spreads to the column's partner, whatever that is called
        return side == "source"
    own = {key: options.get(f"{side}_{key}") or options.get(key) for key in FileOptions.model_fields}
    return applies_to(name, data, own)


def _joined(name: str, shared: Any, own: Any) -> Any:
    """Combine a shared option with a side's own: filters and masks add up, and otherwise the side's own wins."""
    if shared is None or name not in ("where", "mask"):
        return own
    if name == "where":
        return f"({shared}\n) AND ({own}\n)"
    return [column for masks in (shared, own) for column in ([masks] if isinstance(masks, str) else masks)]
