from typing import Any

import click

from lse_cli.cli import options
from lse_cli.cli.arguments import is_given, require
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.options import OUTPUT, QUESTIONS, option

_SHOWN = ("coefficients", "model", "residual_summary", "rank", "aliases")
_OTHERS = ("vif", "covariance", "moments", "anova", "estimates", "tests", "observations")


@click.command(cls=GroupedCommand, short_help="Fit a linear model.")
@options.formula_and_files
@options.model
@options.contrasts
@option(
    QUESTIONS,
    "--against",
    multiple=True,
    metavar="FORMULA",
    help="An F test against a smaller model, on the same rows.",
)
@options.anova_type
@options.output(_SHOWN + _OTHERS)
@options.plot
@option(
    OUTPUT,
    "--save",
    type=options.FILE,
    metavar="FILE",
    help="Save the model for lse predict. With -, print it instead of the report.",
)
@options.reading
def fit(**given: Any) -> int:
    """\b
    lse fit 'time ~ oxy' sample_data/oxygen.csv
    lse fit 'time ~ oxy' sample_data/oxygen.csv --get 'estimate[oxy]'
    lse fit 'log(mpg) ~ wt + factor(cyl)' sample_data/cars.csv --se hc3
    lse fit 'mpg ~ wt * hp' sample_data/cars.csv -t observations

    Fit a linear model by least squares. FORMULA is in R's notation. With no FILE, or with -, read standard input.
    Several files are stacked by column name.
    """
    if is_given(given, "save"):
        require(
            not given["by"],
            "--save holds one model, so it cannot go with --by. Cross the formula with that factor instead.",
        )
        clashes = [
            name for name in ("table", "get", "output", "estimate", "test", "against", "type") if is_given(given, name)
        ]
        require(
            given["save"] != "-" or not clashes,
            f"--save - prints the model instead of the report, so --{''.join(clashes[:1])} has no place.",
        )
    return analyse("fit", given, _SHOWN, _OTHERS)
