from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import click

from lse_cli.cli import options
from lse_cli.cli.arguments import Selection, input_paths, read_options, require
from lse_cli.cli.commands import GroupedCommand
from lse_cli.cli.execute import open_destinations, start_engine, write_report
from lse_cli.cli.progress import progress
from lse_cli.report import Report

_SHOWN = ("predictions",)


@click.command(cls=GroupedCommand, short_help="Apply a model saved by fit --save.")
@click.argument("model", type=options.FILE)
@options.files_argument
@options.output(_SHOWN)
@options.reading
def predict(**given: Any) -> int:
    """\b
    lse fit 'time ~ oxy' sample_data/oxygen.csv --save model.json
    lse predict model.json sample_data/runners.csv
    lse predict model.json sample_data/runners.csv -f table --level 0.9

    Add fitted values, confidence intervals and prediction intervals to each row. MODEL is - for a model piped in from
    lse fit --save -. Values are on the scale of the formula's left side.
    """
    selection, typed = Selection.of(given, _SHOWN, ()), read_options(given)
    paths = input_paths(given, f"lse predict {given['model']}")
    require(
        given["model"] != "-" or "-" not in paths,
        "the model comes from standard input, so name a file of rows to predict.",
    )
    with ExitStack() as stack:
        output = open_destinations(given, [given["model"], *paths], stack)["output"]
        start_engine(given["threads"])
        from lse_cli.analyses.predictions import predictions
        from lse_cli.analyses.run import plain_errors
        from lse_cli.model.saved import load
        from lse_cli.reader.files import Files

        predictor = load(given["model"])
        saved = predictor.reading
        predictor.reading = replace(
            typed,
            na=typed.na or saved.na,
            labels=typed.labels or saved.labels,
            date_format=typed.date_format or saved.date_format,
        )
        files = Files(paths, predictor.reading, [*predictor.numeric_columns, *predictor.levels])
        with progress(files), plain_errors(files):
            table = predictions(predictor, files, given["level"])
        report = Report("predict", predictor.formula, [table], table.notes)
        write_report(report, selection, given, output)
        output.commit()
    return 0
