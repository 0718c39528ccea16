"""A sheet as a table. Its header, units and footer are found as in text, and its cells keep their stored values."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from lse_cli.data.files.origin import Origin
from lse_cli.data.footer import LAST_ROWS, UNNAMED_VALUE, second_table, summary_footer
from lse_cli.data.formats.sheets import Sheet, Workbook, open_workbook, plain_cell
from lse_cli.data.header import MOST_LINES, Header, Row, Search, best_header, read_header
from lse_cli.data.labels import find_level
from lse_cli.data.numbers import is_number
from lse_cli.data.objects import of_objects
from lse_cli.data.options import ReadOptions
from lse_cli.data.raw import Raw, spelt
from lse_cli.data.remarks import RowForm
from lse_cli.data.stored import StoredPiece, rows_a_block
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Layout, LayoutNotes, LineFault, RawRows
from lse_cli.errors import InputError, listing, shorten

_NEARBY_ROWS = 1000  # in which a word of the footer is looked for, to see whether it is a level


class WorkbookTable:
    separator = None
    is_cheap_to_read = False
    may_have_footer = True

    def __init__(self, origin: Origin, search: Search) -> None:
        with open_workbook(origin) as book:
            sheet, header = _choose_sheet(origin.name, book, search)
        header.refuse_data_above("row", sheet.start[0])
        self.names, self._header, self._start = header.names, replace(header, sample=[]), sheet.start
        self._first_rows = [sheet.rows[row.start] for row in header.sample[:HEAD_ROWS]]
        form = header.row_form(may_be_short=True)
        self._part = _SheetPart(origin, sheet.name, self._header, form, search.options, sheet)

    def head(self, request: ColumnRequest) -> RawRows:
        return _Rows(self._header, self._first_rows, list(range(len(self._first_rows)))).parse(request)

    def parts(self, request: ColumnRequest) -> list["_SheetPart"]:
        return [self._part]

    def place(self, line: int, position: int | None) -> str:
        row = self._start[0] + self._header.first_line + line + 1
        cell = f"row {row}" if position is None else f"cell {_column_letters(self._start[1] + position)}{row}"
        return f"{self.names.source}, {cell}"

    def conclude(self, layout: Layout, rows: int) -> LayoutNotes:
        return self._header.notes("row", self._start[0], layout.skipped)


def _column_letters(position: int) -> str:
    before, letter = divmod(position, 26)
    return (_column_letters(before - 1) if before else "") + chr(ord("A") + letter)


def _texts(cells: list[Any]) -> list[str]:
    return [
        "" if cell is None else spelt(cell) if isinstance(cell, float) else str(plain_cell(cell)).strip()
        for cell in cells
    ]


def _choose_sheet(file: str, book: Workbook, search: Search) -> tuple[Sheet, Header]:
    """The one that --sheet names, or else the one that has the wanted columns."""
    names = book.visible
    if typed := search.options.sheet:
        if (position := find_level(typed, book.names)) is None:
            raise InputError(f"{file} has no sheet '{shorten(typed)}'. Give --sheet one of {_listed(book.names)}.")
        names = [book.names[position]]
    filled, fitting, chosen = [], [], None
    for sheet in map(book.sheet, names):
        if header := _header_of(f"{file}, sheet '{sheet.name}'", sheet, search):
            filled.append(sheet.name)
            fitting += [sheet.name] if all(map(header.names.has, search.wanted)) else []
            chosen = (sheet, header) if not chosen or fitting == [sheet.name] else chosen
    if not chosen:
        raise InputError(f"{file} is empty." if not typed else f"{file}: sheet '{names[0]}' is empty.")
    if len(fitting) > 1:
        raise InputError(f"{file}: the sheets {_listed(fitting)} all have the columns. Choose one with --sheet NAME.")
    if not fitting and len(filled) > 1:
        columns = listing(sorted(search.wanted))
        raise InputError(
            f"{file}: none of the sheets {_listed(filled)} has all of {columns}. Name one with --sheet NAME."
        )
    return chosen


def _listed(names: list[str]) -> str:
    return listing((f"'{shorten(name)}'" for name in names), 12)


def _header_of(source: str, sheet: Sheet, search: Search) -> Header | None:
    skipped = max(0, search.options.skip - sheet.start[0])
    numbered = ((line, _texts(cells)) for line, cells in islice(enumerate(sheet.rows), skipped, None))
    rows = list(islice((Row(line, line + 1, cells) for line, cells in numbered if any(cells)), MOST_LINES))
    return read_header(source, rows, best_header(rows, search)[0], search, sheet.start[0]) if rows else None


@dataclass
class _SheetPart:
    origin: Origin
    name: str
    header: Header
    form: RowForm
    options: ReadOptions
    loaded: Sheet | None  # kept from the search for the header until its first use

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"loaded": None}

    def __iter__(self) -> Iterator["_Rows"]:
        if not (sheet := self.loaded):
            with open_workbook(self.origin) as book:
                sheet = book.sheet(self.name)
        rows = sheet.rows[self.header.first_line :]
        lines, skipped = self._data_lines(rows)
        layout = Layout(len(skipped), sum(line > max(lines[-1:], default=0) for line in skipped))
        step, first = rows_a_block(len(self.header.names.names)), 0
        for start in range(0, len(lines), step):
            some = lines[start : start + step]
            yield _Rows(self.header, [rows[line] for line in some], [line - first for line in some], layout)
            first, layout = some[-1] + 1, replace(layout, skipped=0)
        self.loaded = None

    def _data_lines(self, rows: list[list[Any]]) -> tuple[list[int], set[int]]:
        """The positions of the rows that are data, and of those skipped as remarks or the header again."""
        wordy = {line: _texts(cells) for line, cells in enumerate(rows) if float not in map(type, cells)}
        filled = [line for line in range(len(rows)) if line not in wordy or any(wordy[line])]
        kept = filled[: max(0, len(filled) - (self.options.skip_footer or 0))]
        repeatable = [row.cells for row in self.header.repeatable]
        if repeatable:  # the names may be years
            word = next(at for at, cell in enumerate(repeatable[0]) if cell and not is_number(cell))
            wordy |= {line: _texts(rows[line]) for line in kept if rows[line][word] == repeatable[0][word]}
        skipped = {line for line, cells in wordy.items() if cells in repeatable or self.form.is_remark(_fields(cells))}
        for line in kept:
            if line in skipped and wordy[line] in repeatable[:1]:
                _refuse_second_table(rows, filled, line, self.form)
        if self.options.skip_footer != 0:
            _refuse_summaries(rows, kept, self.options)
        lines = [line for line in kept if line not in skipped]
        if len(self.header.names.names) == 1 and lines:  # there, an empty row is a missing value
            return [line for line in range(lines[-1] + 1) if line not in skipped], skipped.intersection(kept)
        return lines, skipped.intersection(kept)


def _fields(cells: list[str]) -> list[str]:
    """A sheet's row ends with its last filled cell."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _refuse_second_table(rows: list[list[Any]], filled: list[int], header: int, form: RowForm) -> None:
    rows_above = (_fields(_texts(rows[line])) for line in reversed(range(header)))
    if cause := second_table(rows_above, form, lambda above: len(filled) - bisect_left(filled, header - above)):
        raise LineFault(header, cause)


def _refuse_summaries(rows: list[list[Any]], lines: list[int], options: ReadOptions) -> None:
    def occurs_once(label: str) -> bool:
        return sum(label in rows[line] for line in lines[-_NEARBY_ROWS:]) <= 1

    if footer := summary_footer((_texts(rows[line]) for line in reversed(lines[-LAST_ROWS:])), occurs_once, options):
        count, cause = footer
        raise LineFault(lines[-count], cause)


@dataclass
class _Rows:
    header: Header
    rows: list[list[Any]]
    lines: list[int]
    layout: Layout = field(default_factory=Layout)

    def parse(self, request: ColumnRequest) -> RawRows:
        for position in sorted(self.header.blank - set(request.positions.values())) if request.uses_dot else ():
            for line, cells in zip(self.lines, self.rows):
                if cells[position] is not None and str(cells[position]).strip():
                    raise LineFault(line, UNNAMED_VALUE)
        positions = {*request.positions.values(), *(self.header.shown if request.with_text else ())}
        arrays = {position: [cells[position] for cells in self.rows] for position in sorted(positions)}
        raw = StoredPiece(self.header.names, arrays, len(self.rows), _raw_column).parse(request)
        raw.lines, raw.layout = np.array(self.lines), self.layout
        raw.line_count = self.lines[-1] + 1 if self.lines else 0
        return raw


def _raw_column(cells: list[Any]) -> Raw | None:
    are_plain = set(map(type, cells)) <= {float, str, type(None)}
    return of_objects(cells if are_plain else list(map(plain_cell, cells)), are_stored=False)
