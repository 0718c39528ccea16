"""The table for a paper as a journal sets it, in LaTeX or HTML.

Columns are centred, so a pair of parentheses moves no decimal point. To bring the points in line, each number is padded
on its left to the column's longest, and its stars are given no say in where it stands.
"""

import re
from collections.abc import Callable

from lse_cli.paper.arrange import Cell, PaperTable
from lse_cli.paper.footnote import STARS
from lse_cli.render import html_page, latex, latex_text
from lse_cli.render.escape import one_line

_POWER = re.compile(r"\^(-?\d+(?:\.\d+)?)")
_FIGURE_SPACE = "&#8199;"  # as wide as a digit
_MOST_STARS = max(len(stars) for _, stars in STARS)


def _whole_digits(cell: Cell) -> int:
    return len(cell.text.strip("(-)").partition(".")[0])


def _paddings(column: list[Cell]) -> list[str]:
    """For each number, the sign and digits that it lacks on its left, as in `-00`."""
    numbers = [cell for cell in column if cell.is_decimal]
    has_sign = any(cell.text.startswith("-") for cell in numbers)
    digits = max(map(_whole_digits, numbers), default=0)
    paddings = []
    for cell in column:
        sign = "-" if has_sign and not cell.text.startswith("-") else ""
        paddings.append(sign + "0" * (digits - _whole_digits(cell)))
    return paddings


def _body(table: PaperTable, text: Callable[[str], str], number: Callable[[Cell, str], str]) -> list[list[str]]:
    """The rows below the headings. `text` sets words, and `number` a number with its padding."""
    lines = table.estimates + table.summary
    rows = [[text(line.label)] for line in lines]
    for index in range(len(table.headings)):
        column = [line.cells[index] for line in lines]
        for row, cell, padding in zip(rows, column, _paddings(column)):
            row.append(number(cell, padding) if cell.is_decimal else text(cell.text))
    return rows


def _head(table: PaperTable, text: Callable[[str], str]) -> tuple[list[str], list[str]]:
    return ["", *map(text, table.headings)], ["", *(f"({index + 1})" for index in range(len(table.headings)))]


def _typeset(text: str, escaped: Callable[[str], str], raised: str) -> str:
    """Write `>=` as one sign, and raise the 2 of `I(age^2)`. `raised` is a template for it."""
    with_signs = one_line(text).replace(" >= ", " ≥ ").replace(" <= ", " ≤ ")
    parts = _POWER.split(with_signs)  # text, power, text and so on
    return "".join(raised.format(part) if index % 2 else escaped(part) for index, part in enumerate(parts))


def _latex_text(text: str) -> str:
    return _typeset(text, latex_text.escaped, "$^{{{}}}$")


def _latex_number(cell: Cell, padding: str) -> str:
    before = rf"\phantom{{${padding}$}}" if padding else ""
    after = rf"\rlap{{$^{{{cell.stars}}}$}}" if cell.stars else ""
    return f"{before}${cell.text}${after}"


def as_latex(table: PaperTable) -> str:
    """The tabular is measured in a box, so that the footnote below it can take its width."""
    rows = list(map(latex.row, _body(table, _latex_text, _latex_number)))
    split = len(table.estimates)
    column = r"c@{\hspace{2em}}" if table.has_stars else "c"  # the stars hang into the gap
    footnote = _latex_text(table.footnote)
    if table.has_stars:
        footnote += "\n" + ", ".join(f"$^{{{stars}}}\\,p<{limit}$" for limit, stars in STARS) + "."
    parts = [
        f"\\begingroup\\sbox0{{\\begin{{tabular}}{{l{column * len(table.headings)}}}\n\\toprule\n",
        *map(latex.row, _head(table, _latex_text)),
        "\\midrule\n",
        "\\addlinespace[2pt]\n".join(map("".join, zip(rows[:split:2], rows[1:split:2]))),
        "\\midrule\n" if split else "",
        *rows[split:],
        "\\bottomrule\n\\end{tabular}}%\n",
        "\\begin{minipage}{\\wd0}\\usebox0\\par\\smallskip\\footnotesize\\raggedright\n",
        f"{footnote}\n\\end{{minipage}}\\endgroup\n",
    ]
    return "".join(parts)


def _html_text(text: str) -> str:
    return _typeset(text, html_page.escaped, "<sup>{}</sup>")


def as_html(table: PaperTable) -> str:
    def number(cell: Cell, padding: str) -> str:
        text = _FIGURE_SPACE * len(padding) + cell.text.replace("-", "&minus;")
        stars = cell.stars + _FIGURE_SPACE * (_MOST_STARS - len(cell.stars))
        return f"{text}<sup>{stars}</sup>" if table.has_stars else text

    sides = ["left"] + ["center"] * len(table.headings)
    headings, numbers = _head(table, _html_text)
    rows = _body(table, _html_text, number)
    rules = {len(table.estimates) - 1: html_page.MIDDLE_RULE, len(rows) - 1: html_page.BOTTOM_RULE}
    footnote = _html_text(table.footnote)
    if table.has_stars:
        footnote += " " + ", ".join(f"<sup>{stars}</sup>&nbsp;p&nbsp;&lt;&nbsp;{limit}" for limit, stars in STARS) + "."
    body = [
        html_page.TABLE_START + "<thead>\n",
        html_page.row(headings, sides, html_page.TOP_RULE, "th"),
        html_page.row(numbers, sides, html_page.MIDDLE_RULE, "th"),
        "</thead>\n<tbody>\n",
        *(html_page.row(cells, sides, rules.get(index, "")) for index, cells in enumerate(rows)),
        "</tbody>\n</table>\n",
        f'<p style="font-size:smaller">{footnote}</p>\n',
    ]
    return "".join(html_page.page("Estimates", body))
