"""Get a text file as UTF-8 on disk, which is all that DuckDB reads, and find the lines at its two ends."""

import codecs
import io
import mmap
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tieout.core.errors import DataError
from tieout.files.header import note_footer
from tieout.files.input_file import CHUNK, InputFile, temporary_file
from tieout.files.signatures import refuse_binary
from tieout.suite.files import MAX_LINE_BYTES

TOO_LONG = f"this line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB"
END_OF_FILE = b"\x1a"  # as DOS programs mark it
LINE_END = re.compile(rb"\r\n|\r|\n")
_WINDOWS_VARIANTS = {"big5": "cp950", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
BAD_BYTES = "\udfff"  # a character that no text holds
_MARK = "tieout-mark"
codecs.register_error(_MARK, lambda error: (BAD_BYTES, getattr(error, "end", 1)))


def as_utf8(file: InputFile) -> Path:
    """The file itself if it is plain UTF-8, or else a decoded copy.

    In a feed, bad bytes matter only in the wanted records, so they are copied as bytes that are not UTF-8.
    """
    refuse_binary(file)
    if file.spec.encoding in ("utf-8", "utf-8-sig") and not file.codec:
        return file.path
    copy = temporary_file(file.engine)
    length = 0  # of the last line so far; a small compressed file can hold one of gigabytes
    with file.writing(copy) as out:
        for text in decoded(file, lenient=bool(file.spec.record)):
            last = max(text.rfind("\n"), text.rfind("\r"))
            length = len(text) - last - 1 + (length if last < 0 else 0)
            if length > MAX_LINE_BYTES:
                raise file.error(TOO_LONG, _first_bad_line(file))
            out.write(text.encode(errors="surrogatepass" if file.spec.record else "backslashreplace"))
    return copy


def decoded(file: InputFile, *, lenient: bool = False) -> Iterator[str]:
    """The file's text in chunks, without its byte order mark. With `lenient`, bad bytes are `BAD_BYTES`."""
    refuse_binary(file)
    with file.open() as stream, decoding(file):
        texts = codecs.iterdecode(file.chunks(stream), file.spec.encoding, _MARK if lenient else "strict")
        yield next(texts, "").removeprefix("\ufeff")
        yield from texts


@contextmanager
def decoding(file: InputFile) -> Iterator[None]:
    """Turn a decoding error into one that names the line."""
    try:
        yield
    except UnicodeError:
        raise undecodable(file) from None


def check_utf8(file: InputFile, path: Path) -> None:
    """Check the encoding of bytes that DuckDB may never read. A decoded copy needs no check."""
    if path == file.path:
        deque(decoded(file), maxlen=0)


def undecodable(file: InputFile, line: int | None = None) -> DataError:
    encoding = file.spec.encoding
    if encoding in _WINDOWS_VARIANTS:
        advice = f"`encoding: {_WINDOWS_VARIANTS[encoding]}` also has the characters that Windows adds"
    else:
        advice = "set `encoding`, such as cp1252, utf-16, cp950, gb18030 or cp932"
    return file.error(f"these bytes are not {encoding}; {advice}", line or _first_bad_line(file))


def _first_bad_line(file: InputFile) -> int:
    """The number of the first line that is too long or cannot be decoded. This is slow, so it runs after an error."""
    number = 1
    with file.open() as stream, suppress(UnicodeError):  # UTF-16 without a byte order mark raises regardless
        text = io.TextIOWrapper(stream, file.spec.encoding, errors=_MARK)  # type: ignore[type-var]
        while 0 < len(line := text.readline(MAX_LINE_BYTES + 1)) <= MAX_LINE_BYTES and BAD_BYTES not in line:
            file.engine.stop_if_cancelled()
            number += 1
    return number


@contextmanager
def mapped(file: InputFile, path: Path) -> Iterator[mmap.mmap]:
    """Map the file into memory, so that its ends can be read without the rest."""
    if not path.stat().st_size:
        raise DataError(f"{file.name} is empty")
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def first_byte(data: mmap.mmap) -> int:
    return len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0


def after_lines(file: InputFile, data: mmap.mmap, start: int, lines: int) -> int:
    for _ in range(lines):
        if start >= len(data):
            raise DataError(f"{file.name} has fewer lines than `skip`")
        end = LINE_END.search(data, start)
        start = end.end() if end else len(data)
    return start


def lines_backwards(data: mmap.mmap, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Each line's offset and bytes, last first. A very long line is split, and a long run of blank ones is merged."""
    while end > start:
        window = max(start, end - 2**16)
        if (
            window > start
            and not data[window - 2 : end].strip(b" \r\n")
            and (ends := LINE_END.search(data, window, end - 2))
        ):
            end = ends.end()
            yield end, b""
            continue
        lines = data[window:end].splitlines(keepends=True)
        while len(lines) == 1 and window > max(start, end - MAX_LINE_BYTES):
            window = max(start, window - CHUNK)
            lines = data[window:end].splitlines(keepends=True)
        for line in reversed(lines[1:] if window > start and len(lines) > 1 else lines):
            end -= len(line)
            yield end, line.rstrip(b"\r\n")


def before_footer(file: InputFile, data: mmap.mmap, start: int, padding: bytes = b" \t") -> int:
    """Where the file ends without its `skip_footer` lines. Blank lines do not count."""
    end = len(data) - (data[-1:] == END_OF_FILE)
    if not file.spec.skip_footer:
        return end
    dropped: list[str] = []
    for position, line in lines_backwards(data, start, end):
        dropped += [line[:1000].decode(errors="replace")] if line.strip(padding) else []
        if len(dropped) == file.spec.skip_footer:
            note_footer(file, dropped[::-1])
            return position
    raise DataError(f"{file.name} has fewer lines than `skip_footer`")


def excerpt(file: InputFile, path: Path, start: int, end: int) -> Path:
    """Copy a range of bytes to a new file, and delete `path` if it is a temporary one."""
    if (start, end) == (0, path.stat().st_size):
        return path
    check_utf8(file, path)  # DuckDB will not see the lines that are left out
    copy = temporary_file(file.engine)
    with file.writing(copy) as out, path.open("rb") as stream:
        stream.seek(start)
        for position in range(start, end, CHUNK):
            file.engine.stop_if_cancelled()
            out.write(stream.read(min(CHUNK, end - position)))
    file.discard(path)
    return copy
