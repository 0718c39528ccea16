"""Fit a sheet to the width of a terminal. Nothing is cut: headings stack, labels fold, or the table continues."""

import re
from dataclasses import replace

from rich.cells import cell_len

from lse_cli.render.sheet import GROUPING_KEYS, Sheet, SheetColumn

GAP = 2  # between columns
_INDENT = " "
_NARROWEST_FOLD = 12
_WHOLE_PART = re.compile(r"[<(]?-?\d*")
_PLACES_TO_FOLD = re.compile(r"(?<=[: ])(?=\S)")


def _text_width(text: str) -> int:
    if "\n" in text:
        return max(map(_text_width, text.split("\n")))
    return len(text) if text.isascii() else cell_len(text)


def _points_in_line(cells: list[str]) -> list[str]:
    """Pad numbers on the right, so that their decimal points are in line when they are set flush right."""
    tails = [len(cell) - match.end() for cell in cells if (match := _WHOLE_PART.match(cell))]
    longest = max(tails, default=0)
    return [cell + " " * (longest - tail) for cell, tail in zip(cells, tails)]


def column_width(column: SheetColumn) -> int:
    cells = _points_in_line(column.cells) if column.is_numeric else column.cells
    return max(map(_text_width, [column.heading, *cells]))


def sheet_width(sheet: Sheet) -> int:
    return sum(map(column_width, sheet)) + GAP * (len(sheet) - 1)


def padded(column: SheetColumn, width: int) -> list[str]:
    """The cells, each as wide as this."""
    if column.is_numeric:
        return [cell.rjust(width) for cell in _points_in_line(column.cells)]
    return [cell + " " * (width - _text_width(cell)) for cell in column.cells]


def centred(text: str, width: int) -> str:
    room = width - _text_width(text)
    return " " * (room // 2) + text + " " * (room - room // 2)


def padded_heading(column: SheetColumn, width: int) -> str:
    lines = []
    for line in column.heading.split("\n"):
        padding = " " * (width - _text_width(line))
        lines.append(padding + line if column.is_numeric else line + padding)
    return "\n".join(lines)


def fitted(sheet: Sheet, width: int | None) -> list[Sheet]:
    """The sheet in one piece, changed as little as will do; or else in several, to be shown one below the other."""
    if width is None or sheet_width(sheet) <= width:
        return [sheet]
    narrower = sheet
    for narrow in (_stack_headings, _groups_above_their_rows, _fold_labels):
        narrower = narrow(narrower, width)
        if sheet_width(narrower) <= width:
            return [narrower]
    return _pieces(sheet, width)


def _stack_headings(sheet: Sheet, width: int) -> Sheet:
    """Set a heading on two lines, where that makes its column narrower."""
    narrower = []
    for column in sheet:
        stacked = replace(column, heading="\n".join(column.heading.rsplit(" ", 1)))
        is_worth_it = not column.is_rigid and column_width(stacked) < column_width(column)
        narrower.append(stacked if is_worth_it else column)
    return narrower


def _groups_above_their_rows(sheet: Sheet, width: int) -> Sheet:
    """Give the name of each factor or stratum a line of its own, in place of a column."""
    groups, *others = sheet
    if groups.field not in GROUPING_KEYS or not (others and others[0].is_key):
        return sheet
    rows: list[int | str] = []  # the place of a row, or the name of a group
    for row, name in enumerate(groups.cells):
        rows += [name, row] if name else [row]

    def spaced(column: SheetColumn) -> SheetColumn:
        if column is others[0]:
            cells = [row if isinstance(row, str) else _INDENT + column.cells[row] for row in rows]
        else:
            cells = ["" if isinstance(row, str) else column.cells[row] for row in rows]
        emphases = ["" if isinstance(row, str) else column.emphases[row] for row in rows if column.emphases]
        return replace(column, cells=cells, emphases=emphases)

    return list(map(spaced, others))


def _fold_labels(sheet: Sheet, width: int) -> Sheet:
    """Fold the widest columns of text, at spaces and at the colons of interactions."""
    folded = list(sheet)
    texts = [index for index, column in enumerate(sheet) if not (column.is_numeric or column.is_rigid)]
    for index in sorted(texts, key=lambda index: -column_width(sheet[index])):
        excess = sheet_width(folded) - width
        if excess > 0:
            room = max(_NARROWEST_FOLD, column_width(sheet[index]) - excess)
            folded[index] = replace(sheet[index], cells=[_fold(cell, room) for cell in sheet[index].cells])
    return folded


def _fold(text: str, room: int) -> str:
    first, *words = _PLACES_TO_FOLD.split(text)
    lines = [first]
    for word in words:
        if lines[-1].isspace() or _text_width((lines[-1] + word).rstrip()) <= room:
            lines[-1] += word
        else:
            lines.append(_INDENT + word)
    return "\n".join(line.rstrip() for line in lines)


def _pieces(sheet: Sheet, width: int) -> list[Sheet]:
    """Each piece starts with the keys again."""
    keys = [column for column in sheet if column.is_key]
    pieces: list[Sheet] = [[]]
    for column in sheet:
        has_results = not all(other.is_key for other in pieces[-1])
        if has_results and not column.is_key and sheet_width([*pieces[-1], column]) > width:
            pieces.append(list(keys))
        pieces[-1].append(column)
    return [_fold_labels(piece, width) for piece in pieces]
