"""From a request and its files to a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from lse_cli.analyses.by_group import by_group
from lse_cli.analyses.observations import DIAGNOSTICS, observations, store_observations
from lse_cli.analyses.study import NEED_ROWS_AGAIN, Study
from lse_cli.design.evaluate import RowError
from lse_cli.design.recipe import Recipe
from lse_cli.errors import InputError, listing
from lse_cli.figure import Figure
from lse_cli.model.passes import Groups, read_sample
from lse_cli.model.store import RowStore
from lse_cli.reader.files import Files
from lse_cli.report import Note, Report
from lse_cli.request import Request


@contextmanager
def plain_errors(files: Files) -> Iterator[None]:
    try:
        with np.errstate(over="raise"):
            yield
    except RowError as error:
        raise InputError(f"{files.place(error.line)}: {error.cause}") from None
    except (OverflowError, FloatingPointError):
        raise InputError(
            "a result is too large or too small for a double. Rescale the columns, as in I(x / 1e100)."
        ) from None


@dataclass
class Result:
    report: Report
    saved: str | None = None
    figure: Figure | None = None


def analyse(request: Request, files: Files, names: Sequence[str], is_default: bool, saves: bool, plots: bool) -> Result:
    """Compute the tables in `names`. With `is_default`, those that do not apply are left out."""
    recipe = Recipe.of(request, files)
    keeps_rows = (
        saves
        or plots
        or request.se != "classical"
        or request.command == "blue-check"
        or not NEED_ROWS_AGAIN.isdisjoint(names)
    )
    store = RowStore(DIAGNOSTICS) if "observations" in names else None
    with plain_errors(files):
        if recipe.by:
            result = Result(by_group(recipe, Groups(files, recipe, keeps_rows, store), names, is_default, store))
        else:
            study = Study(read_sample(files, recipe, keeps_rows, store))
            result = Result(_report(study, names, is_default, store))
            result.saved = _saved(study, files) if saves else None
            if plots:
                from lse_cli.analyses.figures import figure_of

                result.figure = figure_of(study)
    if dates := files.date_columns:
        result.report.notes.append(Note("dates", f"Dates in {listing(dates)} are taken as days since 1970-01-01."))
    return result


def _report(study: Study, names: Sequence[str], is_default: bool, store: RowStore | None) -> Report:
    tables = []
    for name in names:
        if store and name == "observations":
            tables.append(replace(observations(store, None), notes=store_observations(study.model, store)))
        elif not is_default or study.is_worth_showing(name):
            tables.append(study.table(name))
    notes = list(dict.fromkeys([*study.notes(), *(note for table in tables for note in table.notes)]))
    sample = study.fit.sample
    request = sample.recipe.request
    formula = request.formula.source.text
    return Report(request.command, formula, tables, notes, sample.size, study.verdict, study.has_violation)


def _saved(study: Study, files: Files) -> str:
    from lse_cli.model import predictor, saved

    columns = study.table("coefficients").columns()
    frozen = predictor.Predictor.of(study.model, files.options, files.date_columns)
    return saved.dumps(frozen, dict(zip(columns["term"], columns["estimate"])))
