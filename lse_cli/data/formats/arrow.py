"""Parquet and Arrow files: only the columns in use, a batch at a time. Importing this needs pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lse_cli.data.files.origin import LocalFile, Origin, opened, plain_failures
from lse_cli.data.formats.arrow_columns import of_arrow
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, Names, RawRows, Request

_BLOCKS_A_PART = 8  # small row groups are read together, as each part opens the file anew
_BUFFER_BYTES = 1 << 18  # for each column, in place of all its pages in a row group


@contextmanager
def _native(origin: Origin, what: str) -> Iterator[Any]:
    """A local file is read without the GIL."""
    if isinstance(origin, LocalFile):
        with plain_failures(origin.name, what), pa.OSFile(origin.path.encode(errors="surrogateescape")) as file:
            yield file
    else:
        with opened(origin, what) as file:
            yield file


def _names(source: str, schema: Any) -> Names:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    unlisted = frozenset(position for position, name in enumerate(schema.names) if name in index)
    return Names(source, [name.strip() for name in schema.names], unlisted)


def _first_rows(pieces: Iterator[StoredPiece], request: Request) -> RawRows:
    for piece in pieces:
        return piece.parse(request)
    return RawRows(0, {})


class ParquetTable(StoredTable):
    is_cheap_to_read = True

    def __init__(self, origin: Origin, size: int) -> None:
        self._origin = origin
        with _parquet_file(origin) as file:
            schema, metadata = file.schema_arrow, file.metadata
            self.names = _names(origin.name, schema)
            self._stored_names = schema.names
            self._text_names = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
            self._group_rows = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        self._row_bytes = size / max(1, sum(self._group_rows))

    def _part(self, request: Request, groups: Sequence[int], rows: int) -> "_RowGroups":
        columns = {position: self._stored_names[position] for position in self.fetched(request)}
        return _RowGroups(self._origin, self.names, columns, self._text_names, groups, rows, self._row_bytes)

    def head(self, request: Request) -> RawRows:
        first = [group for group, rows in enumerate(self._group_rows) if rows][:1]
        return _first_rows(iter(self._part(request, first, HEAD_ROWS) if first else ()), request)

    def parts(self, request: Request) -> Iterator["_RowGroups"]:
        step = rows_a_block(len(self.fetched(request)))
        start = rows = 0
        for end, count in enumerate(self._group_rows, 1):
            rows += count
            if rows >= _BLOCKS_A_PART * step or end == len(self._group_rows):
                yield self._part(request, range(start, end), step)
                start, rows = end, 0


@contextmanager
def _parquet_file(origin: Origin, dictionaries: Sequence[str] = ()) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with _native(origin, "Parquet file") as file:
        yield ParquetFile(
            file,
            read_dictionary=list(dictionaries),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )


@dataclass(frozen=True)
class _RowGroups:
    origin: Origin
    names: Names
    columns: dict[int, str]
    text_names: Sequence[str]
    groups: Sequence[int]
    rows: int  # of a block
    row_bytes: float  # for the progress

    def __iter__(self) -> Iterator[StoredPiece]:
        with _parquet_file(self.origin, self.text_names) as file:
            names = list(dict.fromkeys(self.columns.values()))
            for batch in file.iter_batches(self.rows, list(self.groups), names, use_threads=False):
                arrays = {
                    at: batch.column(batch.schema.get_all_field_indices(name)[0]) for at, name in self.columns.items()
                }
                yield StoredPiece(self.names, arrays, len(batch), of_arrow, round(len(batch) * self.row_bytes))


class ArrowTable(StoredTable):
    def __init__(self, origin: Origin, is_stream: bool) -> None:
        self._origin, self._is_stream = origin, is_stream
        self.is_cheap_to_read = origin.is_seekable
        with _native(origin, "Arrow file") as file:
            self.names = _names(origin.name, (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).schema)

    def head(self, request: Request) -> RawRows:
        part = _Batches(self._origin, self._is_stream, self.names, self.fetched(request), HEAD_ROWS)
        return _first_rows(iter(part), request)

    def parts(self, request: Request) -> list["_Batches"]:
        positions = self.fetched(request)
        return [_Batches(self._origin, self._is_stream, self.names, positions, rows_a_block(len(positions)))]


@dataclass(frozen=True)
class _Batches:
    origin: Origin
    is_stream: bool
    names: Names
    positions: list[int]
    rows: int  # of a block

    def __iter__(self) -> Iterator[StoredPiece]:
        options = pa.ipc.IpcReadOptions(included_fields=self.positions, use_threads=False)
        with _native(self.origin, "Arrow file") as file:
            if self.is_stream:
                batches = pa.ipc.open_stream(file, options=options)
            else:
                reader = pa.ipc.open_file(file, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # Arrow trusts its offsets, so damage could read past a buffer
                for start in range(0, len(batch), self.rows):
                    rows = batch.slice(start, self.rows)
                    yield StoredPiece(
                        self.names, dict(zip(self.positions, rows.columns)), len(rows), of_arrow, rows.nbytes
                    )
