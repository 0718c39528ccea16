"""The report for a terminal or a plain file. A table too wide for the screen is continued below; nothing is cut."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest

from lse_cli.render.escape import in_ascii, one_line
from lse_cli.render.sheet import MODEL_LINES, SheetColumn, Style, is_one_record, sheets, title
from lse_cli.report import KEYS, Note, Report, Table

_PAGE = 80
_GAP = "  "
_NOTES_OF_A_KIND = 5
_WHOLE_PART = re.compile(r"<?-?\d*")
_STATUS_STYLES = {"violated": "bold red", "minor": "yellow", "allowed_for": "yellow", "holds": "green"}


@dataclass(frozen=True)
class Screen:
    width: int | None = None  # None for a file or a pipe, where a row stays on one line
    has_colour: bool = False
    is_ascii: bool = False

    def text(self, text: str) -> str:
        return in_ascii(text) if self.is_ascii else text

    def styled(self, text: str, style: str | None) -> str:
        if not (self.has_colour and style):
            return text
        from rich.style import Style as RichStyle

        return RichStyle.parse(style).render(text)

    def wrapped(self, text: str, first: str = "", later: str = "") -> list[str]:
        width = min(self.width or _PAGE, _PAGE)
        return textwrap.wrap(
            self.text(one_line(text)),
            width,
            initial_indent=first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(column: SheetColumn, screen: Screen, least: int = 0) -> list[str]:
    """The heading and the cells, all of one width, with decimal points in line."""
    heading, cells = screen.text(column.heading), [screen.text(cell) for cell in column.cells]
    if column.is_numeric:
        wholes = [len(match[0]) for match in map(_WHOLE_PART.match, cells) if match]
        after = max((len(cell) - whole for cell, whole in zip(cells, wholes)), default=0)
        cells = [cell + " " * (after - len(cell) + whole) for cell, whole in zip(cells, wholes)]
    widths = [_width(text) for text in (heading, *cells)]
    width = max(least, *widths)
    if column.is_numeric:
        return [" " * (width - own) + text for text, own in zip((heading, *cells), widths)]
    return [text + " " * (width - own) for text, own in zip((heading, *cells), widths)]


def _grid(
    sheet: list[SheetColumn], keys: int, screen: Screen, widths: dict[int, int], has_heading: bool = True
) -> list[str]:
    """`widths` carries over between the parts of a long table. The first `keys` columns start every panel."""
    columns = [_padded(column, screen, widths.get(index, 0)) for index, column in enumerate(sheet)]
    widths |= {index: _width(column[0]) for index, column in enumerate(columns)}
    for column, source in zip(columns, sheet):
        column[0] = screen.styled(column[0], "dim")
        if source.field == "status":
            column[1:] = [screen.styled(cell, _STATUS_STYLES.get(cell.strip())) for cell in column[1:]]
    panels = [list(range(keys))]
    for index in range(keys, len(columns)):
        if (
            screen.width
            and len(panels[-1]) > keys
            and sum(widths[at] + len(_GAP) for at in (*panels[-1], index)) - len(_GAP) > screen.width
        ):
            panels.append(list(range(keys)))
        panels[-1].append(index)
    lines: list[str] = []
    for panel in panels:
        rows = [_GAP.join(row).rstrip() for row in zip(*(columns[index] for index in panel))]
        lines += [*[""] * bool(lines), *rows[not has_heading and len(panels) == 1 :]]
    return lines


def _record(sheet: list[SheetColumn], groups: Sequence[Sequence[str]], screen: Screen) -> list[str]:
    """Names and values in pairs, each group of fields on a line if it fits, and in columns if that fits too."""
    pairs = {column.field: (screen.text(column.heading), column.cells[0]) for column in sheet}
    shown = [[pairs[field] for field in group if field in pairs] for group in groups]
    for count, is_aligned in product(range(max(map(len, shown)), 0, -1), (True, False)):
        rows = [group[start : start + count] for group in shown for start in range(0, len(group), count)]
        widths = [[_width(name) + 1 + len(value) for name, value in row] for row in rows]
        if is_aligned:
            widths = [[max(column) for column in zip_longest(*widths, fillvalue=0)]] * len(rows)
        if max(sum(row) + 3 * len(row) - 3 for row in widths) <= min(screen.width or _PAGE, _PAGE):
            break
    return [
        "   ".join(
            screen.styled(name, "dim") + value.rjust(width - _width(name)) for (name, value), width in zip(row, own)
        )
        for row, own in zip(rows, widths)
    ]


def _conditions(sheet: list[SheetColumn], keys: int, screen: Screen) -> list[str]:
    """What was found, and what to type, go under each row. A command stays on one line, to be pasted."""
    prose = {column.field: column.cells for column in sheet if column.field in ("effect", "advice")}
    heading, *rows = _grid(
        [column for column in sheet if column.field not in prose],
        keys,
        Screen(None, screen.has_colour, screen.is_ascii),
        {},
    )
    lines = [heading]
    for index, row in enumerate(rows):
        lines += [row, *screen.wrapped(prose["effect"][index], "    ", "    ")] if "effect" in prose else [row]
        if "advice" in prose and prose["advice"][index]:
            lines.append("    try: " + screen.styled(screen.text(prose["advice"][index]), "bold"))
    return lines


def _cell_grid(sheet: list[SheetColumn], screen: Screen) -> list[str] | None:
    """Means, then standard deviations, then counts, each as a × b. None unless every cell is listed."""
    cells = {column.field: column.cells for column in sheet}
    rows, columns = (list(dict.fromkeys(cells[field])) for field in ("level_a", "level_b"))
    if "by" in cells or len(rows) * len(columns) != len(cells["n"]):
        return None
    parts = [column for field in ("mean", "sd", "n") for column in sheet if column.field == field]
    grid = [
        SheetColumn("", "", [part.heading if not at else "" for part in parts for at in range(len(rows))], False),
        SheetColumn("", "", rows * len(parts), False),
        *(
            SheetColumn("", level, [cell for part in parts for cell in part.cells[at :: len(columns)]], True)
            for at, level in enumerate(columns)
        ),
    ]
    return _grid(grid, 2, screen, {})


def _table_lines(table: Table, style: Style, screen: Screen) -> Iterator[list[str]]:
    keys = (table.fields[0] == "by") + sum(field in KEYS[table.name] for field in table.fields[:4])
    widths: dict[int, int] = {}
    for sheet in sheets(table, style):
        if not sheet or not sheet[0].cells:
            yield ["none"]
        elif is_one_record(table):
            yield _record(sheet, MODEL_LINES if table.name == "model" else [table.fields], screen)
        elif table.name == "conditions":
            yield _conditions(sheet, keys, screen)
        else:
            grid = _cell_grid(sheet, screen) if table.name == "cells" else None
            yield grid or _grid(sheet, keys, screen, widths, has_heading=not widths)


def note_lines(notes: Sequence[Note], screen: Screen) -> list[str]:
    """Under --by there can be a note for each of thousands of groups; a few of each kind are enough to read."""
    seen: Counter[str] = Counter()
    lines = []
    for note in notes:
        seen[note.code] += 1
        if seen[note.code] <= _NOTES_OF_A_KIND:
            lines += screen.wrapped(note.message, "Note: ", "      ")
    if more := sum(max(0, count - _NOTES_OF_A_KIND) for count in seen.values()):
        lines.append(f"Note: {more:,} more notes like these are shown with -f json.")
    return lines


def render(report: Report, style: Style, screen: Screen) -> Iterator[str]:
    size = "" if report.rows is None else f"    n = {report.rows:,}"
    yield screen.styled(screen.text(one_line(report.formula.strip())), "bold") + size + "\n"
    if report.verdict:
        yield "\n" + "\n".join(screen.wrapped(report.verdict)) + "\n"
    for table in report.tables:
        yield "\n" + screen.styled(screen.text(title(table)), "bold") + "\n"
        for lines in _table_lines(table, style, screen):
            yield "\n".join(lines) + "\n"
    if report.notes:
        yield "\n" + "\n".join(note_lines(report.notes, screen)) + "\n"
