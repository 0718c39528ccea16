"""Options that several commands share, in the groups that --help shows."""

import codecs
import os
from collections.abc import Callable, Sequence
from typing import Any

import click

from lse_cli.cli.commands import GroupedOption
from lse_cli.reader.options import SEPARATOR, is_date_format
from lse_cli.render.formats import FORMATS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

MODEL, ERRORS, QUESTIONS, OUTPUT, INPUT = "Model", "Standard errors", "Questions", "Output", "Input"


class Text(click.ParamType[str]):
    """UTF-8, whatever the locale."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return os.fsencode(value).decode(errors="replace")


TEXT = Text()


def option(group: str, *names: str, **settings: Any) -> Decorator:
    if not settings.get("is_flag"):
        settings.setdefault("type", TEXT)
    return click.option(*names, cls=GroupedOption, group=group, **settings)


def choice(group: str, name: str, choices: Sequence[str], help: str, metavar: str = "KIND") -> Decorator:
    return option(group, name, type=click.Choice(choices, case_sensitive=False), metavar=metavar, help=help)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _checked(check: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    return lambda ctx, parameter, value: value if value is None else check(value)


def _level(value: float) -> float:
    if not 1e-6 <= value < 1:  # also refuses nan
        raise click.BadParameter("it must lie between 0 and 1, as in 0.95")
    return value


def _separator(text: str) -> str:
    text = {"\\t": "\t", "tab": "\t", "space": " "}.get(text, text)
    if not SEPARATOR.fullmatch(text):
        raise click.BadParameter("it must be one punctuation mark of ASCII, or 'tab' or 'space'")
    return text


def _encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise click.BadParameter(f"there is no encoding '{name}'. Common ones are cp1252, latin-1 and utf-16") from None


def _date_format(pattern: str) -> str:
    if not is_date_format(pattern):
        raise click.BadParameter("it must be a strptime pattern, as in '%d/%m/%Y'")
    return pattern


FILE = click.Path(readable=False, allow_dash=True)
_COUNT = click.IntRange(0, 10**9)

files_argument = click.argument("files", nargs=-1, type=FILE, metavar="[FILE]...")
formula_and_files = together(click.argument("formula", type=TEXT), files_argument)

reference = option(MODEL, "--reference", multiple=True, metavar="FACTOR=LEVEL", help="The baseline level. Repeatable.")
by = option(MODEL, "--by", metavar="COLUMN", help="One analysis for each level of the column, in one read.")
model = together(
    choice(
        MODEL,
        "--coding",
        ("treatment", "sum", "none"),
        "Of factors: treatment (default), sum (effects sum to zero) or none (a column for every level).",
    ),
    reference,
    option(
        MODEL,
        "--constraint",
        multiple=True,
        metavar="EQUATION",
        help="Fit subject to it, as in 'a + b = 1'. Repeatable.",
    ),
    option(MODEL, "--weights", metavar="EXPR", help="Precision weights: a column, or arithmetic such as '1/x^2'."),
    by,
    choice(
        ERRORS,
        "--se",
        ("classical", "hc0", "hc1", "hc2", "hc3", "cluster", "hac"),
        "classical (default); hc0, hc1, hc2 or hc3 for unequal variances; cluster; hac for Newey-West.",
    ),
    option(ERRORS, "--cluster", metavar="COLUMN", help="Rows with the same value may have correlated errors."),
    option(ERRORS, "--order", metavar="COLUMN", help="The time along which errors may be correlated."),
    option(
        ERRORS, "--lags", type=_COUNT, metavar="L", help="For --se hac. The default is 4(n/100)^(2/9), rounded down."
    ),
)

estimate = option(
    QUESTIONS,
    "--estimate",
    multiple=True,
    metavar="EXPR",
    help="A combination of coefficients, as in 'g[b] - g[c]'. Repeatable.",
)
contrasts = together(
    estimate,
    option(
        QUESTIONS, "--test", multiple=True, metavar="EQUATIONS", help="An F test, as in 'a = b, c = 0'. Repeatable."
    ),
)
anova_type = choice(
    QUESTIONS, "--type", ("1", "2", "3"), "The type of sums of squares in the anova table: 1, 2 (default) or 3.", "N"
)
compare = choice(
    QUESTIONS,
    "--compare",
    ("tukey", "games-howell", "holm", "dunnett"),
    "Compare means in pairs: tukey, games-howell, holm, or dunnett (with --reference).",
    "METHOD",
)
plot = option(
    OUTPUT, "--plot", type=FILE, metavar="FILE", help="Draw to a .png, .svg or .pdf file, or with - in the terminal."
)


def output(tables: Sequence[str]) -> Decorator:
    return together(
        option(
            OUTPUT,
            "-t",
            "--table",
            multiple=True,
            type=click.Choice(tables),
            metavar="NAME",
            help=f"Compute only this table. Repeatable. One of {', '.join(tables)}.",
        ),
        option(
            OUTPUT,
            "-f",
            "--format",
            type=click.Choice(FORMATS),
            metavar="FORMAT",
            help="table, csv, tsv, json, markdown, latex or html. csv and tsv hold one table.",
        ),
        option(
            OUTPUT,
            "--get",
            multiple=True,
            metavar="FIELD[KEY]",
            help="Print one bare value, as in 'estimate[x]' or r_squared. Repeatable.",
        ),
        option(
            OUTPUT,
            "-o",
            "--output",
            type=FILE,
            metavar="FILE",
            help="Write here, whole or not at all. The extension gives the format.",
        ),
        option(
            OUTPUT,
            "--level",
            type=float,
            default=0.95,
            callback=_checked(_level),
            metavar="P",
            help="The confidence level. The default is 0.95.",
        ),
        option(
            OUTPUT,
            "--digits",
            type=click.IntRange(1, 17),
            metavar="N",
            help="Significant digits in table, markdown, latex and html. The default is 4.",
        ),
    )


reading = together(
    option(
        INPUT,
        "--sep",
        callback=_checked(_separator),
        metavar="CHAR",
        help="The separator, if it is not found. Also 'tab' or 'space'.",
    ),
    choice(INPUT, "--decimal", (".", ","), "The decimal mark: point or comma.", "CHAR"),
    choice(
        INPUT,
        "--thousands",
        (",", ".", " ", "'"),
        "The mark between thousands: comma, point, space or apostrophe.",
        "CHAR",
    ),
    option(
        INPUT,
        "--na",
        multiple=True,
        metavar="TEXT",
        help="What marks a missing value, in place of the usual marks. Repeatable.",
    ),
    choice(
        INPUT,
        "--labels",
        ("merge", "keep"),
        "merge or keep labels that differ only in letter case, width or a final period.",
        "ACTION",
    ),
    option(
        INPUT,
        "--date-format",
        callback=_checked(_date_format),
        metavar="PATTERN",
        help="How dates are written, as in '%d/%m/%Y'.",
    ),
    option(
        INPUT,
        "--encoding",
        callback=_checked(_encoding),
        metavar="NAME",
        help="If not UTF-8: cp1252, utf-16 or any Python codec.",
    ),
    option(INPUT, "--skip", type=_COUNT, metavar="N", help="Leave out the first N lines."),
    option(INPUT, "--skip-footer", type=_COUNT, metavar="N", help="Leave out the last N rows."),
    option(INPUT, "--no-header", is_flag=True, help="The first line is data. The columns are c1, c2 and so on."),
    option(
        INPUT,
        "--threads",
        type=click.IntRange(1, 256),
        metavar="N",
        help="Changes the speed, never a digit. The default is as many cores as 300 MB allow.",
    ),
)
