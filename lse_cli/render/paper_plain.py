"""The table for a paper as plain text: for the terminal, and as Markdown, CSV or TSV."""

import re
from dataclasses import replace

from lse_cli.paper.arrange import Cell, PaperTable
from lse_cli.paper.footnote import STARS
from lse_cli.render import delimited, markdown
from lse_cli.render.escape import one_line
from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Sheet, SheetColumn

_COUNT = re.compile(r"[\d,]+")


def _sheet(table: PaperTable, after_number: str) -> Sheet:
    """`after_number` parts a column's number from its heading."""
    lines = table.estimates + table.summary
    sheet = [SheetColumn("", "", [one_line(line.label) for line in lines], is_key=True)]
    for index, heading in enumerate(table.headings):
        cells = [one_line(line.cells[index].text) + line.cells[index].stars for line in lines]
        sheet.append(SheetColumn("", f"({index + 1}){after_number}{one_line(heading)}", cells, is_numeric=True))
    return sheet


def _paragraphs(table: PaperTable) -> list[str]:
    legend = ", ".join(f"{stars} p < {limit}" for limit, stars in STARS)
    return [one_line(table.footnote), legend] if table.has_stars else [one_line(table.footnote)]


def _centred(column: SheetColumn, cells: list[Cell]) -> SheetColumn:
    """Words, counts and the heading are centred, and the numbers as one block with their points in line."""
    from lse_cli.render.fitting import centred, column_width, padded

    numbers = replace(column, heading="", cells=[text for text, cell in zip(column.cells, cells) if cell.is_decimal])
    block = iter(padded(numbers, column_width(numbers)))
    texts = [next(block) if cell.is_decimal else text for text, cell in zip(column.cells, cells)]
    width = column_width(SheetColumn("", column.heading, texts))
    heading = "\n".join(centred(line, width) for line in column.heading.split("\n"))
    return SheetColumn("", heading, [centred(text, width) for text in texts], is_rigid=True)


def for_terminal(table: PaperTable, screen: Screen) -> str:
    from lse_cli.render.grid import for_screen, table_lines

    labels, *columns = for_screen(_sheet(table, "\n"), screen)
    cells_by_column = zip(*(line.cells for line in table.estimates + table.summary))
    sheet = [labels, *(_centred(column, list(cells)) for column, cells in zip(columns, cells_by_column))]
    lines = [*table_lines(sheet, screen, rule_above=len(table.estimates)), ""]
    for paragraph in _paragraphs(table):
        lines += screen.wrapped(paragraph)
    return "\n".join(lines) + "\n"


def as_markdown(table: PaperTable) -> str:
    paragraphs = (f"\n{markdown.escaped(paragraph)}\n" for paragraph in _paragraphs(table))
    return "".join([*markdown.table_lines(_sheet(table, " ")), *paragraphs])


def as_delimited(table: PaperTable, separator: str) -> str:
    def text(cell: Cell) -> str:
        """Programs do not expect commas in a count."""
        return cell.text.replace(",", "") if _COUNT.fullmatch(cell.text) else cell.text + cell.stars

    rows = [["term", *table.headings]]
    rows += [[line.label, *map(text, line.cells)] for line in table.estimates + table.summary]
    return "".join(delimited.line(row, separator) for row in rows)
