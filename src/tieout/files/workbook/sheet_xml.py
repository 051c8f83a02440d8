"""Prepares the XML of .xlsx and .ods sheets for the parser, which would lose some cells and refuse others.

Those cells are rewritten as text. Unicode's noncharacters, which no real text holds, mark what they were.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

MAX_CELLS = 50_000_000
DAY = 86_400_000  # milliseconds
UNCALCULATED = "\ufdd0"  # in place of a formula that has no result
ISO = "\ufdd1"  # before a date, time or duration that is stored as ISO 8601

_STRINGS = "xl/sharedStrings.xml"
_NS = rb"(?:\w+:)?"  # some writers give each tag a prefix
_FORMULA_CELL = re.compile(
    rb"<(%bc)\b([^>]*)>\s*<%bf\b[^>]*?(?:/>|>[^<]*</%bf>)\s*" % (_NS, _NS, _NS)
    + rb"(?:(<%bv\b[^>]*?(?:/>|>([^<]*)</%bv>))\s*)?</\1>" % (_NS, _NS)
)
_ODD_CELL = re.compile(rb"(<%bc\s[^>]*?\bt=[\"'])([de])([\"'][^>/]*>(?:(?!</%bc>).)*?<%bv>)" % (3 * (_NS,)), re.DOTALL)
_FILLED_CELL = re.compile(rb"c r=\"([A-Z]{1,3})([0-9]{1,9})\"[^>/]*>\s*<%b(?:v|is|f)[ >]" % _NS)
_ODS_MOMENT = re.compile(rb'(<table:table-cell\s[^>]*?)office:(?:date|time)-value="')
_ODS_FORMULA = re.compile(rb'<table:table-cell\b((?:\s+(?!office:)[-\w:]+="[^"]*")*)\s*(/>|></table:table-cell>)')


@dataclass(frozen=True)
class Prepared:
    content: bytes
    too_large: dict[str, str] = field(default_factory=dict)  # by sheet: the far corner of its filled cells


def prepare(content: bytes) -> Prepared:
    if not content.startswith(b"PK"):
        return Prepared(content)
    too_large, changed = {}, {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.namelist()
        if "content.xml" in members:
            changed["content.xml"] = _ods_cells(archive.read("content.xml"))
        if "xl/workbook.xml" in members:
            on_load = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml")))
            for member, sheet in _sheets(archive).items():
                xml = archive.read(member)
                if corner := _far_corner(xml):
                    too_large[sheet] = corner
                elif (rewritten := _xlsx_cells(xml, calculated_on_load=on_load)) != xml:
                    changed[member] = rewritten
        if _STRINGS in members and (rewritten := _with_spaces(xml := archive.read(_STRINGS))) != xml:
            changed[_STRINGS] = rewritten
        if not changed:
            return Prepared(content, too_large)
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
            for member in dict.fromkeys(members):
                out.writestr(member, changed.pop(member) if member in changed else archive.read(member))
    return Prepared(copy.getvalue(), too_large)


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """The name of the sheet in each member."""
    members = {member.lower(): member for member in archive.namelist()}
    if not (links := members.get("xl/_rels/workbook.xml.rels")):
        raise zipfile.BadZipFile
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(archive.read(links))}
    sheets = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if member := members.get("xl/" + targets.get(link, "").lower().removeprefix("/").removeprefix("xl/")):
            sheets[member] = sheet.get("name", "")
    return sheets


def _far_corner(xml: bytes) -> str | None:
    """Where the filled cells end, if that is past the limit. The range that a sheet declares may be far larger."""
    letters: set[bytes] = set()
    rows = 0
    for start in range(0, len(xml), 2**20):
        if cells := _FILLED_CELL.findall(xml, start, start + 2**20 + 2**10):
            columns, numbers = zip(*cells, strict=True)
            letters.update(columns)
            rows = max(rows, *map(int, numbers))
    last = max(letters, key=lambda column: (len(column), column), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(last[::-1]))
    return f"{last.decode()}{rows}" if width * rows > MAX_CELLS else None


def _xlsx_cells(xml: bytes, *, calculated_on_load: bool) -> bytes:
    """Error cells become their text, as the parser knows only the oldest few."""
    if re.search(rb"f[ >/](?:(?<=<f.)|(?<=:f.))", xml):
        # XlsxWriter, which pandas and Polars use, stores 0 for every formula and leaves the rest to Excel.
        zeros = calculated_on_load and all(cell[4] in (None, b"", b"0") for cell in _FORMULA_CELL.finditer(xml))
        xml = _FORMULA_CELL.sub(lambda cell: _formula(cell, all_zero=zeros), xml)
    xml = _with_spaces(xml)
    if re.search(rb"t=[\"'][de][\"']", xml):
        xml = _ODD_CELL.sub(lambda cell: cell[1] + b"str" + cell[3] + (ISO.encode() if cell[2] == b"d" else b""), xml)
    return xml


def _with_spaces(xml: bytes) -> bytes:
    """The parser trims text that does not ask to be preserved, and openpyxl does not ask for text of spaces alone."""
    return re.sub(rb"<t>(\s+)</t>", rb'<t xml:space="preserve">\1</t>', xml)


def _formula(cell: re.Match[bytes], *, all_zero: bool) -> bytes:
    tag, attributes, has_result, result = cell.groups()
    is_empty_text = has_result and not result and re.search(rb"\bt=[\"']str", attributes)
    if is_empty_text or (result and not all_zero):
        return cell[0]
    others = re.sub(rb"\st=[\"']\w*[\"']", b"", attributes)
    value = tag.removesuffix(b"c") + b"v"
    return b'<%b%b t="str"><%b>%b</%b></%b>' % (tag, others, value, UNCALCULATED.encode(), value, tag)


def _ods_cells(xml: bytes) -> bytes:
    def marked(cell: re.Match[bytes]) -> bytes:
        text = f' office:value-type="string" office:string-value="{UNCALCULATED}"'.encode()
        return b"<table:table-cell" + cell[1] + text + cell[2] if b"table:formula=" in cell[1] else cell[0]

    xml = _ODS_MOMENT.sub(rb'\1office:string-value="' + ISO.encode(), xml)
    return _ODS_FORMULA.sub(marked, xml) if b"table:formula=" in xml else xml
