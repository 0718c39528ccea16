from typing import Any

import click

from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse

_SHOWN = ("anova", "coefficients", "cells", "model", "residual_summary", "rank", "nonadditivity")
_OTHERS = ("means", "comparisons", "simple_effects", "estimates", "tests")


@click.command(cls=GroupedCommand, short_help="Two-way analysis of variance.")
@options.formula_and_files
@options.reference
@options.by
@options.anova_type
@options.compare
@options.contrasts
@options.output(_SHOWN + _OTHERS)
@options.plot
@options.reading
def anova2(**given: Any) -> int:
    """\b
    lse anova2 'len ~ supp * dose' sample_data/teeth.csv
    lse anova2 'len ~ supp * dose' sample_data/teeth.csv -t simple_effects
    lse anova2 'mpg ~ cyl * am' sample_data/cars.csv --type 3 --compare tukey

    Analyse an experiment with two factors: crossed (a * b), additive (a + b) or nested (a / b), with any number of
    rows in each cell. Both are factors even when they hold numbers. The effects sum to zero.
    """
    return analyse("anova2", given, _SHOWN, _OTHERS)
