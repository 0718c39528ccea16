from typing import Any

import click

from lse_cli.api.commands import ANOVA1
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.reading import reading


@click.command("anova1", cls=GroupedCommand, short_help="One-way analysis of variance.")
@options.formula_and_files
@options.rows
@options.levels
@options.compare
@options.contrasts
@options.output(ANOVA1.tables)
@options.plot
@reading
@options.threads
@options.scheduler
def anova1(**given: Any) -> int:
    """\b
    lse anova1 'weight ~ group' sample_data/plants.csv
    lse anova1 'weight ~ group' sample_data/plants.csv --compare tukey
    lse anova1 'mpg ~ cyl' sample_data/cars.csv --estimate 'cyl[8] - cyl[4]'

    Compare the means of groups. In 'y ~ g', g is a factor even when it holds numbers. For a file with one group per
    column, write '~ .' or '~ a + b + c'. In --estimate and --test, g[a] is the mean of group a.
    """
    return analyse(ANOVA1, given)
