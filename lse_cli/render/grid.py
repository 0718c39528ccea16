"""A sheet as lines of a terminal: a rich table, or plain lines of the same look when there are very many."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from io import StringIO

from rich.box import HORIZONTALS
from rich.console import Console
from rich.style import Style as RichStyle
from rich.table import Table as RichTable
from rich.text import Text

from lse_cli.render.fitting import GAP, column_width, fitted, padded, padded_heading, sheet_width
from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Sheet, SheetColumn

# Mid tones, with a contrast of at least 3.8 on black and on white. A theme's own yellow and blue fail on one of them.
_STYLES = {
    "significant": "bold color(32)",
    "good": "color(28)",
    "doubtful": "color(130)",
    "bad": "bold color(160)",
    "title": "bold",
    "rule": "color(244)",
}
_RULE = "─"


def styled(text: str, emphasis: str, screen: Screen) -> str:
    return RichStyle.parse(_STYLES[emphasis]).render(text) if screen.has_colour and emphasis else text


def rule(width: int, screen: Screen) -> str:
    return styled(screen.text(_RULE * width), "rule", screen)


def table_lines(sheet: Sheet, screen: Screen, rule_above: int = 0) -> list[str]:
    """`rule_above` is the row that starts a second section, if there is one."""
    lines: list[str] = []
    for piece in fitted(for_screen(sheet, screen), screen.width):
        if lines:
            lines.append("")
        lines += rich_lines(piece, screen, rule_above=rule_above)
    return lines


def for_screen(sheet: Sheet, screen: Screen) -> Sheet:
    """Spell out what the screen cannot show, before anything is measured."""
    if not screen.is_ascii:
        return sheet
    return [
        replace(column, heading=screen.text(column.heading), cells=list(map(screen.text, column.cells)))
        for column in sheet
    ]


def rich_lines(sheet: Sheet, screen: Screen, has_headings: bool = True, rule_above: int = 0) -> list[str]:
    table = RichTable(
        box=HORIZONTALS,
        show_header=has_headings,
        show_edge=False,
        padding=(0, GAP - 1, 0, 0),  # the box adds one space
        pad_edge=False,
        header_style="",
        border_style=_STYLES["rule"],
    )
    for column in sheet:
        heading = Text(padded_heading(column, column_width(column)))
        table.add_column(heading, footer=Text(), no_wrap=True, overflow="ignore")
    for number, row in enumerate(zip(*map(_rich_cells, sheet)), 1):
        table.add_row(*row, end_section=number == rule_above)
    console = _console()
    # The sheet is fitted already. With less room than it needs, rich would cut its cells.
    segments = console.render(table, console.options.update_width(sheet_width(sheet) + GAP))
    text = "".join(style.render(part) if style and screen.has_colour else part for part, style, _ in segments)
    return [line.rstrip(" ") for line in screen.text(text).split("\n")[:-1]]


def _rich_cells(column: SheetColumn) -> list[Text]:
    """As `Text`, so that rich looks for no markup or emoji codes in them."""
    cells = padded(column, column_width(column)) if column.is_numeric else column.cells
    texts = [Text(cell) for cell in cells]
    for text, emphasis in zip(texts, column.emphases):
        if emphasis:
            text.stylize(_STYLES[emphasis], end=len(text.plain.rstrip()))
    return texts


@cache
def _console() -> Console:
    """It only lays tables out. The `Screen` decides on width and colour, whatever the environment says."""
    return Console(file=StringIO(), width=80, height=25, force_jupyter=False, legacy_windows=False, color_system=None)


def plain_lines(parts: Iterable[Sheet], screen: Screen) -> Iterator[list[str]]:
    """The lines of each part of a long table. A column may widen from one part to the next, and never narrows."""
    gap = " " * GAP
    widths: list[int] = []
    for part in parts:
        sheet, is_first = for_screen(part, screen), not widths
        widths = [max(column_width(column), width) for column, width in zip(sheet, widths or [0] * len(sheet))]
        if is_first:
            headings = gap.join(map(padded_heading, sheet, widths))
            yield [headings.rstrip(), rule(sum(widths) + GAP * (len(widths) - 1), screen)]
        yield [gap.join(row).rstrip() for row in zip(*map(padded, sheet, widths))]
