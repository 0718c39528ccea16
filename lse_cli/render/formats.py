"""The one entry to the formats. Each is imported when it is asked for, so that JSON and CSV do not pay for rich."""

from collections.abc import Iterable

from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Style
from lse_cli.report import Report

FORMATS = ("table", "csv", "tsv", "json", "markdown", "latex")
FORMAT_OF_ENDING = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
}
SEPARATORS = {"csv": ",", "tsv": "\t"}


def render(report: Report, format: str, style: Style, screen: Screen) -> Iterable[str]:
    """The report's text, in parts. CSV and TSV hold its first table."""
    if format == "table":
        from lse_cli.render import terminal

        return terminal.render(report, style, screen)
    if format == "json":
        from lse_cli.render import json_text

        return json_text.render(report, screen.is_ascii)
    from lse_cli.render import delimited, latex, markdown

    if format in SEPARATORS:
        parts = delimited.render(report.tables[0], SEPARATORS[format])
    else:
        parts = {"markdown": markdown.render, "latex": latex.render}[format](report, style)
    return map(screen.text, parts) if screen.width else parts
