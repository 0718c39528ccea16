"""The tables that have a row for each row of the input: observations and predictions."""

from collections.abc import Iterator

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.errors import InputError, counted, listing
from lse_cli.formula.tree import names_in
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.model.predictor import RESULTS, STATUSES, Predictor
from lse_cli.model.store import RowStore
from lse_cli.reader.batch import Batch
from lse_cli.reader.files import Files
from lse_cli.reader.header import folded
from lse_cli.reader.records import Text
from lse_cli.reader.survey import Roles
from lse_cli.report import FIELDS, Column, Note, Table

DIAGNOSTICS = len(FIELDS["observations"]) - 1


def diagnostics(model: Model, rows: Rows) -> Floats:
    """The results of the observations table, one a row of the matrix."""
    _, leverage, room = rows.orthonormal(model.basis_map)
    residuals, df = rows.residuals(), model.df_residual
    room = np.where(room > 0, room, np.nan)
    standardised = rows.weighted(residuals) / np.sqrt(room) / (model.sigma or np.nan)
    # The residual sum of squares without the row, over σ̂². It is zero if the other rows fit perfectly.
    rest = df - standardised**2
    studentised = standardised * np.sqrt((df - 1) / np.where((rest > 1e-14 * df) & (df > 1), rest, np.nan))
    cook = standardised**2 * leverage / room / (model.rank or np.nan)
    return np.array([model.fitted_map(rows.slabs)[0], residuals, leverage, standardised, studentised, cook])


def store_observations(model: Model, store: RowStore) -> list[Note]:
    pinned = unscaled = 0
    for rows, results in model.scan(lambda rows: (rows.frame.rows, diagnostics(model, rows)), model.rank + DIAGNOSTICS):
        store.add_results(rows, results)
        pinned += int((np.isnan(results[3]) & (results[2] == 1)).sum())
        unscaled += int((np.isnan(results[4]) & ~np.isnan(results[3])).sum())
    notes = []
    if pinned:
        message = f"The fit passes through {counted(pinned, 'row')} of leverage 1, whose scaled residuals are 0/0."
        notes.append(Note("leverage_one", message))
    if unscaled:
        notes.append(Note("zero_variance", "A studentized residual is undefined where the other rows fit perfectly."))
    return notes


def _fields(name: str, store: RowStore, by: bool) -> list[str]:
    """An input column whose name is taken gets the suffix _input."""
    fields = ["by"] if by else []
    for column in store.column_names:
        while column in fields or column in FIELDS[name]:
            column += "_input"
        fields.append(column)
    return [*fields, *FIELDS[name]]


def observations(store: RowStore, groups: list[str] | None) -> Table:
    def chunks() -> Iterator[list[Column]]:
        for typed, rows, results, ids in store.chunks():
            by = [] if groups is None else [[groups[group] if group >= 0 else None for group in ids.tolist()]]
            yield [*by, *typed, rows, *results]

    return Table("observations", _fields("observations", store, groups is not None), chunks)


def predictions(predictor: Predictor, files: Files, level: float) -> Table:
    numbers = predictor.numeric_columns
    weight_columns = names_in(predictor.weights)
    has_weights = {*map(folded, weight_columns)} <= {*map(folded, files.header.names)}
    roles = Roles(tuple(dict.fromkeys(numbers + weight_columns * has_weights)), tuple(predictor.levels))

    def work(batch: Batch) -> tuple[Text | None, Floats]:
        for name, values in zip(batch.names, batch.numbers):
            if (name in batch.dates) != (name in predictor.dates) and not np.isnan(values).all():
                here, there = ("dates", "numbers") if name in batch.dates else ("numbers", "dates")
                raise InputError(f"{files.name}: column '{name}' holds {here}, but the model was fitted on {there}.")
        return batch.text, predictor.predict(batch, level)

    store = RowStore(RESULTS)
    counts: Ints = np.zeros(len(STATUSES), np.int64)
    lacks_error = lacks_weight = False
    for text, results in files.read(roles, work, keeps_text=True):
        assert text
        store.add_text(text, results.shape[1])
        store.add_results(np.arange(store.size - results.shape[1], store.size), results)
        counts += np.bincount(results[-1].astype(np.intp), minlength=len(STATUSES))
        has_mean, has_error, has_prediction = ~np.isnan(results[[0, 1, 4]])
        lacks_error |= (has_mean & ~has_error).any()
        lacks_weight |= (has_error & ~has_prediction).any()
    if not store.size:
        raise InputError(f"{files.name} has no rows of data.")

    notes = []
    if counts[2:].any():
        causes = listing(f"{status} ({count:,})" for status, count in zip(STATUSES[2:], counts[2:]) if count)
        notes.append(
            Note("not_predicted", f"{counted(int(counts[2:].sum()), 'row')} could not be predicted: {causes}.")
        )
    if lacks_error and not predictor.df:
        notes.append(Note("no_residual_df", "The model has no estimate of σ, so there are no errors or intervals."))
    elif lacks_error:
        notes.append(
            Note("leverage_one", "A prediction that leans on a fitted row of leverage 1 has no HC2 or HC3 error.")
        )
    if lacks_weight:
        message = (
            f"The model is weighted, so a prediction interval needs a positive weight from {listing(weight_columns)}."
        )
        notes.append(Note("no_weight", message))

    def chunks() -> Iterator[list[Column]]:
        for typed, rows, results, _ in store.chunks():
            yield [*typed, rows, *results[:-1], [STATUSES[code] for code in results[-1].astype(np.intp).tolist()]]

    return Table("predictions", _fields("predictions", store, by=False), chunks, notes)
