"""Says what a file really is, when its first bytes show that its reader cannot read it."""

import re

from tieout.core.errors import DataError
from tieout.files.compression import codec_of
from tieout.files.input_file import InputFile

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_NOT_TEXT = {
    rb"(?s).{257}ustar[\0 ]": "is a tar archive; unpack it, or pack its files as a zip",
    rb"7z\xbc\xaf\x27\x1c": "is a 7z archive; unpack it, or pack its files as a zip",
    rb"Rar!\x1a\x07": "is a RAR archive; unpack it, or pack its files as a zip",
    rb"\x04\x22\x4d\x18": "is compressed with LZ4; unpack it first",
    rb"\xff\x06\0\0sNaPpY": "is compressed with Snappy; unpack it first",
    rb"\x5d\0\0": "is compressed in the old .lzma format; unpack it, or use xz",
    rb"PK\x07\x08": "is a part of a split zip file; join the parts first",
    rb"\x1f\x9d": "is compressed with Unix `compress`; unpack it first",
    rb"-----BEGIN PGP MESSAGE|\x85[\x01\x02].\x03|\x8c\x0d\x04": "is encrypted with PGP; decrypt it first",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html[\s>])": "is a web page, not a table",
    rb"%PDF-": "is a PDF document, not a table",
    rb"SQLite format 3\0": "is a SQLite database; name a table in it, as in sqlite:///FILE#TABLE",
    rb"(?s).{8}DUCK.\0\0\0": "is a DuckDB database; name a table in it, as in duckdb:///FILE#TABLE",
    rb"PAR1\x15": "is a Parquet file; set `format: parquet`",
}


def refuse_binary(file: InputFile) -> None:
    """For a file that is to be read as text."""
    start = _start(file)
    if start.startswith(_ZIP) and file.name.lower().removesuffix(".gz").endswith(".zip"):
        raise DataError(f"{file.name} is a zip file within an archive; unpack the outer one first")
    if start.startswith((_ZIP, _OLE)):
        raise DataError(f"{file.name} is not text; set `format: excel` if it is a workbook, or unpack it")
    _refuse_known(file, start)


def refuse_false_workbook(file: InputFile) -> None:
    """Many systems export text or a web page under the name of a workbook, because Excel opens it."""
    start = _start(file)
    if not start:
        raise DataError(f"{file.name} is empty")
    if start.startswith(_OLE):
        with file.open() as stream:
            if any(_ENCRYPTED_PACKAGE in chunk for chunk in file.chunks(stream)):
                raise DataError(f"{file.name} is encrypted; save a copy without its password")
    elif not start.startswith(_ZIP):
        is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = start.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace").lstrip().lower()
        if text.startswith(("<", "mime-version:")):
            kind = "XML" if "<workbook" in text or ("<html" not in text and text.startswith("<?xml")) else "HTML"
            raise DataError(f"{file.name} is {kind}, not a workbook; open it in Excel and save it as .xlsx")
        _refuse_known(file, start)
        if "\0" not in text and re.search("[\t,;|].*[\r\n]", text):
            keys = f"`format: {'tsv' if chr(9) in text else 'csv'}`" + " and `encoding: utf-16`" * is_utf16
            kind = "tab-separated" if "\t" in text else "delimited"
            raise DataError(f"{file.name} is {kind} text, not a workbook; set {keys}")


def _start(file: InputFile) -> bytes:
    with file.open() as stream:
        return stream.read(2048)


def _refuse_known(file: InputFile, start: bytes) -> None:
    if codec := codec_of(start):
        raise DataError(f"{file.name} is compressed twice, the second time with {codec}; unpack it first")
    for signature, cause in _NOT_TEXT.items():
        if re.match(signature, start):
            raise DataError(f"{file.name} {cause}")
