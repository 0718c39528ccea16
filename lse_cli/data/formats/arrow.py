"""Arrow (Feather) files and streams: only the columns in use, a batch at a time. Importing this needs pyarrow."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lse_cli.data.files.origin import LocalFile, Origin, plain_failures
from lse_cli.data.formats.arrow_columns import of_arrow
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Names, RawRows

_WHAT = "Arrow file"


def open_natively(origin: Origin, stack: ExitStack) -> Any:
    """A local file is then read without the GIL."""
    if isinstance(origin, LocalFile):
        return stack.enter_context(pa.OSFile(os.fsencode(origin.path)))
    return origin.open(stack).file


def names_of(source: str, schema: Any) -> Names:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    unlisted = frozenset(position for position, name in enumerate(schema.names) if name in index)
    return Names(source, [name.strip() for name in schema.names], unlisted)


class ArrowTable(StoredTable):
    def __init__(self, origin: Origin, is_stream: bool) -> None:
        self._origin, self._is_stream = origin, is_stream
        self.is_cheap_to_read = origin.is_seekable
        with ExitStack() as stack, plain_failures(origin.name, _WHAT):
            reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(open_natively(origin, stack))
            self.names = names_of(origin.name, reader.schema)

    def head(self, request: ColumnRequest) -> RawRows:
        for piece in _Batches(self._origin, self._is_stream, self.names, self.fetched(request), HEAD_ROWS):
            return piece.parse(request)
        return RawRows(0, {})

    def parts(self, request: ColumnRequest) -> list["_Batches"]:
        positions = self.fetched(request)
        return [_Batches(self._origin, self._is_stream, self.names, positions, rows_a_block(len(positions)))]


@dataclass(frozen=True)
class _Batches:
    origin: Origin
    is_stream: bool
    names: Names
    positions: list[int]
    step: int  # the rows of a block

    def __iter__(self) -> Iterator[StoredPiece]:
        options = pa.ipc.IpcReadOptions(included_fields=self.positions, use_threads=False)
        with ExitStack() as stack, plain_failures(self.origin.name, _WHAT):
            file = open_natively(self.origin, stack)
            if self.is_stream:
                batches = pa.ipc.open_stream(file, options=options)
            else:
                reader = pa.ipc.open_file(file, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # Arrow trusts its offsets, so damage could make it read past a buffer
                for start in range(0, len(batch), self.step):
                    rows = batch.slice(start, self.step)
                    arrays = dict(zip(self.positions, rows.columns))
                    yield StoredPiece(self.names, arrays, len(rows), of_arrow, rows.nbytes)
