from typing import Any

import click

from lse_cli.cli import options
from lse_cli.cli.arguments import flag, is_given, require
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import analyse
from lse_cli.cli.options import OUTPUT, QUESTIONS, option

_SHOWN = ("conditions", "rivals")
_OTHERS = ("identities", "simulation")


@click.command("blue-check", cls=GroupedCommand, short_help="Is least squares the best linear unbiased estimator here?")
@options.formula_and_files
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
@option(
    QUESTIONS,
    "--simulate",
    type=click.IntRange(2),
    metavar="N",
    help="Try every estimator on N responses drawn from the fitted model.",
)
@option(QUESTIONS, "--seed", type=click.IntRange(0), metavar="S", help="For --simulate. The default is 0.")
@options.choice(
    QUESTIONS, "--errors", ("normal", "skewed", "heavy"), "For --simulate: normal (default), skewed or heavy."
)
@options.output(_SHOWN + _OTHERS)
@options.plot
@option(OUTPUT, "--exit-zero", is_flag=True, help="Exit with 0, and write -o, even if a condition is violated.")
@options.reading
def blue_check(**given: Any) -> int:
    """\b
    lse blue-check 'time ~ oxy' sample_data/oxygen.csv
    lse blue-check 'time ~ oxy' sample_data/oxygen.csv --simulate 10000
    lse blue-check 'Volume ~ Girth + Height' sample_data/trees.csv --exit-zero

    Test the conditions of the Gauss-Markov theorem, and set least squares beside other linear estimators. The exit
    status is 3 if a condition is violated. --order and --cluster say where to look for correlation; add --se to allow
    for what is found.
    """
    for name in ("seed", "errors"):
        require(given["simulate"] or not is_given(given, name), f"{flag(name)} belongs with --simulate N.")
    require(
        not (given["rival"] and given["by"]), "--rival is one estimator on all the rows, so it cannot go with --by."
    )
    require(
        given["rival"] != "-" or (given["files"] and "-" not in given["files"]), "standard input can be read only once."
    )
    return analyse("blue-check", given, _SHOWN, _OTHERS)
