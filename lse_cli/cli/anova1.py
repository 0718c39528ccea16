from typing import Any

import click

from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse

_SHOWN = ("anova", "groups", "welch", "model", "residual_summary", "rank")
_OTHERS = ("equal_variance", "comparisons", "estimates", "tests")


@click.command(cls=GroupedCommand, short_help="One-way analysis of variance.")
@options.formula_and_files
@options.reference
@options.by
@options.compare
@options.contrasts
@options.output(_SHOWN + _OTHERS)
@options.plot
@options.reading
def anova1(**given: Any) -> int:
    """\b
    lse anova1 'weight ~ group' sample_data/plants.csv
    lse anova1 'weight ~ group' sample_data/plants.csv --compare tukey
    lse anova1 'mpg ~ cyl' sample_data/cars.csv --estimate 'cyl[8] - cyl[4]'

    Compare the means of groups. In 'y ~ g', g is a factor even when it holds numbers. For a file with one group per
    column, write '~ .' or '~ a + b + c'. In --estimate and --test, g[a] is the mean of group a.
    """
    return analyse("anova1", given, _SHOWN, _OTHERS)
