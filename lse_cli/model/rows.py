"""Some rows of a fit, in a later pass. Under weights the model is that of √w·y on √w·X."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.design.features import Features
from lse_cli.exact.column import WHOLE, Exact
from lse_cli.exact.rational import ZERO
from lse_cli.exact.rowwise import RowMap

if TYPE_CHECKING:
    from lse_cli.model.base import Model


class FittedRows:
    def __init__(self, model: Model, block: ExactBlock) -> None:
        self._model, self.block = model, block
        stats = model.stats
        self.features = Features(block, stats.plan.atoms, stats.transforms)
        self.inputs = model.basis.values(self.features)  # what a RowMap takes
        self._weights = self.features.value(stats.spec.weights) if stats.spec.weights else None
        self._root_weights: Floats | None = np.sqrt(self._weights.doubles()) if self._weights else None
        self._residuals: Floats | None = None

    @property
    def size(self) -> int:
        return self.block.size

    def weights(self) -> Floats:
        return self._weights.doubles() if self._weights else np.ones(self.size)

    def weighted(self, values: Floats) -> Floats:
        """√w · values."""
        return values if self._root_weights is None else values * self._root_weights

    def unweighted(self, values: Floats) -> Floats:
        return values if self._root_weights is None else values / self._root_weights

    def residuals(self) -> Floats:
        """y − ŷ."""
        if self._residuals is None:
            self._residuals = self._model.residual_map(self.inputs)[0] if self._model.rss else np.zeros(self.size)
        return self._residuals

    def scaled_residuals(self) -> Floats:
        """√w · (y − ŷ) / σ̂."""
        return self.weighted(self.residuals()) / self._model.sigma

    def exact_square(self, row_map: RowMap, row: int) -> Fraction:
        """The weight of one row times the squared length of what a map makes of it."""
        return row_map.squared_length(self.inputs, row) * (self._weights.at(row) if self._weights else 1)


def sort_origin(model: Model, values: Callable[[Features], Exact], is_date: bool = False) -> Fraction:
    """What to take off some values so that doubles tell them apart: the nearest to zero, if they are long or dates."""

    def nearest_zero(features: Features) -> Fraction:
        column = values(features)
        return column.at(int(np.abs(column.rough_doubles()).argmin()))

    nearest = model.stats.scan(nearest_zero)
    if abs(first := next(nearest)) <= WHOLE and not is_date:
        return ZERO
    origin = min([first, *nearest], key=abs)
    return origin if abs(origin) > WHOLE or is_date else ZERO


def column_origin(model: Model, column: str) -> Fraction:
    return sort_origin(model, lambda features: features.block.numbers[column], column in model.stats.dates)


def uniform_hash(rows: Ints) -> Floats:
    """For each row's number, one between 0 and 1 that looks random and depends on nothing else."""
    mixed = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(mixed / 2.0**64)
