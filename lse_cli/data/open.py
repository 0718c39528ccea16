"""The one way to a Source."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from lse_cli.data.csv.table import CsvTable
from lse_cli.data.driver import Driver
from lse_cli.data.files.finding import Found, find_files
from lse_cli.data.files.kinds import content_of
from lse_cli.data.files.origin import optional_library
from lse_cli.data.files.pipe import Pipe
from lse_cli.data.files.remote import display_name
from lse_cli.data.frame import NAME, FrameTable
from lse_cli.data.header import Search
from lse_cli.data.keyed import KeyedTable
from lse_cli.data.labels import folded
from lse_cli.data.options import ReadOptions, split_date_format
from lse_cli.data.source import Source
from lse_cli.data.table import InputTable
from lse_cli.data.tables import Tables
from lse_cli.errors import listing


def open_source(
    data: pd.DataFrame | Sequence[str],
    options: ReadOptions,
    wanted: Collection[str],
    *,
    keeps_every_row: bool = False,
    may_have_spare_patterns: bool = False,
) -> Source:
    """`data` is a DataFrame, or paths of which - is standard input. `wanted` are the names that the user typed.

    With `keeps_every_row`, no row under the header is skipped as being units. With `may_have_spare_patterns`,
    --date-format may name a column that the data lack, as a saved model's may.
    """
    if isinstance(data, pd.DataFrame):
        tables = Tables(NAME, [partial(FrameTable, data, wanted)], total_bytes=8 * data.size)
    else:
        tables = _tables_at(data, Search(options, frozenset(map(folded, wanted)), keeps_every_row))
    source = Driver(tables, options, wanted)
    for column, _ in map(split_date_format, options.date_format):
        if column and not may_have_spare_patterns:
            source.find_column(column)
    return source


def _tables_at(paths: Sequence[str], search: Search) -> Tables:
    files = [file for path in paths for file in find_files(path)]
    later = replace(search, is_later_file=True)
    sizes = [file.size for file in files]
    return Tables(
        listing(map(display_name, paths), 3),
        [partial(_open_file, file, later if index else search) for index, file in enumerate(files)],
        None if None in sizes else sum(filter(None, sizes)),
        [file.origin for file in files if isinstance(file.origin, Pipe)],
    )


def _open_file(file: Found, search: Search) -> InputTable:
    if not file.keys:
        return _open_table(file, search)
    within = replace(search, wanted=search.wanted.difference(map(folded, file.keys)))
    return KeyedTable(_open_table(file, within), file.keys)


def _open_table(file: Found, search: Search) -> InputTable:
    """Each library is imported only for a file of its kind."""
    content = content_of(file.origin)
    origin, kind = content.origin, content.kind
    if isinstance(file.origin, Pipe) and origin.is_seekable:
        file.origin.release()
    if kind == "text":
        return CsvTable(origin, content.start, search)
    if kind == "workbook":
        from lse_cli.data.formats.workbook import WorkbookTable

        return WorkbookTable(origin, search)
    if kind == "parquet":
        optional_library("pyarrow", "formats", origin.name, "a Parquet file")
        from lse_cli.data.formats.parquet import ParquetTable

        return ParquetTable(origin, file.size or 0)
    if kind in ("arrow", "arrow stream"):
        optional_library("pyarrow", "formats", origin.name, "an Arrow file")
        from lse_cli.data.formats.arrow import ArrowTable

        return ArrowTable(origin, is_stream=kind == "arrow stream")
    from lse_cli.data.formats.statistical import StatisticalTable

    return StatisticalTable(origin, kind, search.options.encoding)
