"""SQL that finds the same point or line in two notations."""

from tieout.checks.compare.columns import ComparedColumn
from tieout.engines.duckdb.dialect import DUCKDB

_NUMBER = r"[-+]?[0-9.]+(?:e[-+]?[0-9]+)?"
_PAIR = rf"[(\[ ]*{_NUMBER}[, ]+{_NUMBER}[)\] ]*"
# PostgreSQL's (1,2) and [(1,2),(3,4)], and WKT's POINT(1 2) and LINESTRING(1 2,3 4).
_WRITTEN = rf"(?i)^(?:srid=[0-9]+;)?(?:point|linestring)? *([(\[]{_PAIR}(?:,{_PAIR})*)$"
# Little-endian WKB in hex. MySQL puts an SRID before it, and PostGIS one after the type.
_BINARY = r"(?i)^(?:.{8})?01(?:01000000|01000020.{8}|02000000.{8}|02000020.{16})((?:[0-9a-f]{32})+)$"
_REVERSED = "regexp_replace(h, '" + "(..)" * 8 + "', '" + "".join(f"\\{n}" for n in range(8, 0, -1)) + "')"


def same_coordinates(column: ComparedColumn) -> str:
    first, second = (
        DUCKDB.to_text(f"{side}{column.index}", type) for side, type in zip("st", column.stored, strict=True)
    )
    # In one notation, they differ in something else, such as the SRID.
    written = " <> ".join(f"regexp_extract({text}, '^[A-Za-z]*[ ]*[(\\[]')" for text in (first, second))
    return f"CASE WHEN {written} THEN nullif({_coordinates(first)}, []) = {_coordinates(second)} END"


def _coordinates(text: str) -> str:
    numbers = f"regexp_extract_all(lower(regexp_extract({text}, '{_WRITTEN}', 1)), '{_NUMBER}')"
    doubles = f"regexp_extract_all(regexp_extract({text}, '{_BINARY}', 1), '.{{16}}')"
    return f"(TRY_CAST({numbers} AS DOUBLE[]) || list_transform({doubles}, lambda h: unhex({_REVERSED})::BIT::DOUBLE))"
