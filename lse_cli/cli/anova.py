from typing import Any

import click

from lse_cli.api.commands import ANOVA
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.reading import reading


@click.command("anova", cls=GroupedCommand, short_help="Analyse a designed experiment.")
@options.formula_and_files
@options.rows
@options.model
@options.anova_type
@options.means
@options.contrasts
@options.against
@options.output(ANOVA.tables)
@options.plot
@options.save
@reading
@options.threads
@options.scheduler
def anova(**given: Any) -> int:
    """\b
    lse anova 'yield ~ site + variety' sample_data/barley.csv
    lse anova 'len ~ supp * dose' sample_data/teeth.csv --means 'supp | dose'
    lse anova 'after ~ therapy + center(before)' sample_data/anorexia.csv
    lse anova 'yield ~ variety * nitrogen + Error(block/variety)' sample_data/oats.csv

    The analysis of variance, and each factor's means with letters. A bare column is a factor even when it holds
    numbers; write a covariate as center(x). Error() names blocks, plots or subjects that have errors of their own.
    """
    return analyse(ANOVA, given)
