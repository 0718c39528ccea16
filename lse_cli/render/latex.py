r"""LaTeX tabulars for \input. They need only the booktabs package."""

import re
from collections.abc import Iterable, Iterator

from lse_cli.render.escape import one_line
from lse_cli.render.latex_text import escaped
from lse_cli.render.sheet import Style, title, upright
from lse_cli.report import Report

_PARAGRAPHS = dict.fromkeys(("effect", "advice", "equals", "estimand"), "p{4cm}")


def row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


def _number(text: str) -> str:
    return "$" + re.sub(r"e(-?\d+)", r"\\times10^{\1}", text) + "$" if text else ""


def render(report: Report, style: Style) -> Iterator[str]:
    for index, table in enumerate(report.tables):
        yield "\n" * bool(index) + f"% {title(table)}\n"
        has_begun = False
        for sheet in upright(table, style):
            if not has_begun:
                kinds = ("r" if column.is_numeric else _PARAGRAPHS.get(column.field, "l") for column in sheet)
                yield f"\\begin{{tabular}}{{{''.join(kinds)}}}\n\\toprule\n"
                yield row(escaped(column.heading) for column in sheet) + "\\midrule\n"
                has_begun = True
            columns = (map(_number if column.is_numeric else escaped, column.cells) for column in sheet)
            yield "".join(map(row, zip(*columns)))
        if has_begun:
            yield "\\bottomrule\n\\end{tabular}\n"
    if report.verdict and len(report.tables) > 1:  # a table that is asked for alone stays a bare tabular
        yield f"\n{escaped(one_line(report.verdict))}\n"
