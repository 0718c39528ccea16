"""From a request and its files to a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from lse_cli.analyses.observations import DIAGNOSTICS, observations, store_observations
from lse_cli.analyses.study import NEED_ROWS_AGAIN, SHOWN_AT_TIMES, Study
from lse_cli.design.evaluate import RowError
from lse_cli.design.recipe import Recipe
from lse_cli.errors import InputError, ModelError, counted, listing
from lse_cli.figure import Figure
from lse_cli.model.passes import Groups, read_sample
from lse_cli.model.store import RowStore
from lse_cli.reader.files import Files
from lse_cli.report import FIELDS, KEYS, Column, Note, Report, Table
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


def _date_notes(files: Files) -> list[Note]:
    columns = files.date_columns
    return [Note("dates", f"Dates in {listing(columns)} are taken as days since 1970-01-01.")] if columns else []


def _report(request: Request, files: Files, tables: list[Table], notes: list[Note]) -> Report:
    notes = [*notes, *_date_notes(files)]
    return Report(request.command, request.formula.source.text, tables, list(dict.fromkeys(notes)), level=request.level)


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
            return Result(_by_group(recipe, files, Groups(files, recipe, keeps_rows, store), names, is_default, store))
        study = Study(read_sample(files, recipe, keeps_rows, store))
        tables = []
        for name in names:
            if store and name == "observations":
                tables.append(observations(store, None))
                tables[-1].notes = store_observations(study.model, store)
            elif not is_default or study.is_worth_showing(name):
                tables.append(study.table(name))
        report = _report(request, files, tables, [*study.notes(), *(note for table in tables for note in table.notes)])
        report.rows, report.verdict, report.has_violation = study.fit.sample.size, study.verdict, study.has_violation
        result = Result(report)
        if saves:
            from lse_cli.model import predictor, saved

            columns = study.table("coefficients").columns()
            frozen = predictor.Predictor.of(study.model, files.options, files.date_columns)
            result.saved = saved.dumps(frozen, dict(zip(columns["term"], columns["estimate"])))
        if plots:
            from lse_cli.analyses.figures import figure_of

            result.figure = figure_of(study)
        return result


@dataclass
class _Outcome:
    """What is kept of one group."""

    tables: dict[str, Table | None] = field(default_factory=dict)  # None if it could not be made
    notes: list[Note] = field(default_factory=list)
    failure: ModelError | None = None

    def fail(self, error: ModelError, names: Sequence[str]) -> None:
        self.failure = self.failure or ModelError(*error.args)  # without the traceback, which holds the group's rows
        self.tables |= dict.fromkeys(names)
        self.notes.append(Note("not_fitted", f"No result, because {' '.join(error.args)}"))


def _by_group(
    recipe: Recipe, files: Files, groups: Groups, names: Sequence[str], is_default: bool, store: RowStore | None
) -> Report:
    outcomes: dict[int, _Outcome] = {}
    violating, size = [], 0
    for group, sample in groups:
        outcome = outcomes[group] = _Outcome()
        try:
            sample.finish("the group")
            study = Study(sample)
            outcome.notes += study.notes()
        except ModelError as error:
            outcome.fail(error, [name for name in names if not (is_default and name in SHOWN_AT_TIMES)])
            continue
        size += sample.size
        violating += [group] * study.has_violation
        for name in names:
            try:
                if store and name == "observations":
                    outcome.notes += store_observations(study.model, store)
                elif not is_default or study.is_worth_showing(name):
                    outcome.tables[name] = table = study.table(name)
                    outcome.notes += table.notes
            except ModelError as error:
                outcome.fail(error, [name])
        sample.release_rows()

    ordered = [(groups.names[group], outcomes[group]) for group in groups.order if group in outcomes]
    tables = []
    for name in names:
        parts = [(level, outcome.tables[name]) for level, outcome in ordered if name in outcome.tables]
        if len(parts) == len(ordered) and not any(table for _, table in parts):
            cause = " ".join(ordered[0][1].failure.args if ordered[0][1].failure else ())
            raise ModelError(f"in every group of {recipe.by}, and first in '{ordered[0][0]}': {cause}")
        if store and name == "observations":
            tables.append(observations(store, groups.names))
        elif parts:
            tables.append(_stacked(name, parts))

    levels_by_note: dict[Note, list[str]] = {}
    for level, outcome in ordered:
        for note in dict.fromkeys(outcome.notes):
            levels_by_note.setdefault(note, []).append(level)
    notes = [
        Note(note.code, f"For {recipe.by} = {listing(levels)}: {note.message}")
        for note, levels in levels_by_note.items()
    ]
    if groups.rows_without_group:
        notes.insert(
            0, Note("rows_dropped", f"Left out {counted(groups.rows_without_group, 'row')} with no {recipe.by}.")
        )
    report = _report(recipe.request, files, tables, notes)
    report.rows, report.has_violation = size, bool(violating)
    if recipe.request.command == "blue-check":
        where = listing(groups.names[group] for group in groups.order if group in violating)
        report.verdict = (
            f"A condition is violated for {recipe.by} = {where}."
            if violating
            else "No violation was detected in any group that could be fitted."
        )
    return report


def _stacked(name: str, parts: list[tuple[str, Table | None]]) -> Table:
    """A group that failed gets the rows of one that did not, with null results."""
    example = next((table for _, table in parts if table), None)
    keys: list[Column] = [[None]] * len(KEYS[name])
    if example and name in ("coefficients", "anova", "conditions", "estimates", "tests"):
        keys = [example.columns()[key] for key in KEYS[name]]
    size = len(keys[0]) if keys else 1
    nulls = [*keys, *[np.full(size, np.nan)] * (len(FIELDS[name]) - len(keys))]

    def chunks() -> Iterator[list[Column]]:
        for level, table in parts:
            for chunk in table.chunks() if table else [nulls]:
                yield [[level] * len(chunk[0]), *chunk]

    captions = {table.caption for _, table in parts if table}
    return Table(name, ("by", *FIELDS[name]), chunks, caption=captions.pop() if len(captions) == 1 else "")
