from typing import Any

import click

from lse_cli.api.commands import ANOVA2
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.reading import reading


@click.command("anova2", cls=GroupedCommand, short_help="Two-way analysis of variance.")
@options.formula_and_files
@options.rows
@options.levels
@options.anova_type
@options.means
@options.contrasts
@options.output(ANOVA2.tables)
@options.plot
@reading
@options.threads
@options.scheduler
def anova2(**given: Any) -> int:
    """\b
    lse anova2 'len ~ supp * dose' sample_data/teeth.csv
    lse anova2 'len ~ supp * dose' sample_data/teeth.csv -t simple_effects
    lse anova2 'mpg ~ cyl * am' sample_data/cars.csv --type 3 --compare tukey

    Analyse an experiment with two factors: crossed (a * b), additive (a + b) or nested (a / b), with any number of
    rows in each cell. Both are factors even when they hold numbers. The effects sum to zero.
    """
    return analyse(ANOVA2, given)
