"""Rows out of PostgreSQL: COPY as CSV, parsed by Arrow."""

import selectors
from collections.abc import Iterator, Sequence

import pyarrow as pa
from psycopg import errors, pq
from psycopg.pq.abc import PGconn
from pyarrow import csv

from tieout.core.types import Column, Kind, Type
from tieout.engines.postgres.dialect import POSTGRES

_BATCH_BYTES = 1 << 20


def copy_statement(select: str, columns: Sequence[Column]) -> str:
    names = [f"c{n}" for n in range(len(columns))]
    values = ", ".join(_output_sql(name, column.type) for name, column in zip(names, columns, strict=True))
    return f"COPY (SELECT {values} FROM ({select}) t ({', '.join(names)})) TO STDOUT (FORMAT csv)"


def _output_sql(value: str, type: Type) -> str:
    match None if type.as_text else type.kind:
        case Kind.BOOLEAN:
            return f"CAST({value} AS INTEGER)"
        case Kind.INSTANT:
            return POSTGRES.utc(value)
        case Kind.BINARY | Kind.ARRAY:
            return POSTGRES.to_text(value, type)
        case Kind.INTERVAL:  # the three numbers that both databases store
            year, month, day, hour, minute, micro = (
                f"CAST(EXTRACT({unit} FROM {value}) AS BIGINT)"
                for unit in ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "MICROSECONDS")
            )
            return (
                f"(12 * {year} + {month}) || ' months ' || {day} || ' days '"
                f" || (60000000 * (60 * {hour} + {minute}) + {micro}) || ' microseconds'"
            )
    return value


def batches(connection: PGconn, statement: str, width: int) -> Iterator[pa.RecordBatch]:
    names = [f"c{n}" for n in range(width)]
    parse = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    convert = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.binary()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    # Each chunk has a header, or Arrow would take a value's leading U+FEFF for a byte-order mark.
    for chunk in _chunks(connection, statement, ",".join(names).encode() + b"\n"):
        read = csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1)
        yield from csv.read_csv(pa.py_buffer(chunk), read, parse, convert).to_batches()


def _chunks(connection: PGconn, statement: str, header: bytes) -> Iterator[bytearray]:
    """Whole rows, straight from libpq: psycopg's own `copy` costs several times as much for each row."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.socket, selectors.EVENT_READ)

        def receive() -> None:
            selector.select()
            connection.consume_input()

        def finish_step() -> None:
            failure = None
            while True:
                while connection.is_busy():
                    receive()
                result = connection.get_result()
                if result is None or result.status == pq.ExecStatus.COPY_OUT:
                    break
                if result.status != pq.ExecStatus.COMMAND_OK:
                    failure = failure or errors.error_from_result(result)
            if failure:
                raise failure

        connection.send_query_params(statement.encode(), None)
        while connection.flush():
            pass
        finish_step()
        chunk, size, next_row = bytearray(header), 0, connection.get_copy_data
        while size >= 0:
            size, row = next_row(1)
            while size > 0:
                chunk += row
                size, row = next_row(1)
            if len(chunk) > _BATCH_BYTES:
                yield chunk
                chunk = bytearray(header)
            if size == 0:
                receive()
        finish_step()
        yield chunk
