"""Parquet files: only the columns in use, a batch at a time. Importing this needs pyarrow."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from threading import Lock
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from lse_cli.data.files.origin import Origin, plain_failures
from lse_cli.data.files.remote import Url
from lse_cli.data.formats.arrow import names_of, open_natively
from lse_cli.data.formats.arrow_columns import of_arrow
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Names, RawRows
from lse_cli.machine import default_threads

_WHAT = "Parquet file"
_BLOCKS_A_PART = 16  # small row groups are read together, as each part opens the file anew
_BUFFER_BYTES = 1 << 14  # so that a column is read a page at a time, and not a whole row group
_LANES_A_THREAD = 2  # enough that one is mostly free. Each costs Python time for every block


class ParquetTable(StoredTable):
    is_cheap_to_read = True

    def __init__(self, origin: Origin, size: int) -> None:
        self._origin, self._size = origin, size
        self._lanes = _LANES_A_THREAD * default_threads()
        with ExitStack() as stack, plain_failures(origin.name, _WHAT):
            file = ParquetFile(open_natively(origin, stack))
            self._schema, groups = file.schema_arrow, range(file.num_row_groups)
            self._group_rows = [file.metadata.row_group(group).num_rows for group in groups]
            self.names = names_of(origin.name, self._schema)

    def _part(self, request: ColumnRequest, groups: range, step: int) -> "_RowGroups":
        fields = {position: self._schema.field(position) for position in self.fetched(request)}
        texts = [field.name for field in fields.values() if field.type in (pa.string(), pa.large_string())]
        columns = {position: field.name for position, field in fields.items()}
        rows, row_bytes = sum(self._group_rows[group] for group in groups), self._size / sum(self._group_rows)
        return _RowGroups(self._origin, self.names, columns, texts, groups, rows, step, row_bytes, self._lanes)

    def head(self, request: ColumnRequest) -> RawRows:
        for group, rows in enumerate(self._group_rows):
            if rows:
                return next(iter(self._part(request, range(group, group + 1), HEAD_ROWS))).parse(request)
        return RawRows(0, {})

    def parts(self, request: ColumnRequest) -> Iterator["_RowGroups"]:
        step = rows_a_block(len(self.fetched(request)))
        start = rows = 0
        for end, group_rows in enumerate(self._group_rows, 1):
            rows += group_rows
            if rows >= _BLOCKS_A_PART * step or (rows and end == len(self._group_rows)):
                yield self._part(request, range(start, end), step)
                start, rows = end, 0


@dataclass(frozen=True)
class _RowGroups:
    origin: Origin
    names: Names
    columns: dict[int, str]  # their stored names, by position
    texts: list[str]  # those to be had as dictionaries
    groups: range
    rows: int
    step: int  # the rows of a block
    row_bytes: float  # for the progress
    lanes: int

    def __iter__(self) -> Iterator["_Batch"]:
        reader = _Reader(self)
        for start in range(0, self.rows, self.step):
            yield _Batch(self, reader, start)


class _Reader:
    """A column can only be decoded from its start. So the columns are dealt into lanes, each with a lock of its own,
    and each thread turns to whichever lane is free."""

    def __init__(self, part: _RowGroups) -> None:
        stack = ExitStack()
        self._close = weakref.finalize(self, stack.close)  # its batches are parsed after the last was handed out
        self._blocks_left = count(-(-part.rows // part.step) - 1, -1)
        with plain_failures(part.origin.name, _WHAT):
            file = ParquetFile(
                open_natively(part.origin, stack),
                read_dictionary=part.texts,
                buffer_size=0 if isinstance(part.origin, Url) else _BUFFER_BYTES,  # each read there is a request
                pre_buffer=False,
                page_checksum_verification=True,
            )
        names = list(dict.fromkeys(part.columns.values()))
        lanes = min(len(names), part.lanes)
        self._lanes = [_Lane(file, part, names[first::lanes]) for first in range(lanes)]

    def take(self, start: int) -> dict[str, Any]:
        """The columns of the block with that first row."""
        columns: dict[str, Any] = {}
        lanes = list(self._lanes)
        while lanes:
            lanes.remove(lane := next((lane for lane in lanes if not lane.lock.locked()), lanes[0]))
            columns |= lane.take(start)
        if not next(self._blocks_left):  # closing later, as Python exits, would abort the process
            self._lanes.clear()
            self._close()
        return columns


class _Lane:
    def __init__(self, file: Any, part: _RowGroups, names: Sequence[str]) -> None:
        self._part, self._names = part, names
        self._batches = file.iter_batches(part.step, list(part.groups), names, use_threads=False)
        self._decoded: dict[int, Any] = {}  # blocks by their first row, until they are taken
        self._rest: list[Any] = []  # a batch may end early, at the edge of a row group
        self._next_row = 0
        self.lock = Lock()

    def take(self, start: int) -> dict[str, Any]:
        with self.lock:
            while start not in self._decoded:
                self._decode_block()
            block = self._decoded.pop(start)
        return {name: block.column(block.schema.get_all_field_indices(name)[0]) for name in self._names}

    def _decode_block(self) -> None:
        size = min(self._part.step, self._part.rows - self._next_row)
        while sum(map(len, self._rest)) < size:
            self._rest.append(next(self._batches))
        rows = pa.Table.from_batches(self._rest)
        self._decoded[self._next_row], self._rest = rows.slice(0, size), rows.slice(size).to_batches()
        self._next_row += size


@dataclass(frozen=True)
class _Batch:
    part: _RowGroups
    reader: _Reader
    start: int

    def parse(self, request: ColumnRequest) -> RawRows:
        part = self.part
        with plain_failures(part.origin.name, _WHAT):
            columns = self.reader.take(self.start)
            arrays = {position: columns[name] for position, name in part.columns.items()}
            size = min(part.step, part.rows - self.start)
            return StoredPiece(part.names, arrays, size, of_arrow, round(size * part.row_bytes)).parse(request)
