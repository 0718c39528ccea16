"""Markdown pipe tables."""

import re
from collections.abc import Iterator

from lse_cli.render.escape import one_line
from lse_cli.render.sheet import Sheet, Style, title, upright
from lse_cli.report import Report

_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$^]|:(?=[\w+-]+:)")  # the last starts an emoji code
_HEAD_LINES = 2


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def table_lines(sheet: Sheet) -> list[str]:
    columns = []
    for column in sheet:
        texts = [escaped(text) for text in (column.heading, *column.cells)]
        width = max(3, *map(len, texts))
        heading, *cells = (text.rjust(width) if column.is_numeric else text.ljust(width) for text in texts)
        dashes = "-" * (width - 1)
        columns.append([heading, f"{dashes}:" if column.is_numeric else f":{dashes}", *cells])
    return [f"| {' | '.join(row)} |\n" for row in zip(*columns)]


def render(report: Report, style: Style) -> Iterator[str]:
    for index, table in enumerate(report.tables):
        if len(report.tables) > 1:
            yield "\n" * bool(index) + f"**{escaped(title(table))}**\n\n"
        for part, sheet in enumerate(upright(table, style)):
            yield "".join(table_lines(sheet)[_HEAD_LINES if part else 0 :])
    if report.verdict and len(report.tables) > 1:
        yield f"\n{escaped(one_line(report.verdict))}\n"
