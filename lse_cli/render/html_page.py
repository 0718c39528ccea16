"""An HTML page to open in a word processor, or to copy from. Styles are on each cell, since a paste keeps no others."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import chain, pairwise

from lse_cli.render.escape import one_line
from lse_cli.render.sheet import Style, in_place_of, title, upright
from lse_cli.report import Report, Table

TABLE_START = '<table style="border-collapse:collapse;margin-bottom:1em">\n'
TOP_RULE = "border-top:1.5pt solid;"
MIDDLE_RULE = "border-bottom:0.75pt solid;"
BOTTOM_RULE = "border-bottom:1.5pt solid;"


def escaped(text: str) -> str:
    """In ASCII, so that no program on the way can mistake the encoding."""
    return escape(one_line(text)).encode("ascii", "xmlcharrefreplace").decode()


def page(name: str, body: Iterable[str]) -> Iterator[str]:
    yield f'<!DOCTYPE html>\n<html lang="en">\n<head><meta charset="utf-8"><title>{escaped(name)}</title></head>\n'
    yield "<body>\n"
    yield from body
    yield "</body>\n</html>\n"


def row(cells: Iterable[str], sides: Sequence[str], rules: str = "", tag: str = "td") -> str:
    """`cells` are HTML already, and `sides` say how each is aligned."""
    styled = (
        f'<{tag} style="{rules}padding:1pt 6pt;text-align:{side}">{cell}</{tag}>' for cell, side in zip(cells, sides)
    )
    return f"<tr>{''.join(styled)}</tr>\n"


def render(report: Report, style: Style) -> Iterator[str]:
    return page(report.formula, _body(report, style))


def _body(report: Report, style: Style) -> Iterator[str]:
    size = "" if report.rows is None else f", n = {report.rows:,}"
    yield f"<p><b>{escaped(report.formula.strip())}</b>{size}</p>\n"
    for paragraph in filter(None, [*report.preamble, report.verdict]):
        yield f"<p>{escaped(paragraph)}</p>\n"
    for table in report.tables:
        yield f"<p><b>{escaped(title(table))}</b></p>\n"
        yield from _table(table, style)


def _table(table: Table, style: Style) -> Iterator[str]:
    parts = upright(table, style)
    first = next(parts, None)
    if first is None:
        yield f"<p>{in_place_of(table)}</p>\n"
        return
    sides = ["right" if column.is_numeric else "left" for column in first]
    headings = row((escaped(column.heading) for column in first), sides, TOP_RULE + MIDDLE_RULE, "th")
    yield f"{TABLE_START}<thead>\n{headings}</thead>\n<tbody>\n"
    rows = (cells for sheet in chain([first], parts) for cells in zip(*(column.cells for column in sheet)))
    for cells, following in pairwise(chain(rows, [()])):
        yield row(map(escaped, cells), sides, "" if following else BOTTOM_RULE)
    yield "</tbody>\n</table>\n"
