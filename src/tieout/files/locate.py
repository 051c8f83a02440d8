"""Find the files that a path, folder, glob or URL names."""

import glob
import os
import re
import stat
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from tieout.core.errors import DataError, SuiteError, did_you_mean
from tieout.files.archives import members
from tieout.files.globs import data_files, refuse_tables
from tieout.files.input_file import InputFile
from tieout.local.engine import LocalEngine
from tieout.suite.sources import STANDARD_INPUT, DatasetSpec

_pipe_locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def locate(spec: DatasetSpec, engine: LocalEngine, notes: list[str], left_out: list[str]) -> list[InputFile]:
    """A zip file stands for its members. `left_out` gets the names that are passed over."""
    return [member for file in _files(spec, engine, notes, left_out) for member in members(file, left_out)]


def _files(spec: DatasetSpec, engine: LocalEngine, notes: list[str], left_out: list[str]) -> list[InputFile]:
    assert spec.file
    if re.match(r"\w\w+://", spec.file):
        from tieout.files.storage import fetch

        return fetch(spec, engine, notes, left_out)
    if spec.storage:
        raise SuiteError("`storage` applies only to a URL such as s3://bucket/key", spec.place("storage"))
    if spec.file == STANDARD_INPUT:
        if not sys.stdin or sys.stdin.isatty():
            raise DataError("`-` is standard input, but nothing is piped into it")
        return [_copied(InputFile("standard input", Path(STANDARD_INPUT), spec, engine, notes))]
    return [_regular(InputFile(_shown(path), path, spec, engine, notes)) for path in _matches(spec.file, left_out)]


def _matches(location: str, left_out: list[str]) -> list[Path]:
    path = Path(location)
    if os.path.isdir(path):  # noqa: PTH112 - Path's own test raises on a name that is too long
        return _matching(path, "**", f"the folder {_shown(path)} holds no file", left_out)
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    # A folder that exists is meant as it is, even with brackets in its name.
    folder = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
    pattern = str(path.relative_to(folder))
    if glob.escape(pattern) == pattern:
        # A name that differs in its digits is another day's file, not a slip of the pen.
        others = folder.glob("*") if folder == path.parent else ()
        near = [other.name for other in others if re.findall(r"\d", other.name) == re.findall(r"\d", path.name)]
        raise DataError(f"there is no file {_shown(path)}{did_you_mean(path.name, near)}")
    return _matching(folder, pattern, f"no file matches {_shown(path)}", left_out)


def _matching(folder: Path, pattern: str, if_none: str, left_out: list[str]) -> list[Path]:
    found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)]  # noqa: PTH207
    # `glob` passes over a folder that it may not list. As a match, it is left out by its name or fails to be read.
    matches = {match.as_posix() for match in found if not match.is_dir() or (pattern == "**" and _is_shut(match))}
    refuse_tables([folder.resolve().as_posix()], _names_in)  # through a link, or from within the table
    kept, hidden = data_files(folder.as_posix(), Path(pattern).as_posix(), matches, _names_in)
    left_out += [_shown(Path(name)) for name in hidden]
    if not kept:
        but = f" but {left_out[0]}, and names that start with _ or . are left out" if hidden else ""
        raise DataError(if_none + but)
    return list(map(Path, kept))


def _is_shut(folder: Path) -> bool:
    return not os.access(folder, os.R_OK | os.X_OK)


def _names_in(folder: str) -> list[str] | None:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return None


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _regular(file: InputFile) -> InputFile:
    return _copied(file) if file.path.exists() and stat.S_ISFIFO(file.path.stat().st_mode) else file


def _copied(file: InputFile) -> InputFile:
    """Copy standard input, or a pipe as in `<(command)`, to a file that the run's datasets share."""
    copy = file.engine.folder / f"pipe-{sha256(bytes(file.path)).hexdigest()[:16]}"
    with _pipe_locks[file.path], ExitStack() as stack, file.io_errors():
        if not copy.exists():
            pipe = sys.stdin.buffer if file.spec.file == STANDARD_INPUT else stack.enter_context(file.path.open("rb"))
            part = file.engine.folder / f"{copy.name}.part"
            if part.exists():  # what is left in the pipe is not the whole
                raise DataError(f"{file.name} could not be read to its end")
            with file.writing(part) as out:
                out.writelines(file.chunks(pipe))  # type: ignore[arg-type]
            part.rename(copy)
    return replace(file, path=copy)
