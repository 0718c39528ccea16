"""The one way to a Source."""

import os
import stat
from collections.abc import Collection, Sequence
from functools import partial

import pandas as pd

from lse_cli.data.csv.table import CsvTable
from lse_cli.data.driver import Driver
from lse_cli.data.files.origin import LocalFile, Origin, opened, plain_failures
from lse_cli.data.files.packing import Decompressed
from lse_cli.data.files.pipe import Pipe, standard_input
from lse_cli.data.frame import NAME, FrameTable
from lse_cli.data.header import Search
from lse_cli.data.labels import folded
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Source
from lse_cli.data.table import Table
from lse_cli.data.tables import Tables
from lse_cli.errors import InputError, listing


def open_source(
    data: pd.DataFrame | Sequence[str], options: ReadOptions, wanted: Collection[str], *, keeps_every_row: bool = False
) -> Source:
    """`data` is a DataFrame, or paths of which - is standard input. `wanted` are the names that the user typed.

    With `keeps_every_row`, no row under the header is skipped as being units.
    """
    if isinstance(data, pd.DataFrame):
        return Driver(Tables(NAME, [partial(FrameTable, data)]), options, wanted, is_repeatable=True)
    search = Search(options, frozenset(map(folded, wanted)), keeps_every_row)
    found = [_find(path) for path in data]
    pipes = [origin for origin, _ in found if isinstance(origin, Pipe)]
    tables = Tables(
        listing([origin.name for origin, _ in found], 3),
        [partial(_open_table, origin, search) for origin, _ in found],
        None if pipes else sum(size for _, size in found),
        lambda: all(pipe.is_kept for pipe in pipes),
    )
    return Driver(tables, options, wanted, is_repeatable=not pipes)


def _find(path: str) -> tuple[Origin, int]:
    with plain_failures("standard input" if path == "-" else path):
        if path == "-":
            origin = standard_input()
            return origin, origin.size
        status = os.stat(path)
        return (LocalFile.of(path) if stat.S_ISREG(status.st_mode) else Pipe(path, path)), status.st_size


def _open_table(origin: Origin, search: Search) -> Table:
    with opened(origin) as file:
        start = file.read(64)
    if unpacked := Decompressed.of(origin, start):
        return _open_table(unpacked, search)
    if start.startswith((b"PK\x03\x04", b"PAR1")):
        raise InputError(f"{origin.name} is a workbook or a Parquet file. Export the table as CSV.")
    return CsvTable(origin, start, search)
