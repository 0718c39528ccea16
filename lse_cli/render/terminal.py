"""The report for a terminal or a plain file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress, islice

from lse_cli.render.escape import one_line
from lse_cli.render.fitting import sheet_width
from lse_cli.render.grid import for_screen, plain_lines, rich_lines, rule, styled, table_lines
from lse_cli.render.screen import Screen, note_lines
from lse_cli.render.sheet import (
    MANY_ROWS,
    MODEL_GROUPS,
    Sheet,
    SheetColumn,
    Style,
    in_place_of,
    is_one_record,
    names_and_values,
    sheets,
    title,
)
from lse_cli.report import Report, Table

# With nothing to fit or to colour, plain lines are the same text as rich's, and many times as quick.
_MANY_ROWS_IN_A_PIPE = 100


def render(report: Report, style: Style, screen: Screen) -> Iterator[str]:
    for lines in _blocks(report, style, screen):
        yield "\n".join(lines) + "\n"


def _blocks(report: Report, style: Style, screen: Screen) -> Iterator[list[str]]:
    formula = styled(screen.text(one_line(report.formula.strip())), "title", screen)
    yield [formula if report.rows is None else f"{formula}    n = {report.rows:,}"]
    yield from filter(None, map(screen.wrapped, report.preamble))
    if report.verdict:
        yield ["", *screen.wrapped(report.verdict)]
    for table in report.tables:
        yield ["", *_title_lines(table, screen)]
        yield from _table_blocks(table, style, screen)
    if report.notes:
        yield ["", *note_lines(report.notes, screen)]


def _title_lines(table: Table, screen: Screen) -> list[str]:
    """The table's name is bold, and its caption is not."""
    name = screen.text(table.schema.title)
    first, *others = screen.wrapped(title(table)) if screen.width else [screen.text(title(table))]
    return [first.replace(name, styled(name, "title", screen), 1), *others]


def _table_blocks(table: Table, style: Style, screen: Screen) -> Iterator[list[str]]:
    parts = sheets(table, style)
    head = list(islice(parts, 2))
    if not head:
        yield [in_place_of(table)]
    elif len(head) > 1 or len(head[0][0].cells) > MANY_ROWS:
        yield from plain_lines(chain(head, parts), screen)
    elif is_one_record(table):
        groups = _model_groups(head[0]) if table.name == "model" else [[column] for column in head[0]]
        yield _record_lines(groups, screen)
    elif head[0][-1].field == "estimand":
        yield _coefficient_lines(head[0], screen)
    elif table.name == "conditions":
        yield _condition_lines(head[0], screen)
    elif table.name == "cells" and "by" not in table.fields:
        yield table_lines(_crossed(head[0]), screen)
    elif len(head[0][0].cells) > _MANY_ROWS_IN_A_PIPE and not (screen.width or screen.has_colour):
        yield from plain_lines(head, screen)
    else:
        yield table_lines(head[0], screen)


def _model_groups(record: Sheet) -> list[Sheet]:
    groups = [[column for column in record if column.field in fields] for fields in MODEL_GROUPS]
    placed = {"n", "n_dropped", *chain(*MODEL_GROUPS)}  # the report's head and a note give the counts of rows
    groups[-1] += [column for column in record if column.field not in placed]
    return [group for group in groups if group] or [record]


def _record_lines(groups: list[Sheet], screen: Screen) -> list[str]:
    """Short lists of names and values: side by side if there is room, and else as one list."""
    sheet = for_screen(_side_by_side(groups), screen)
    if screen.width and sheet_width(sheet) > screen.width:
        sheet = for_screen(_side_by_side([list(chain(*groups))]), screen)
    return [rule(sheet_width(sheet), screen), *rich_lines(sheet, screen, has_headings=False)]


def _side_by_side(records: list[Sheet]) -> Sheet:
    sheet: Sheet = []
    height = max(map(len, records))
    for record in records:
        names, values = names_and_values(record)
        blanks = [""] * (height - len(record))
        margin = "  " if sheet else ""
        sheet.append(replace(names, heading="", cells=[margin + name for name in names.cells] + blanks))
        sheet.append(replace(values, heading="", cells=values.cells + blanks))
    return sheet


def _coefficient_lines(sheet: Sheet, screen: Screen) -> list[str]:
    """What the coefficients of a singular design really estimate is too long for a column beside their figures."""
    *figures, estimands = sheet
    explained = [
        replace(column, cells=list(compress(column.cells, estimands.cells)))
        for column in sheet
        if column.is_key or column is estimands
    ]
    return [*table_lines(figures, screen), "", *table_lines(explained, screen)]


def _condition_lines(sheet: Sheet, screen: Screen) -> list[str]:
    """What was found, and what to type, go below the table. A command stays on one line, to be pasted."""
    prose = {column.field: column.cells for column in sheet if column.field in ("effect", "advice")}
    names = [", ".join(key) for key in zip(*(column.cells for column in sheet if column.is_key))]
    blanks = [""] * len(names)
    remarks, given = [], set()
    for name, effect, advice in zip(names, prose.get("effect", blanks), prose.get("advice", blanks)):
        if effect or advice:
            remarks += screen.wrapped(f"{name}: {effect}", later="  ")
        if advice and advice not in given:
            given.add(advice)
            remarks.append("  try: " + styled(screen.text(advice), "title", screen))
    lines = table_lines([column for column in sheet if column.field not in prose], screen)
    return [*lines, "", *remarks] if remarks else lines


def _crossed(sheet: Sheet) -> Sheet:
    """The cells of a two-way table as a × b: means, then standard deviations, then counts. Nested ones stay a list."""
    columns = {column.field: column for column in sheet}
    levels_a, levels_b = (list(dict.fromkeys(columns[field].cells)) for field in ("level_a", "level_b"))
    if len(levels_a) * len(levels_b) != len(sheet[0].cells):
        return sheet
    figures = [columns[field] for field in ("mean", "sd", "n") if field in columns]
    names = [name for figure in figures for name in [figure.heading] + [""] * (len(levels_a) - 1)]
    crossed = [SheetColumn("", "", names, is_key=True), SheetColumn("", "", levels_a * len(figures), is_key=True)]
    for index, level in enumerate(levels_b):
        cells = [cell for figure in figures for cell in figure.cells[index :: len(levels_b)]]
        crossed.append(SheetColumn("", level, cells, is_numeric=True))
    return crossed
