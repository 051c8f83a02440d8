"""Read gzip, bzip2, xz and zstd streams whole, and limit how far they swell."""

import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from tieout.core.errors import DataError

MAX_UNPACKED_BYTES, MAX_RATIO = 2**30, 250  # the larger of the two limits holds
_STEP = 2**18
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
}


def codec_of(start: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def check_swelling(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_RATIO * packed):
        limit = f"{MAX_UNPACKED_BYTES // 2**30} GB and {MAX_RATIO} times its size"
        raise DataError(f"{name} swells past the limit of {limit}; if you trust it, unpack it yourself")


def decompressed(name: str, codec: str, packed: IO[bytes], size: int) -> io.BufferedReader:
    """The unpacked bytes of `packed`, a file of `size` bytes."""
    return io.BufferedReader(_ChunkStream(_checked(name, codec, packed, size)))


def _checked(name: str, codec: str, packed: IO[bytes], size: int) -> Iterator[bytes]:
    total = 0
    try:
        for chunk in _CHUNKS[codec](packed):
            check_swelling(name, total := total + len(chunk), size)
            yield chunk
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the disk failed, not the codec
            raise
        if "requires too much memory" in str(error):
            raise DataError(f"{name} was packed with a `--long` of more than 27; unpack it first") from None
        raise DataError(
            f"{name} is {'an' if codec == 'xz' else 'a'} {codec} file that was cut off or damaged"
        ) from None


def _by_arrow(codec: str, packed: IO[bytes]) -> Iterator[bytes]:
    import pyarrow as pa

    return iter(partial(pa.CompressedInputStream(packed, codec).read, _STEP), b"")


def _xz(packed: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while rest := rest or packed.read(_STEP):
        if rest := rest.lstrip(b"\0"):  # padding between streams
            decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            while not decoder.eof:
                if decoder.needs_input and not (rest := rest or packed.read(_STEP)):
                    raise EOFError
                yield decoder.decompress(rest, _STEP)
                rest = b""
            rest = decoder.unused_data


# Python's `bz2.open` and `lzma.open` take a damaged second stream for trailing junk, and stop there without an error.
_CHUNKS: dict[str, Callable[[IO[bytes]], Iterator[bytes]]] = {
    "gzip": lambda packed: iter(partial(gzip.GzipFile(fileobj=packed).read, _STEP), b""),
    "bzip2": partial(_by_arrow, "bz2"),
    "xz": _xz,
    "zstd": partial(_by_arrow, "zstd"),
}


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
