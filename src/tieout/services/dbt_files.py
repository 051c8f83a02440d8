"""Reads the files that dbt Core writes: run_results.json, and the manifest.json beside it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from tieout.core.errors import DataError
from tieout.core.files import matching_files
from tieout.services.runs import moment
from tieout.suite.services import DbtSpec

MAX_FILES = 2000
MAX_BYTES = 256 * 2**20

_LOADS = ("run", "build", "seed", "snapshot", "retry")
_TABLES = ("model", "seed", "snapshot")
_SOME_ROWS = ("empty", "sample", "event_time_start", "event_time_end")
_SOME_NODES = ("select", "models", "exclude", "selector", "selector_name")


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    status: str
    start: datetime | None  # of its execution
    end: datetime | None

    @property
    def kind(self) -> str:
        return self.id.partition(".")[0]

    @property
    def name(self) -> str:
        return self.id.split(".")[2]


@dataclass(frozen=True)
class Invocation:
    path: Path
    id: str | None
    command: str  # with the flags that narrow it
    target: str | None  # None for the profile's default
    loads: bool  # other commands write the same file with the same good statuses
    selects: bool  # it was asked for only a part of the project
    is_retry: bool
    nodes: list[Node]
    start: datetime
    end: datetime

    @property
    def tables(self) -> list[Node]:
        """Those that it built, or tried to."""
        return [node for node in self.nodes if self.loads and node.kind in _TABLES]

    @property
    def models(self) -> set[str]:
        return {node.id for node in self.nodes if node.kind == "model"}


def read_invocations(spec: DbtSpec) -> list[Invocation]:
    """Oldest first, and each once, however many copies of it there are."""
    found = {}
    for path in _files(spec):
        with _document(path) as document:
            invocation = _invocation(path, document, spec.timezone)
        found[invocation.end, invocation.start, invocation.command, invocation.target, *invocation.nodes] = invocation
    return sorted(found.values(), key=lambda invocation: invocation.end)


def project_models(invocation: Invocation) -> set[str] | None:
    """The models that a whole build runs, if the manifest of this very invocation lies beside its results."""
    path = invocation.path.with_name("manifest.json")
    if not invocation.id or not path.is_file():
        return None
    with _document(path) as manifest:
        has_default = any(selector.get("default") for selector in (manifest.get("selectors") or {}).values())
        if manifest["metadata"].get("invocation_id") != invocation.id or has_default:
            return None
        return {
            id
            for id, node in manifest["nodes"].items()
            if id.startswith("model.") and node["config"]["materialized"] != "ephemeral" and node.get("raw_code", True)
        }


def _files(spec: DbtSpec) -> list[Path]:
    files = matching_files(Path(spec.path))
    if not files:
        raise DataError(f"there is no file {spec.path}", spec.place("path"))
    if len(files) > MAX_FILES:
        raise DataError(f"{spec.path} matches more than {MAX_FILES:,} files", spec.place("path"))
    return files


@contextmanager
def _document(path: Path) -> Iterator[Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than {MAX_BYTES // 2**20} MB")
        yield json.loads(path.read_bytes())
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        name = "manifest.json" if path.name == "manifest.json" else "run_results.json"
        raise DataError(f"{path} is not a whole {name} of dbt") from None


def _invocation(path: Path, document: dict[str, Any], zone: tzinfo | None) -> Invocation:
    metadata, arguments = document["metadata"], document["args"]
    if (end := moment(metadata["generated_at"], zone)) is None:
        raise ValueError
    start = moment(metadata.get("invocation_started_at"), zone) or end - timedelta(seconds=document["elapsed_time"])
    which = str(arguments["which"])
    # A retry goes by the name of the command that it resumes.
    typed = arguments.get("invocation_command", "").split()
    is_retry = which == "retry" or ("retry" in typed and which not in typed)
    some_rows, some_nodes = ([key for key in keys if arguments.get(key)] for keys in (_SOME_ROWS, _SOME_NODES))
    if {*(arguments.get("exclude_resource_types") or ())} & {*_TABLES}:
        some_nodes.append("exclude_resource_type")
    if (
        (kinds := {*(arguments.get("resource_types") or ())})
        and not kinds & {"all", "default"}
        and not kinds >= {*_TABLES}
    ):
        some_nodes.append("resource_type")
    flags = "".join(f" --{key.replace('_', '-')}" for key in some_rows + some_nodes)
    return Invocation(
        path=path,
        id=metadata.get("invocation_id"),
        command="retry" if is_retry else which.replace("generate", "docs generate") + flags,
        target=arguments.get("target"),
        loads=which in _LOADS and not some_rows,
        selects=bool(some_nodes) or which in ("seed", "snapshot"),
        is_retry=is_retry,
        nodes=[_node(node, zone) for node in document["results"]],
        start=start,
        end=end,
    )


def _node(node: dict[str, Any], zone: tzinfo | None) -> Node:
    times: dict[str, Any] = next((step for step in node.get("timing") or [] if step["name"] == "execute"), {})
    start, end = moment(times.get("started_at"), zone), moment(times.get("completed_at"), zone)
    return Node(str(node["unique_id"]), str(node["status"]), start, end)
