"""ORC and Arrow files, which Arrow reads a stripe or a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from tieout.core.errors import DataError
from tieout.core.privacy import driver_message
from tieout.files.arrow_copy import copied_table
from tieout.files.input_file import FileTable, InputFile

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_orc(files: list[InputFile]) -> list[FileTable]:
    return list(map(_orc, files))


def read_arrow(files: list[InputFile]) -> list[FileTable]:
    return list(map(_arrow, files))


def _orc(file: InputFile) -> FileTable:
    from pyarrow.orc import ORCFile

    with _opened(file, "ORC") as source:
        orc = ORCFile(source)
        if orc.schema.names == ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]:
            raise DataError(f"{file.name} holds changes to a transactional Hive table; read the table through Spark")
        # Before version 27, Arrow can only read a whole stripe, which may unpack to hundreds of megabytes.
        batches = orc.iter_batches() if hasattr(orc, "iter_batches") else map(orc.read_stripe, range(orc.nstripes))
        return copied_table(file, orc.schema, _validated(batches))


def _arrow(file: InputFile) -> FileTable:
    with _opened(file, "Arrow") as source:
        start = source.read_at(6, 0)
        if start.startswith(b"FEA1"):
            raise DataError(f"{file.name} is in version 1 of Feather, which is obsolete; write it in version 2")
        if start == b"ARROW1":
            reader = pa.ipc.open_file(source)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            # Without its end marker, a stream that was cut between two batches looks whole.
            if source.read_at(8, max(source.size() - 8, 0)) != _END_OF_STREAM:
                raise DataError(f"{file.name} is not an Arrow file, or was cut off")
            source.seek(0)
            batches = reader = pa.ipc.open_stream(source)
        table = copied_table(file, reader.schema, _validated(batches))
        if start != b"ARROW1" and source.tell() < source.size():
            raise DataError(f"{file.name} goes on after the end of its Arrow stream; keep one stream in each file")
    return _with_index(table, reader.schema)


def _with_index(table: FileTable, schema: pa.Schema) -> FileTable:
    """As in Parquet, a named pandas index is a column and an unnamed one is not."""
    from tieout.files.parquet import with_pandas_index

    return replace(table, values=with_pandas_index(table.values, schema.metadata or {}, "rowid"))


@contextmanager
def _opened(file: InputFile, format: str) -> Iterator[pa.NativeFile]:
    path = file.unpacked()
    with file.io_errors(), path.open("rb"):
        pass  # a file that may not be read is not a damaged one
    try:
        with pa.OSFile(str(path)) as source:
            yield source
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if "out of range for nanosecond" in str(error):
            message = f"{file.name} has a timestamp outside the years 1678 to 2261, which Arrow cannot read from ORC"
            raise DataError(f"{message}; read it through Spark") from None
        reason = driver_message(str(error))
        raise DataError(f"{file.name} cannot be read as {format}, and may be damaged or cut off: {reason}") from None
    file.discard(path)


def _validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """DuckDB trusts a batch's offsets and text, and would crash on damaged ones."""
    for batch in batches:
        batch.validate(full=True)
        yield batch
