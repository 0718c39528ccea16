from typing import Any

import click

from lse_cli.api.commands import BLUE_CHECK
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.options import OUTPUT, QUESTIONS, option
from lse_cli.cli.reading import reading


@click.command("blue-check", cls=GroupedCommand, short_help="Is least squares the best linear unbiased estimator here?")
@options.formula_and_files
@options.rows
@options.model
@options.estimate
@option(QUESTIONS, "--variance", metavar="EXPR", help="Compare the rivals as if Var(error) were proportional to this.")
@option(QUESTIONS, "--rival-weights", metavar="EXPR", help="Add weighted least squares with these weights as a rival.")
@option(
    QUESTIONS,
    "--rival",
    type=options.FILE,
    metavar="FILE",
    help="Add your own: a row for each data row, a column of weights on Y for each coefficient.",
)
@option(QUESTIONS, "--simulate", metavar="N", help="Try every estimator on N responses drawn from the fitted model.")
@option(QUESTIONS, "--seed", metavar="S", help="For --simulate. The default is 0.")
@options.choice(QUESTIONS, "--errors", "For --simulate: normal (default), skewed or heavy.")
@options.output(BLUE_CHECK.tables)
@options.plot
@option(OUTPUT, "--exit-zero", is_flag=True, help="Exit with 0, and write -o, even if a condition is violated.")
@reading
@options.threads
def blue_check(**given: Any) -> int:
    """\b
    lse blue-check 'time ~ oxy' sample_data/oxygen.csv
    lse blue-check 'time ~ oxy' sample_data/oxygen.csv --simulate 10000
    lse blue-check 'Volume ~ Girth + Height' sample_data/trees.csv --exit-zero

    Test the conditions of the Gauss-Markov theorem, name the rows at fault, and advise a remedy. The exit status is 3
    if a condition is violated. --order and --cluster say where to look for correlation; add --se to allow for what is
    found.
    """
    return analyse(BLUE_CHECK, given)
