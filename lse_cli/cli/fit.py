from typing import Any

import click

from lse_cli.api.commands import FIT
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.reading import reading


@click.command("fit", cls=GroupedCommand, short_help="Fit a linear model.")
@options.formula_and_files
@options.rows
@options.model
@options.contrasts
@options.against
@options.anova_type
@options.means
@options.output(FIT.tables)
@options.plot
@options.save
@reading
@options.threads
@options.scheduler
def fit(**given: Any) -> int:
    """\b
    lse fit 'time ~ oxy' sample_data/oxygen.csv
    lse fit 'time ~ oxy' sample_data/oxygen.csv --get 'estimate[oxy]'
    lse fit 'log(mpg) ~ wt + factor(cyl)' sample_data/cars.csv --se hc3
    lse fit 'mpg ~ wt + hp | cyl' sample_data/cars.csv --where 'hp < 300'

    Fit a linear model by least squares. FORMULA is in R's notation, and factors after a bar are absorbed. With no
    FILE, or with -, read standard input. Several files are stacked by column name.
    """
    return analyse(FIT, given)
