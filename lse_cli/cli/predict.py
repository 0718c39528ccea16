from contextlib import ExitStack
from typing import Any

import click

from lse_cli.api import functions
from lse_cli.api.destination import commit_all, open_destinations
from lse_cli.api.options import require
from lse_cli.cli import options
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import Output, input_paths, keywords_of
from lse_cli.cli.progress import progress
from lse_cli.cli.reading import reading
from lse_cli.cli.startup import import_pandas_alone
from lse_cli.tables.per_row import PREDICTIONS


@click.command(cls=GroupedCommand, short_help="Apply a model saved by fit --save.")
@click.argument("model", type=options.FILE)
@options.files_argument
@options.back_transform
@options.output([PREDICTIONS.name])
@reading
@options.threads
def predict(**given: Any) -> int:
    """\b
    lse fit 'time ~ oxy' sample_data/oxygen.csv --save model.json
    lse predict model.json sample_data/runners.csv
    lse predict model.json sample_data/runners.csv -f table --level 0.9

    Add fitted values, confidence intervals and prediction intervals to each row. MODEL is - for a model piped in from
    lse fit --save -. Values are on the scale of the formula's left side, unless you add --back-transform.
    """
    output = Output.of(given, {PREDICTIONS.name: PREDICTIONS}, [PREDICTIONS.name])
    paths = input_paths(given, f"lse predict {given['model']}")
    require(
        given["model"] != "-" or "-" not in paths,
        "the model comes from standard input, so name a file of rows to predict.",
    )
    with ExitStack() as stack:
        destination = open_destinations({"output": given["output"]}, [given["model"], *paths], stack)["output"]
        with progress():
            import_pandas_alone()
            result = functions.predict(given["model"], paths, **keywords_of(given))
        output.write(result, destination)
        commit_all([destination])
    return 0
