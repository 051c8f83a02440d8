"""Rows out of MySQL, as Arrow arrays.

PyMySQL makes an object of every cell, which takes ten times as long as the server needs to send it. So the
driver sends the query, and the rows are cut from its socket here, a whole column at a time. In the text protocol
a row is one packet (three bytes of length, one of sequence), and each cell is its length, then its bytes.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pymysql

from tieout.core.types import Column, Kind
from tieout.engines.base import sql_names
from tieout.engines.mysql.dialect import MYSQL
from tieout.engines.rows import batch_of

_BATCH_BYTES = 1 << 20
_CONTINUED = 0xFFFFFF  # the length of a packet whose row goes on in the next
_header = struct.Struct("<I").unpack_from
_NULL, _TWO_BYTES, _THREE_BYTES, _EIGHT_BYTES, _ERROR = range(251, 256)
_END = _EIGHT_BYTES  # at the start of a packet that is too short for such a cell


def copy_statement(select: str, columns: Sequence[Column]) -> str:
    names = map(MYSQL.quote, sql_names(column.name for column in columns).values())
    # FLOAT is sent with six digits of its nine, and DOUBLE(m,d) with only d places.
    values = [
        MYSQL.cast(name, "DOUBLE") if column.type.kind is Kind.FLOAT and not column.type.as_text else name
        for name, column in zip(names, columns, strict=True)
    ]
    return f"SELECT {', '.join(values)} FROM ({select}) t"


def batches(driver: Any, select: str, width: int) -> Generator[pa.RecordBatch, None, None]:
    driver.query(select, unbuffered=True)
    driver._result.unbuffered_active = False  # or the driver would wait for the rows that are taken here
    data, ended = bytearray(), False
    try:
        while not ended:
            starts, position, goal = array("q"), 0, len(data) + _BATCH_BYTES
            position, ended = _find_rows(data, position, starts)
            while not ended and len(data) < goal and not _is_continued(data, position):
                data += _received(driver)
                position, ended = _find_rows(data, position, starts)
            rest = data[position:]
            if starts:
                yield _columns(pa.py_buffer(data), starts, width)
            data = rest
            if _is_continued(data, 0):
                yield _columns(pa.py_buffer(_take_long_row(data, driver)), array("q", [0]), width)
    except GeneratorExit:
        driver._force_close()  # rows that are left would be taken for the next answer
        raise


def _is_continued(data: bytearray, position: int) -> bool:
    return data.startswith(b"\xff\xff\xff", position)


def _take_long_row(data: bytearray, driver: Any) -> bytearray:
    """Take a row of 16 MB or more off the front of `data`, and join its packets into one."""
    row, length = bytearray(4), _CONTINUED
    while length == _CONTINUED:
        while len(data) < 4 or len(data) < 4 + (length := _header(data)[0] & _CONTINUED):
            data += _received(driver)
        row += data[4 : 4 + length]
        del data[: 4 + length]
    return row


def _received(driver: Any) -> bytes:
    try:
        if received := driver._rfile.read1(_BATCH_BYTES):
            return bytes(received)
        cause = "the server closed it"
    except OSError as error:
        cause = str(error)
    driver._force_close()
    raise pymysql.OperationalError(2013, cause)


def _find_rows(data: bytearray, position: int, starts: array[int]) -> tuple[int, bool]:
    """Note where each whole row from `position` on starts. Returns where they end, and whether the result does."""
    first, note = len(starts), starts.append
    # The one loop that runs for each row, so it only hops from header to header until it leaves the data.
    with suppress(struct.error):
        while True:
            length = _header(data, position)[0] & _CONTINUED
            note(position)
            position += length + 4
    if len(starts) == first:
        return position, False
    # Data comes in small pieces, so only the last packet can be incomplete, continued, or the end of the result.
    if position > len(data) or length == _CONTINUED:
        return starts.pop(), False
    if data[position - length] < _END:
        return position, False
    if data[starts.pop() + 4] == _ERROR:
        pymysql.err.raise_mysql_exception(bytes(data[position - length : position]))
    return position, True


def _numbers(values: array[int]) -> pa.Array:
    # pa.array and pa.scalar would import pandas, where that is installed.
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def _number(value: int) -> pa.Scalar:
    return _numbers(array("q", [value]))[0]


def _columns(data: pa.Buffer, starts: array[int], width: int) -> pa.RecordBatch:
    octets = pa.Array.from_buffers(pa.uint8(), len(data), [None, data])
    count, at = len(starts), pc.add(_numbers(starts), _number(4))
    # Each cell's start and end in turn are the offsets of an array in which every other value is a cell.
    turns = pc.subtract(pc.cumulative_sum(pa.repeat(_number(1), 2 * count)), _number(1))
    in_turn = pc.add(pc.shift_right(turns, _number(1)), pc.multiply(pc.bit_wise_and(turns, _number(1)), _number(count)))
    cells = pc.shift_left(turns[:count], _number(1))
    columns = []
    for _ in range(width):
        start, at, filled = _cell(octets, at)
        offsets = pa.concat_arrays([start, at]).take(in_turn).cast(pa.int32())
        spans = pa.Array.from_buffers(pa.binary(), 2 * count - 1, [None, offsets.buffers()[1], data])
        columns.append(
            pa.Array.from_buffers(pa.binary(), count, [filled.buffers()[1], *spans.take(cells).buffers()[1:]])
        )
    return batch_of(columns)


def _cell(octets: pa.Array, at: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """For the cell at this position of each row: where its bytes start and end, and whether it is not NULL."""

    def octet(offset: int) -> pa.Array:
        return octets.take(pc.min_element_wise(pc.add(at, _number(offset)), _number(len(octets) - 1))).cast(pa.int64())

    first = octets.take(at).cast(pa.int64())
    start, length, filled = pc.add(at, _number(1)), first, pc.not_equal(first, _number(_NULL))
    greatest = pc.max(first).as_py()
    if greatest >= _NULL:
        length = pc.if_else(filled, length, _number(0))
    if greatest >= _TWO_BYTES:
        long = octet(1)
        # No cell reaches 4 GB, so four bytes of an eight-byte length are enough.
        for marker, last, size in ((_TWO_BYTES, 2, 2), (_THREE_BYTES, 3, 3), (_EIGHT_BYTES, 4, 8))[: greatest - _NULL]:
            long = pc.add(long, pc.shift_left(octet(last), _number(8 * (last - 1))))
            marked = pc.equal(first, _number(marker))
            start, length = pc.if_else(marked, pc.add(start, _number(size)), start), pc.if_else(marked, long, length)
    return start, pc.add(start, length), filled
