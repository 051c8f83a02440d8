"""Finds the files that a glob names, and writes a file whole or not at all."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def matching_files(pattern: Path) -> list[Path]:
    """The file of this name, or else the files that it matches as a glob."""
    # os.path's tests return False where Path's raise, as on a name that is too long.
    if os.path.exists(pattern):  # noqa: PTH110
        return [pattern]
    # A folder that exists is taken literally, even with brackets in its name.
    folder = next((parent for parent in pattern.parents if os.path.isdir(parent)), Path())  # noqa: PTH112
    names = glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({folder / name for name in names if not (folder / name).is_dir()})


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file beside `path` to write. It takes the place of `path` only if the block ends well."""
    path = Path(os.path.realpath(path))  # a link keeps pointing at the new file
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".tieout-{uuid.uuid4().hex[:12]}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
