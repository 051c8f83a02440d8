"""Find the files that a path, glob or URL names."""

import glob
import os
import re
import stat
from dataclasses import replace
from pathlib import Path

from tieout.core.errors import DataError, SuiteError, did_you_mean
from tieout.files.globs import data_files, refuse_tables
from tieout.files.input_file import InputFile, temporary_file
from tieout.local.engine import LocalEngine
from tieout.suite.sources import DatasetSpec


def locate(spec: DatasetSpec, engine: LocalEngine, notes: list[str], left_out: list[str]) -> list[InputFile]:
    assert spec.file
    if re.match(r"\w\w+://", spec.file):
        from tieout.files.storage import fetch

        return fetch(spec, engine, notes, left_out)
    if spec.storage:
        raise SuiteError("`storage` applies only to a URL such as s3://bucket/key", spec.place("storage"))
    return [_regular(InputFile(_shown(path), path, spec, engine, notes)) for path in _matches(spec.file, left_out)]


def _matches(location: str, left_out: list[str]) -> list[Path]:
    path = Path(location)
    if os.path.isdir(path):  # noqa: PTH112 - Path's own test raises on a name that is too long
        refuse_tables([path.resolve().as_posix()], _names_in)
        example = path / ("**/*.parquet" if any(path.glob("*.parquet")) or any(path.glob("*=*")) else "*.csv")
        raise DataError(f"{_shown(path)} is a folder; name its files with a glob, such as {_shown(example)}")
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    # A folder that exists is meant as it is, even with brackets in its name.
    folder = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
    pattern = str(path.relative_to(folder))
    if glob.escape(pattern) == pattern:
        near = [other.name for other in folder.glob("*")] if folder == path.parent else []
        raise DataError(f"there is no file {_shown(path)}{did_you_mean(path.name, near)}")
    found = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True))  # noqa: PTH207
    matches = {match.as_posix() for match in found if not match.is_dir()}
    refuse_tables([folder.resolve().as_posix()], _names_in)  # through a link, or from within the table
    kept, hidden = data_files(folder.as_posix(), Path(pattern).as_posix(), matches, _names_in)
    left_out += [_shown(Path(name)) for name in hidden]
    if not kept:
        but = f" but {left_out[0]}, and names that start with _ or . are left out" if hidden else ""
        raise DataError(f"no file matches {_shown(path)}{but}")
    return list(map(Path, kept))


def _names_in(folder: str) -> list[str] | None:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return None


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _regular(file: InputFile) -> InputFile:
    """Copy a pipe, as in `<(command)`, to a file, because it can be read only once."""
    if not file.path.exists() or not stat.S_ISFIFO(file.path.stat().st_mode):
        return file
    copy = temporary_file(file.engine)
    with file.writing(copy) as out, file.path.open("rb") as pipe:
        out.writelines(file.chunks(pipe))
    return replace(file, path=copy)
