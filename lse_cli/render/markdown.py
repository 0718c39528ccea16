"""Markdown pipe tables."""

import re
from collections.abc import Iterator

from lse_cli.render.sheet import Style, title, upright
from lse_cli.report import Report

_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$^]|:(?=[\w+-]+:)")  # the last starts an emoji code


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def render(report: Report, style: Style) -> Iterator[str]:
    for index, table in enumerate(report.tables):
        if len(report.tables) > 1:
            yield "\n" * bool(index) + f"**{_escaped(title(table))}**\n\n"
        for part, sheet in enumerate(upright(table, style)):
            columns = [[_escaped(text) for text in (column.heading, *column.cells)] for column in sheet]
            for cells, column in zip(columns, sheet):
                width = max(3, *map(len, cells))
                cells[:] = [cell.rjust(width) if column.is_numeric else cell.ljust(width) for cell in cells]
                cells.insert(1, "-" * (width - 1) + ":" if column.is_numeric else ":" + "-" * (width - 1))
            yield "".join(f"| {' | '.join(row)} |\n" for row in list(zip(*columns))[2 * bool(part) :])
