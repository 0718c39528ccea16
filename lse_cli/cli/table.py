import re
import sys
import warnings
from contextlib import ExitStack
from typing import Any

import click

from lse_cli.api.destination import commit_all, open_destinations
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.options import FILE, OUTPUT, option
from lse_cli.cli.streams import is_terminal, screen_of, write_lines_to_error
from lse_cli.errors import UsageError, shorten
from lse_cli.render.formats import PAPER_FORMATS, format_of_file, render_paper
from lse_cli.render.screen import Screen, note_lines

_CONTENT = "Content"


def _patterns(ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[re.Pattern[str]]:
    patterns = []
    for text in texts:
        try:
            with warnings.catch_warnings(action="ignore"):  # of syntax whose meaning a later Python may change
                patterns.append(re.compile(text))
        except (re.error, OverflowError, RecursionError) as error:
            raise click.BadParameter(f"'{shorten(text)}' is not a regular expression: {error}") from None
    return patterns


@click.command(cls=GroupedCommand, short_help="Set reports of fit side by side, for a paper.")
@click.argument("reports", nargs=-1, type=FILE, metavar="REPORT.json...")
@option(_CONTENT, "--keep", multiple=True, callback=_patterns, metavar="REGEX", help="Only these terms. Repeatable.")
@option(_CONTENT, "--drop", multiple=True, callback=_patterns, metavar="REGEX", help="Leave these out. Repeatable.")
@option(_CONTENT, "--rename", multiple=True, metavar="OLD=NEW", help="The label of a term or a factor. Repeatable.")
@option(_CONTENT, "--heading", multiple=True, metavar="TEXT", help="One for each column. The default is its response.")
@option(_CONTENT, "--decimals", type=click.IntRange(0, 17), default=3, metavar="N", help="The default is 3.")
@option(_CONTENT, "--stars", is_flag=True, help="Mark p < 0.1 with *, p < 0.05 with ** and p < 0.01 with ***.")
@option(
    OUTPUT,
    "-f",
    "--format",
    type=click.Choice(PAPER_FORMATS),
    metavar="FORMAT",
    help=f"One of {', '.join(PAPER_FORMATS)}.",
)
@option(OUTPUT, "-o", "--output", type=FILE, metavar="FILE", help="Write here. The extension gives the format.")
def table(**given: Any) -> None:
    """\b
    lse fit 'mpg ~ wt' sample_data/cars.csv -o short.json
    lse fit 'mpg ~ wt + hp' sample_data/cars.csv --se hc1 -o long.json
    lse table short.json long.json --stars
    lse table short.json long.json --rename wt=Weight -o table.tex

    Set the JSON reports of lse fit side by side: a column for each report, or for each level of its --by. With no
    REPORT, or with -, read one from standard input.
    """
    from lse_cli.paper.arrange import Choices, arrange
    from lse_cli.paper.reports import read_fits

    paths, format = _paths(given["reports"]), _format(given["format"], given["output"])
    choices = Choices(
        keep=given["keep"],
        drop=given["drop"],
        renames=given["rename"],
        headings=given["heading"],
        decimals=given["decimals"],
        has_stars=given["stars"],
    )
    with ExitStack() as stack:
        output = open_destinations({"output": given["output"]}, paths, stack)["output"]
        arranged = arrange([fit for path in paths for fit in read_fits(path)], choices)
        output.write([render_paper(arranged, format, screen_of(output.is_standard))])
        commit_all([output])
    write_lines_to_error(note_lines(arranged.notes, Screen()))


def _paths(reports: tuple[str, ...]) -> list[str]:
    if not reports and is_terminal(sys.stdin):
        raise UsageError("name the reports that lse fit -o wrote, as in: lse table short.json long.json")
    if reports.count("-") > 1:
        raise UsageError("standard input can be read only once.")
    return list(reports) or ["-"]


def _format(typed: str | None, output: str | None) -> str:
    by_ending = format_of_file(output)
    format = typed or by_ending or "table"
    if format not in PAPER_FORMATS:
        raise UsageError(f"lse table does not write {format}. Its grid is there as .csv or .tsv.")
    return format
