"""The observations table: fitted values, residuals and influence, beside the input's own columns."""

from collections.abc import Iterator

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.errors import counted
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.model.store import RowStore
from lse_cli.report import FIELDS, Column, Note, Table

_ONLY_ROUNDING = 1e-26
DIAGNOSTICS = len(FIELDS["observations"]) - 1


def diagnostics(model: Model, rows: Rows) -> Floats:
    """The results of the observations table, one a row of the matrix."""
    _, leverage, room = rows.orthonormal(model.maps.orthonormal)
    residuals, df = rows.residuals(), model.df_residual
    room = np.where(room > 0, room, np.nan)
    standardised = rows.weighted(residuals) / np.sqrt(room) / (model.sigma or np.nan)
    # The residual sum of squares without the row, over σ̂². It is zero if the other rows fit perfectly.
    rest = df - standardised**2
    for row in np.flatnonzero(rest < 1e-3 * df).tolist() if df > 1 else ():  # a gross outlier: too much cancels
        share = (
            rows.exact_square(model.residual_map, row)
            / (1 - rows.exact_square(model.maps.orthonormal, row))
            / model.rss
        )
        rest[row] = df * (1 - share) if 1 - share > _ONLY_ROUNDING else 0.0
    studentised = standardised * np.sqrt((df - 1) / np.where((rest > 0) & (df > 1), rest, np.nan))
    cook = standardised**2 * leverage / room / (model.rank or np.nan)
    return np.array([model.maps.fitted(rows.slabs)[0], residuals, leverage, standardised, studentised, cook])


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


def per_row_fields(name: str, store: RowStore, by: bool) -> list[str]:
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

    return Table("observations", per_row_fields("observations", store, groups is not None), chunks)
