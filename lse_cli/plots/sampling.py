"""The rows that a plot shows: all of a small file, and of a large one a fixed sample together with the extremes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.exact.rational import root
from lse_cli.model.base import Model
from lse_cli.model.error_units import lowest_residuals
from lse_cli.model.influence import influence
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows, uniform_hash
from lse_cli.model.strata import strata

_RANDOM_ROWS = 1000
_EXTREME_ROWS = 20


class Points(NamedTuple):
    row: Floats  # from 0
    group: Floats  # the id of a label
    x: Floats  # a column of numbers
    fitted: Floats
    residual: Floats
    weighted: Floats  # √w · residual
    leverage: Floats
    standardised: Floats
    cook: Floats

    def take(self, rows: Ints | Flags) -> Points:
        return Points(*(column[rows] for column in self))


class Sample(NamedTuple):
    points: Points
    is_random: Flags  # chosen by lot, and so fair to average
    means: tuple[float, float]  # of x and the response, over all rows

    @property
    def size(self) -> int:
        return len(self.is_random)

    def distribution(self, rows: int) -> tuple[Floats, Floats]:
        """Standardized residuals in order, each with the share of all rows below it: exact in the tails."""
        standardised = self.points.standardised
        is_known = ~np.isnan(standardised)
        values = np.sort(standardised[is_known])
        if self.size == rows or len(values) < 4 * _EXTREME_ROWS:
            return (np.arange(len(values)) + 0.5) / max(1, len(values)), values
        middle = np.sort(standardised[is_known & self.is_random])
        shares = (np.arange(len(middle)) + 0.5) / len(middle)
        is_inside = (middle > values[_EXTREME_ROWS - 1]) & (middle < values[-_EXTREME_ROWS])
        tail = (np.arange(_EXTREME_ROWS) + 0.5) / rows
        return (
            np.concatenate([tail, np.clip(shares[is_inside], tail[-1], 1 - tail[-1]), 1 - tail[::-1]]),
            np.concatenate([values[:_EXTREME_ROWS], middle[is_inside], values[-_EXTREME_ROWS:]]),
        )


def _smallest(keys: Floats, count: int) -> Ints:
    return np.argpartition(keys, count)[:count] if len(keys) > count else np.arange(len(keys))


def _by_lot(points: Points) -> Ints:
    return _smallest(uniform_hash(points.row.astype(np.int64)), _RANDOM_ROWS)


def _thinned(points: Points) -> Points:
    spread = points.x, points.fitted, points.weighted, points.leverage, points.standardised, points.cook
    extremes = [
        _smallest(sign * column, _EXTREME_ROWS) for column in spread if np.nan_to_num(column).any() for sign in (1, -1)
    ]
    return points.take(np.unique(np.concatenate([_by_lot(points), *extremes])))


def _lowest_stratum(model: Model) -> tuple[Callable[[FittedRows], Floats] | None, float]:
    """With Error(), the residuals to look at, and their root mean square. The model's own hold the units' effects."""
    if not (isinstance(model, LinearModel) and model.design.formula.error_terms):
        return None, math.nan
    rss = strata(model)[-1].rss
    return lowest_residuals(model), root(rss / model.n) or math.nan


def sample_rows(model: Model, x_column: str | None, group_column: str | None) -> Sample:
    lowest, lowest_sigma = _lowest_stratum(model)

    def of_block(rows: FittedRows) -> tuple[Points, Floats]:
        block, residuals = rows.block, rows.residuals()
        zeros = np.zeros_like(residuals)
        x = block.numbers[x_column].doubles() if x_column else zeros
        group = block.labels[group_column] if group_column else zeros
        fitted = leverage = standardised = cook = zeros
        if isinstance(model, LinearModel):
            fitted, _, leverage, standardised, _, cook = influence(model, rows)
            if np.isnan(leverage).all() and model.variance:
                standardised = rows.scaled_residuals()
        if lowest:
            observed, residuals = fitted + residuals, lowest(rows)
            fitted, standardised = observed - residuals, residuals / lowest_sigma
        columns = block.rows, group, x, fitted, residuals, rows.weighted(residuals), leverage, standardised, cook
        weights = rows.weights()
        sums = np.array([weights.sum(), weights @ x, weights @ (fitted + residuals)])
        return _thinned(Points(*(column.astype(np.float64) for column in columns))), sums

    points, sums = Points(*np.zeros((len(Points._fields), 0))), np.zeros(3)
    for more, more_sums in model.scan(of_block, 12 + (model.rank if isinstance(model, LinearModel) else 0)):
        points, sums = _thinned(Points(*map(np.append, points, more))), sums + more_sums
    is_random = np.zeros(len(points.row), bool)
    is_random[_by_lot(points)] = True
    return Sample(points, is_random, (sums[1] / sums[0], sums[2] / sums[0]))
