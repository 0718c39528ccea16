"""Options that several commands share, in the groups that --help shows. Their values are checked by `api`."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from lse_cli.api.options import CHOICES
from lse_cli.cli.commands import GroupedOption
from lse_cli.render.formats import FORMATS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

ROWS, MODEL, ERRORS, QUESTIONS, OUTPUT, INPUT = "Rows", "Model", "Standard errors", "Questions", "Output", "Input"


class Utf8(click.ParamType[str]):
    """UTF-8, whatever the locale."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return os.fsencode(value).decode(errors="replace")


class Word(Utf8):
    """One of a few, in any letter case. `api` says what to type instead of any other."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return [CompletionItem(word) for word in self._words if word.startswith(incomplete)]

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(value, param, ctx).lower()


TEXT = Utf8()


def option(group: str, *names: str, **settings: Any) -> Decorator:
    if not settings.get("is_flag"):
        settings.setdefault("type", TEXT)
    return click.option(*names, cls=GroupedOption, group=group, **settings)


def choice(group: str, name: str, help: str, metavar: str = "KIND") -> Decorator:
    return option(group, name, type=Word(CHOICES[name.removeprefix("--")]), metavar=metavar, help=help)


def repeatable(group: str, name: str, metavar: str, help: str) -> Decorator:
    return option(group, name, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


FILE = click.Path(readable=False, allow_dash=True)

files_argument = click.argument("files", nargs=-1, type=FILE, metavar="[FILE]...")
formula_and_files = together(click.argument("formula", type=TEXT), files_argument)

rows = together(
    repeatable(ROWS, "--where", "CONDITION", "Only the rows for which it holds, as in 'x > 0 & g != \"c\"'."),
    option(ROWS, "--by", metavar="COLUMN", help="One analysis for each level of the column, or of a:b, in one read."),
    option(
        ROWS,
        "--stack",
        metavar="NAME=A,B,..",
        help="A row for each of these columns, with the factor NAME and the number value.",
    ),
)
levels = together(
    repeatable(MODEL, "--levels", "FACTOR=A,B,..", "The order of a factor's levels. The first is the baseline."),
    repeatable(MODEL, "--reference", "FACTOR=LEVEL", "The baseline level, and Dunnett's control."),
)
model = together(
    choice(
        MODEL,
        "--coding",
        "Of factors: treatment (default), sum (effects sum to zero) or none (a column for every level).",
    ),
    levels,
    repeatable(MODEL, "--constraint", "EQUATION", "Fit subject to it, as in 'a + b = 1'."),
    option(MODEL, "--weights", metavar="EXPR", help="Precision weights: a column, or arithmetic such as '1/x^2'."),
    choice(
        ERRORS, "--se", "classical (default); hc0, hc1, hc2 or hc3 for unequal variances; cluster; hac for Newey-West."
    ),
    repeatable(ERRORS, "--cluster", "COLUMN", "Rows with the same value, or the same a:b, may have correlated errors."),
    option(ERRORS, "--order", metavar="COLUMN", help="The time along which errors may be correlated."),
    option(
        ERRORS, "--lags", metavar="L", help="For --se hac. The default for T times is 4(T/100)^(2/9), rounded down."
    ),
)

estimate = repeatable(QUESTIONS, "--estimate", "EXPR", "A function of coefficients, as in 'g[b] - g[c]' or 'a / b'.")
contrasts = together(estimate, repeatable(QUESTIONS, "--test", "EQUATIONS", "An F test, as in 'a = b, c = 0'."))
against = repeatable(QUESTIONS, "--against", "FORMULA", "An F test against a smaller model, on the same rows.")
anova_type = option(
    QUESTIONS, "--type", metavar="N", help="The type of sums of squares in the anova table: 1, 2 (default) or 3."
)
compare = choice(
    QUESTIONS,
    "--compare",
    "Compare means in pairs: tukey, games-howell, holm, or dunnett (with --reference).",
    "METHOD",
)
back_transform = option(
    QUESTIONS, "--back-transform", is_flag=True, help="Undo the log, square root or reciprocal of the response."
)
means = together(
    repeatable(QUESTIONS, "--means", "SPEC", "Marginal means of a, of the cells a:b, or of 'a | b' within each b."),
    repeatable(QUESTIONS, "--at", "COLUMN=VALUE", "For means, hold a covariate here and not at its mean."),
    compare,
    back_transform,
)
plot = option(
    OUTPUT, "--plot", type=FILE, metavar="FILE", help="Draw to a .png, .svg or .pdf file, or with - in the terminal."
)
save = option(
    OUTPUT,
    "--save",
    type=FILE,
    metavar="FILE",
    help="Save the model for lse predict. With -, print it instead of the report.",
)
threads = option(INPUT, "--threads", metavar="N", help="Changes the speed, never a digit. The default is every core.")
scheduler = option(
    INPUT, "--scheduler", metavar="ADDRESS", help="Read and sum on this Dask cluster, whose workers open the files."
)


def output(tables: Iterable[str]) -> Decorator:
    names = list(tables)
    only_this = f"Compute only this table. Repeatable. One of {', '.join(names)}."
    formats = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}. csv and tsv hold one table."
    return together(
        option(OUTPUT, "-t", "--table", multiple=True, type=click.Choice(names), metavar="NAME", help=only_this),
        option(OUTPUT, "-f", "--format", type=click.Choice(FORMATS), metavar="FORMAT", help=formats),
        repeatable(OUTPUT, "--get", "FIELD[KEY]", "Print one bare value, as in 'estimate[x]' or r_squared."),
        option(
            OUTPUT,
            "-o",
            "--output",
            type=FILE,
            metavar="FILE",
            help="Write here, whole or not at all. The extension gives the format.",
        ),
        option(OUTPUT, "--level", type=float, metavar="P", help="The confidence level. The default is 0.95."),
        option(
            OUTPUT, "--digits", metavar="N", help="Significant digits, in the formats for people. The default is 4."
        ),
    )
