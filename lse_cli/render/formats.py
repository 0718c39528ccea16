"""The one entry to the formats. Each is imported when it is asked for, so that JSON and CSV do not pay for rich."""

from __future__ import annotations

import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from lse_cli.errors import UsageError, missing_extra
from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Style
from lse_cli.report import Report

if TYPE_CHECKING:
    from lse_cli.paper.arrange import PaperTable

FORMATS = ("table", "csv", "tsv", "json", "markdown", "latex", "html")
PAPER_FORMATS = ("table", "markdown", "latex", "html", "csv", "tsv")
FORMAT_OF_ENDING = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}
_SEPARATORS = {"csv": ",", "tsv": "\t"}
# Text under one of these endings would be a file that its program cannot open.
_ADVICE_ON_ENDINGS = {
    ".doc .docx .odt .rtf .ppt .pptx .odp": "Write .html, and open it or paste from it",
    ".xls .xlsx .xlsm .xlsb .ods": "Write .csv, which a spreadsheet opens",
    ".parquet .arrow .feather .dta .sav .sas7bdat .xpt .rds .rda .rdata .mat .pkl .sqlite": "Write .csv or .json",
    ".pdf": "Write .tex or .html for a table, or use --plot for a picture",
    ".png .svg .jpg .jpeg .gif .tif .tiff .eps": "Use --plot for a picture",
    ".gz .bz2 .xz .zst .zip": "Pipe the output into the program that compresses it",
}


def format_of_file(path: str | None) -> str | None:
    """The format that the ending of -o asks for, if any. Raises for a kind of file that lse cannot write."""
    ending = os.path.splitext(path or "")[1].lower()
    for endings, advice in _ADVICE_ON_ENDINGS.items():
        if ending in endings.split():
            raise UsageError(f"-o cannot write a {ending} file. {advice}.")
    return FORMAT_OF_ENDING.get(ending)


def plot_format(path: str) -> str:
    """Of a plot's file, or "terminal" for -. Raises if lse could not draw it."""
    format = "terminal" if path == "-" else os.path.splitext(path)[1][1:].lower()
    if format not in ("png", "svg", "pdf") and path != "-":
        raise UsageError("--plot takes a .png, .svg or .pdf file, or - for the terminal.")
    if not find_spec("matplotlib") or (path == "-" and not find_spec("plotext")):
        raise missing_extra("--plot", "plot")
    return format


def render(report: Report, format: str, style: Style, screen: Screen) -> Iterable[str]:
    """The report's text, in parts. CSV and TSV hold its first table."""
    if format == "table":
        from lse_cli.render import terminal

        return terminal.render(report, style, screen)
    if format == "json":
        from lse_cli.render import json_text

        return json_text.render(report, screen.is_ascii)
    from lse_cli.render import delimited, html_page, latex, markdown

    if format in _SEPARATORS:
        parts = delimited.render(report.tables[0], _SEPARATORS[format]) if report.tables else iter(())
    else:
        parts = {"markdown": markdown.render, "latex": latex.render, "html": html_page.render}[format](report, style)
    return map(screen.text, parts) if screen.width else parts


def render_paper(table: PaperTable, format: str, screen: Screen) -> str:
    """The text of `lse table`."""
    from lse_cli.render import paper_plain, paper_typeset

    if format == "table":
        return paper_plain.for_terminal(table, screen)
    if format in _SEPARATORS:
        text = paper_plain.as_delimited(table, _SEPARATORS[format])
    else:
        writers = {"markdown": paper_plain.as_markdown, "latex": paper_typeset.as_latex, "html": paper_typeset.as_html}
        text = writers[format](table)
    return screen.text(text) if screen.width else text
