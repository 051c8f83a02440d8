"""Parquet files that DuckDB refuses or would misread, copied into a table by Arrow."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from tieout.core.errors import DataError
from tieout.core.privacy import driver_message
from tieout.core.types import Column
from tieout.files.arrow_copy import copy_batches
from tieout.files.input_file import InputFile

_BATCH_BYTES = 2**25


def copy_by_arrow(file: InputFile, path: Path) -> tuple[str, list[Column]]:
    """The name of the table, and the file's columns in the table's order."""
    try:
        with _open(path, _int96_unit(path)) as parquet:
            return copy_batches(file, parquet.schema_arrow, _batches(parquet))
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{file.name} cannot be read as Parquet: {driver_message(str(error))}") from None


def _open(path: Path, int96_unit: str) -> ParquetFile:
    return ParquetFile(
        path, coerce_int96_timestamp_unit=int96_unit, arrow_extensions_enabled=True, page_checksum_verification=True
    )


def _batches(parquet: ParquetFile) -> Iterator[pa.RecordBatch]:
    """A dictionary can repeat a large value in every row, so the first batch tells how many rows to take at a time."""
    first = next(parquet.iter_batches(batch_size=16), None)
    row_bytes = first.nbytes // first.num_rows if first else 0
    yield from parquet.iter_batches(batch_size=min(2**16, _BATCH_BYTES // (row_bytes + 1) + 1))


def _int96_unit(path: Path) -> str:
    """Nanoseconds, unless a timestamp of 96 bits lies outside their years, where Arrow would wrap it around."""
    with _open(path, "us") as coarse, _open(path, "ns") as fine:
        if coarse.schema_arrow != fine.schema_arrow:
            try:
                for batch in _batches(coarse):
                    batch.cast(fine.schema_arrow)
            except pa.ArrowInvalid:
                return "us"
    return "ns"
