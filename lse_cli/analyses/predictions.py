"""The table of `predict`."""

from collections.abc import Iterator

import numpy as np

from lse_cli.analyses.observations import per_row_fields
from lse_cli.arrays import Floats, Ints
from lse_cli.errors import InputError, counted, listing
from lse_cli.formula.tree import names_in
from lse_cli.model.predictor import RESULTS, STATUSES, Predictor
from lse_cli.model.store import RowStore
from lse_cli.reader.batch import Batch
from lse_cli.reader.files import Files
from lse_cli.reader.header import folded
from lse_cli.reader.plan import Roles
from lse_cli.reader.records import Text
from lse_cli.report import Column, Note, Table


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

    return Table("predictions", per_row_fields("predictions", store, by=False), chunks, notes)
