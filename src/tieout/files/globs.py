"""Which of a glob's matches are data, on disk and in object storage alike. Paths here have forward slashes."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tieout.core.errors import DataError

# The names in a folder, or None if there is no such folder or it cannot be listed.
NamesIn = Callable[[str], list[str] | None]

_HIDDEN = ("_", ".", "~$")  # while Excel has a workbook open, it keeps a ~$ file beside it
_ICEBERG_METADATA = re.compile(r"v?\d.*\.metadata\.json(\.gz)?|version-hint\.text")


def data_files(folder: str, pattern: str, matches: Iterable[str], names_in: NamesIn) -> tuple[list[str], list[str]]:
    """Split the paths that `pattern` matches below `folder` into files to read, and files or folders left out.

    Names such as `_SUCCESS` and `.part-0.crc` are left out, unless the pattern asks for them, as `_*.csv` does.
    """
    asked = [step for step in pattern.split("/") if step.startswith(_HIDDEN)]
    files = []
    left_out: dict[str, None] = {}
    for path in sorted(map(PurePosixPath, matches)):
        names = path.relative_to(folder).parts
        for depth, name in enumerate(names, 1):
            if name.startswith(_HIDDEN) and not any(fnmatchcase(name, step) for step in asked):
                left_out[str(PurePosixPath(folder, *names[:depth]))] = None
                break
        else:
            files.append(str(path))
    refuse_tables({folder, *(file.rpartition("/")[0] for file in files)}, names_in)
    return files, list(left_out)


def refuse_tables(folders: Iterable[str], names_in: NamesIn) -> None:
    """Raise if a folder is, or lies within, a table whose log says which of its files are current."""
    for folder in sorted({each for path in map(PurePosixPath, folders) for each in (path, *path.parents) if each.name}):
        if names_in(f"{folder}/_delta_log") is not None:
            table = "a Delta"
        elif any(map(_ICEBERG_METADATA.fullmatch, names_in(f"{folder}/metadata") or [])):
            table = "an Iceberg"
        elif names_in(f"{folder}/.hoodie") is not None:
            table = "a Hudi"
        else:
            continue
        advice = "name the table's own folder, with no wildcard and no other `format`"
        raise DataError(
            f"the folder {folder.name} is {table} table, whose files also hold deleted and replaced rows;"
            f" {'read it through a Spark connection, or export it' if 'Hudi' in table else advice}"
        )
