"""Take the members of a zip file out into the run's private folder, under names of our own."""

import lzma
import zlib
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from zipfile import ZIP_BZIP2, ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

from tieout.core.errors import DataError, SuiteError, unknown
from tieout.files.compression import check_swelling, decompressed
from tieout.files.globs import data_files
from tieout.files.input_file import InputFile, temporary_file
from tieout.suite.formats import FORMATS, format_by_suffix

MAX_MEMBERS = 10_000
_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_IN_WORKBOOKS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_STEP = 2**13  # as LZMA, this many bytes unpack to 60 MB at most
_ROOT = "/archive"


def members(file: InputFile, left_out: list[str]) -> list[InputFile]:
    """The members that the dataset reads, or the file itself if it is no zip file."""
    with file.io_errors(), file.path.open("rb") as stream:
        is_zip = stream.read(4) in _SIGNATURES and format_by_suffix(file.name) is not FORMATS["excel"]
        try:
            archive = ZipFile(stream) if is_zip else None
            if archive and _IN_WORKBOOKS.isdisjoint(archive.namelist()):
                return _unpack(file, archive, _chosen(file, archive, left_out))
        except NotImplementedError:
            raise DataError(f"{file.name} is packed by a method that cannot be read, such as Deflate64") from None
        except (BadZipFile, EOFError, OSError, ValueError, zlib.error, lzma.LZMAError):
            raise DataError(f"{file.name} is a zip file that was cut off or damaged") from None
    if not is_zip and file.name.lower().endswith(".zip") and is_zipfile(file.path):
        raise DataError(f"{file.name} is the end of a split zip file, or has other bytes before it; unpack it first")
    if file.spec.member:
        raise SuiteError(f"`member` does not apply to {file.name}, which is not a zip file", file.spec.place("member"))
    return [file]


def _chosen(file: InputFile, archive: ZipFile, left_out: list[str]) -> dict[str, ZipInfo]:
    entries: dict[str, ZipInfo] = {}
    names_in: defaultdict[str, list[str]] = defaultdict(list)
    for entry in archive.infolist():
        name = _plain(entry.filename)
        if name and not entry.filename.endswith(("/", "\\")):
            if entries.setdefault(name, entry) is not entry:
                raise DataError(f"{file.name} has two members named `{name}`")
            path = PurePosixPath(_ROOT, name)
            for step in (path, *path.parents):
                names_in[str(step.parent)].append(step.name)
    wanted = _plain(file.spec.member or "*")
    matches = [wanted] if wanted in entries else [name for name in entries if _fits(name, wanted)]
    kept, hidden = data_files(_ROOT, wanted, (f"{_ROOT}/{name}" for name in matches), names_in.get)
    left_out += [file.name + name.removeprefix(_ROOT) for name in hidden]
    kept = [name.removeprefix(f"{_ROOT}/") for name in kept]
    if not kept and file.spec.member:
        raise unknown(f"member of {file.name} matches", file.spec.member, entries, file.spec.place("member"))
    if not kept:
        raise DataError(f"{file.name} holds no file" + " but those whose names start with _ or ." * bool(hidden))
    if len(kept) > 1 and not file.spec.member:
        listed = ", ".join(f"`{name}`" for name in kept[:5]) + ", ..." * (len(kept) > 5)
        raise DataError(f"{file.name} holds {len(kept):,} files ({listed}); set `member` to one, or to a glob")
    if len(kept) > MAX_MEMBERS:
        raise DataError(f"{file.name} has more members to read than the limit of {MAX_MEMBERS:,}")
    return {name: entries[name] for name in kept}


def _plain(name: str) -> str:
    return "/".join(step for step in name.replace("\\", "/").split("/") if step not in ("", ".", ".."))


def _fits(name: str, wanted: str) -> bool:
    """Whether a member, or a folder above it, has this name or matches this glob. `*` spans folders."""
    return fnmatchcase(f"{name}/", f"{wanted.replace('**/', '*')}/*")


def _unpack(file: InputFile, archive: ZipFile, entries: dict[str, ZipInfo]) -> list[InputFile]:
    size = file.path.stat().st_size
    check_swelling(file.name, sum(entry.file_size for entry in entries.values()), size)
    files = []
    for name, entry in entries.items():
        if entry.flag_bits & 1:
            raise DataError(f"{file.name} is encrypted; unpack it with its password first")
        member = replace(file, name=f"{file.name}/{name}", path=temporary_file(file.engine), archive_size=size)
        with member.writing(member.path) as out:
            for chunk in _chunks(member.name, archive, entry):
                file.engine.stop_if_cancelled()
                out.write(chunk)
        files.append(member)
    return files


def _chunks(name: str, archive: ZipFile, entry: ZipInfo) -> Iterator[bytes]:
    """A member's bytes, which must have the size and checksum that the archive gives for them."""
    is_bzip2, opened = entry.compress_type == ZIP_BZIP2, copy(entry)
    del opened.CRC  # checked here
    opened.file_size += 1  # `zipfile` would silently stop at a size that is too small
    if is_bzip2:  # of which `zipfile` unpacks all that it has read at once, and 4 kB can hold gigabytes
        opened.compress_type, opened.file_size = ZIP_STORED, entry.compress_size
    size = checksum = 0
    with archive.open(opened) as packed:
        stream = decompressed(name, "bzip2", packed, entry.file_size) if is_bzip2 else packed
        while size <= entry.file_size and (chunk := stream.read(_STEP)):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            yield chunk
    if (size, checksum) != (entry.file_size, entry.CRC):
        raise BadZipFile
