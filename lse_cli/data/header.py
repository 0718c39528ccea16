"""Find the header among the first rows of a file or a sheet, and the rows of units under it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lse_cli.data.advice import NOT_UTF8, has_undecoded_bytes
from lse_cli.data.labels import folded
from lse_cli.data.numbers import is_missing_mark, is_number
from lse_cli.data.options import ReadOptions
from lse_cli.data.remarks import RowForm, starts_remark
from lse_cli.data.table import LayoutNotes, Names
from lse_cli.errors import InputError, counted, listing

MOST_LINES = 120  # in which the header is looked for

_MOST_UNIT_ROWS = 3
_ROWS_TO_TELL_NUMBERS = 16
_OTHER_FORMATS = {"{": "JSON", "<": "HTML or XML"}  # by their first character
_RULE = re.compile(r"[-=+|: ]*--[-=+|: ]*")  # under the header of a Markdown or database table
_BEGINS_LIKE_A_NUMBER = re.compile(r"(?!1/[^\W\d])[^\w\[{]*\d|[-+]?inf(?:inity)?$", re.IGNORECASE)  # 1/s is a unit


@dataclass(frozen=True)
class Search:
    """What tells a header from a title."""

    options: ReadOptions
    wanted: frozenset[str]  # the folded names that the user typed
    keeps_every_row: bool
    is_later_file: bool = False  # its rows are not needed for any guess


@dataclass
class Row:
    start: int  # the lines that it takes, from 0
    end: int
    cells: list[str]  # without outer spaces. Some are filled

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def is_data(self) -> bool:
        return not self.is_comment and any(map(is_number, self.cells))

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class Score(NamedTuple):
    """How well a separator explains the head of a file. Earlier fields count for more."""

    names_found: int
    has_columns: bool
    share_of_even_rows: float
    is_header_even: bool
    share_of_numbers: float  # tells 1,5;2,5 from 1 and 5;2 and 5


class _Above(NamedTuple):
    rows: int  # above the header, that look like data
    are_surely_data: bool


@dataclass
class Header:
    names: Names
    blank: frozenset[int]  # columns with no name, and with no values in the head
    is_one_short: bool  # the rows seem to start with names of their own, as R writes them
    repeatable: list[Row]  # the header and its units, if their coming again could not be data
    units: list[Row]
    first_line: int  # of the data, from 0
    sample: list[Row]
    line: int  # its own
    above: _Above

    @property
    def shown(self) -> dict[int, str]:
        """The columns worth showing beside results."""
        return {position: name for position, name in enumerate(self.names.names) if position not in self.blank}

    def row_form(self, may_be_short: bool) -> RowForm:
        width, shown = len(self.names.names), self.shown
        rows = [row for row in self.sample[:_ROWS_TO_TELL_NUMBERS] if not starts_remark(row.cells[0])]
        fullest = max(rows, key=lambda row: row.filled).cells if rows else []
        example = (*fullest, *[""] * width)[:width]
        return RowForm(example, range(min(shown, default=0), max(shown, default=0) + 1), may_be_short)

    def refuse_data_above(self, line_word: str, lines_before: int) -> None:
        if self.above.are_surely_data:
            before = lines_before + self.line
            raise InputError(
                f"{self.names.source}, {line_word} {before + 1}: the header stands below rows like the data, as after "
                f"sorting. Move it to the top, or use --skip {before} if they are something else."
            )

    def notes(self, line_word: str, lines_before: int, skipped_later: int) -> LayoutNotes:
        lines = [str(lines_before + row.start + 1) for row in self.units]
        skipped = [f"the units on {line_word}{'s' * (len(lines) > 1)} {listing(lines)}"] if lines else []
        if self.above.rows:
            skipped.append(f"{counted(self.above.rows, line_word)} with a number above the header")
        if skipped_later:
            skipped.append(f"{counted(skipped_later, line_word)} of remarks or repeated headers")
        return LayoutNotes(skipped, self.is_one_short, [dict(enumerate(row.cells)) for row in self.units])


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


class _Merit(NamedTuple):
    """Of a row, as the header."""

    names_found: int
    spans_table: bool


def best_header(rows: list[Row], search: Search) -> tuple[int, Score]:
    """The row that is the header; or, under --no-header, the first row of data."""
    later, wanted, has_none = rows[len(rows) // 2 :], search.wanted, search.options.no_header
    width, filled = usual_width(later), sorted(row.filled for row in later)[len(later) // 2]

    def merit(position: int) -> _Merit:
        row = rows[position]
        if has_none:
            return _Merit(0, _starts_data(row, later, width))
        if row.is_comment and not _may_be_names(row, rows[position + 1 : position + 2], width, wanted):
            return _Merit(0, False)
        names = row.cells + (_uncommented(row, width)[:1] if row.is_comment else [])
        spans = row.filled <= width + row.is_comment and len(row.cells) >= width - 1 and 2 * row.filled > filled
        return _Merit(len(wanted.intersection(map(folded, names))), spans)

    best, index = _Merit(-1, False), 0
    for position, row in enumerate(rows):
        if (own := merit(position)) > best:
            best, index = own, position
        is_full_data = row.filled >= max(filled, 3) and row.is_data  # after which no header is to be expected
        if own.spans_table and (has_none or own.names_found == len(wanted) or is_full_data):
            break
    if not has_none and best.names_found <= 0 and (lower := _after_metadata(rows, index, wanted)):
        best, index = merit(lower), lower
    header, below, typical = rows[index], rows[index + 1 :], later[0].cells[:_ROWS_TO_TELL_NUMBERS]
    return index, Score(
        best.names_found,
        best.spans_table and header.filled > 1,
        sum(len(row.cells) == width for row in below) / len(below) if below else 1.0,
        len(header.cells) == width,
        sum(map(is_number, typical)) / len(typical),
    )


def _starts_data(row: Row, later: list[Row], width: int) -> bool:
    """In a file without a header. A row may well start with #N/A or #ff0000."""
    if row.is_comment:
        fits_column = is_missing_mark(row.cells[0]) or not (_holds_numbers(later, 0) or starts_remark(row.cells[0]))
        return len(row.cells) == width and fits_column and any(map(is_number, row.cells))
    return len(row.cells) == width or row.filled > 1 or row.is_data


def _may_be_names(comment: Row, following: list[Row], width: int, wanted: frozenset[str]) -> bool:
    """A header may start with #. Then a row of data follows it, and not another comment or the true header."""
    if comment.cells[0] == "#" or not following or following[0].is_data:
        return True
    [row] = following
    is_remark = row.is_comment and any(starts_remark(each.cells[0]) for each in (comment, row))  # unlike #yr mo m/s
    is_whole = len(comment.cells) == len(row.cells) == width and not is_remark
    return is_whole and bool(wanted) and wanted.isdisjoint(map(folded, row.cells))


def _after_metadata(rows: list[Row], index: int, wanted: frozenset[str]) -> int | None:
    """The true header, if the row at `index` has no wanted name and only starts some lines about the data."""
    for position, (before, row) in enumerate(pairwise(rows[index:]), index + 1):
        if wanted and wanted <= set(map(folded, row.cells)) and not row.is_data:
            return position
        if not wanted and (before.is_data or row.is_data):
            break
        if not wanted and row.start > before.end and row.filled >= rows[index].filled:
            return position
    return None


def read_header(source: str, rows: list[Row], index: int, search: Search, lines_before: int) -> Header:
    """`index` is the one that `best_header` chose."""
    top, below, units, repeatable = rows[index], rows[index + 1 :], [], []
    if search.options.no_header:
        below, first_line = rows[index:], top.start
        names = [f"c{position + 1}" for position in range(max(len(top.cells), usual_width(below)))]
    else:
        names, first_line = _names(top, below, search.wanted), top.end
        if below and _RULE.fullmatch(" ".join(below[0].cells)):
            first_line, below = below[0].end, below[1:]
        if not search.keeps_every_row and (units := _unit_rows(top, below, search)):
            first_line, below = units[-1].end, below[len(units) :]
        if any(_holds_numbers(below, at) and name and not is_number(name) for at, name in enumerate(top.cells)):
            repeatable = [top, *units]

    longer = [row for row in below if len(row.cells) == len(names) + 1]
    are_most_longer = 2 * len(longer) > len(below) and any(row.cells[-1] for row in longer)
    is_one_short = are_most_longer and not search.options.no_header
    if is_one_short:
        names = ["", *names]
    unnamed = [position for position, name in enumerate(names) if not name]
    blank = frozenset(position for position in unnamed if not any(row.cell(position) for row in below))
    names = [name or (f"c{position + 1}" if position else "") for position, name in enumerate(names)]
    columns = Names(source, names, blank, _hint(names, below, search, lines_before))
    above = _like_data(rows[: index + 1], below)
    return Header(columns, blank, is_one_short, repeatable, units, first_line, below, top.start, above)


def _like_data(through_header: list[Row], below: list[Row]) -> _Above:
    """The rows directly above the header that have numbers just where those below it do."""
    width = usual_width(below) if below else 0
    numeric = [at for at in range(width) if _holds_numbers(below, at)] if len(through_header) > 1 else []
    alike, most_numbers = [], 0
    for after, row in pairwise(reversed(through_header)):
        are_numbers = [is_number(cell) for at in numeric if _is_filled(cell := row.cell(at))]
        if row.end != after.start or len(row.cells) != width or row.is_comment or not all(are_numbers):
            break
        # Without its labels, a row may be names over groups of columns, such as years.
        has_labels = all(row.cell(at) or not below[0].cell(at) for at in range(width) if at not in numeric)
        if are_numbers and has_labels:
            alike.append(row)
            most_numbers = max(most_numbers, len(are_numbers))
    if most_numbers != 1:
        return _Above(len(alike), most_numbers > 1)
    # Beside one number, a label that comes once may as well name a fact about the data: Year,2024.
    rows = (*alike, *below)
    labels = Counter(cell for row in rows for cell in row.cells if _is_filled(cell) and not is_number(cell))
    recurs = any(labels[cell] > 1 for row in alike for cell in row.cells)
    return _Above(len(alike), recurs or width == 1)


def _hint(names: list[str], below: list[Row], search: Search, lines_before: int) -> str:
    """Why some wanted name is not among these, if the head shows it."""
    if search.wanted <= set(map(folded, names)):
        return ""
    for row in below:
        if search.wanted <= set(map(folded, row.cells)):
            return (
                f"Line {lines_before + row.start + 1} has the names: add --skip {lines_before + row.start} to use it."
            )
    if kind := _OTHER_FORMATS.get(names[0][:1]):
        return f"It looks like {kind}. Export the table as CSV."
    if any(map(has_undecoded_bytes, names)):
        return f"Its header has bytes that are not UTF-8. {NOT_UTF8}"
    if 2 * sum(map(is_number, names)) >= len(names):
        return "Its first line looks like data: with --no-header the columns are c1, c2 and so on."
    if len(names) == 1:
        return f"Its only column is '{names[0][:60]}'. If that is several, name the separator with --sep."
    return ""


def _uncommented(row: Row, width: int) -> list[str]:
    first = row.cells[0].lstrip("# ")
    return row.cells[1:] if not first and len(row.cells) > width else [first, *row.cells[1:]]


def _names(row: Row, below: list[Row], wanted: Collection[str]) -> list[str]:
    """numpy writes its header as a comment; elsewhere # can be part of the first name."""
    is_commented = row.is_comment and bool(below) and folded(row.cells[0]) not in wanted
    names = _uncommented(row, usual_width(below)) if is_commented else row.cells
    return [unicodedata.normalize("NFC", name) for name in names]


def _is_filled(cell: str, options: ReadOptions | None = None) -> bool:
    return bool(cell) and not is_missing_mark(cell) and not (options and cell in options.na)


def _holds_numbers(rows: list[Row], position: int) -> bool:
    cells = list(filter(_is_filled, (row.cell(position) for row in rows[:_ROWS_TO_TELL_NUMBERS])))
    return 2 * sum(map(is_number, cells)) > len(cells)


def _unit_rows(header: Row, below: list[Row], search: Search) -> list[Row]:
    """Rows of words above columns of numbers: units, or the questions of a survey."""
    if header.is_data and not search.wanted:  # it may be a line about the data, and the row below it the header
        return []
    count = 0
    while count < len(below) and not any(map(_BEGINS_LIKE_A_NUMBER.match, below[count].cells)):
        count += 1
    if not 0 < count <= _MOST_UNIT_ROWS:
        return []
    data = below[count:]
    numeric = [position for position in range(len(header.cells)) if _holds_numbers(data, position)]

    def is_units(row: Row) -> bool:
        words = {at: cell for at, cell in enumerate(row.cells) if _is_filled(cell, search.options)}
        recurs = any(other.cell(at) == cell for at, cell in words.items() for other in data)
        # With the wanted names in other places, this may be the true header, and the one above a title.
        moves_names = any(folded(cell) in search.wanted - {folded(header.cell(at))} for at, cell in words.items())
        is_rival = moves_names and search.wanted <= set(map(folded, row.cells))
        return not words.keys().isdisjoint(numeric) and not recurs and not is_rival and not starts_remark(row.cells[0])

    while count and not all(map(is_units, below[:count])):
        count -= 1
    return below[:count] if len(numeric) >= 2 else []
