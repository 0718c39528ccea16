"""Sandwich covariances. They are formed on the orthonormal basis, where the bread is the identity."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.core.functions import Functions
from lse_cli.core.sandwich import cluster_totals, newey_west
from lse_cli.errors import ModelError
from lse_cli.exact.fixed import product
from lse_cli.model.fitted import Rows

if TYPE_CHECKING:
    from lse_cli.model.general import Model

_MOST_LOST = 1e-5  # a variance this far below the largest has lost five digits, and is summed again by itself
_SINGULAR = 1e-11
_NOISE = 1e-24  # of a variance that is zero, against the squares that cancelled in it


def default_lags(rows: int) -> int:
    return math.floor(4 * math.pow(rows / 100, 2 / 9) + 1e-12)


def summed_scores(model: Model, kind: str, scores: Callable[[Rows], Floats], size: int, lags: int = 0) -> Floats:
    """Σ ss' over rows, over clusters, or with Bartlett's weights along --order."""
    width = size + model.rank
    if kind == "cluster":
        name = model.sample.recipe.cluster or ""
        chunks = model.scan(lambda rows: (rows.frame.labels[name], scores(rows)), width)
        totals = cluster_totals(chunks, size, len(model.sample.levels[name]))
        return totals @ totals.T
    if kind == "hac":
        return newey_west(model.ordering.arrange(model.scan(scores, width), size), size, lags)

    def squares(rows: Rows) -> Floats:
        values = scores(rows)
        return values @ values.T

    return sum(model.scan(squares, width), np.zeros((size, size)))


def leans_on(directions: Floats, rows_of_leverage_one: Floats) -> Flags:
    """For each direction, whether such a row has any weight in it."""
    weights = ((directions @ rows_of_leverage_one) ** 2).sum(axis=1)
    leaning: Flags = weights > 1e-18 * (directions**2).sum(axis=1)
    return leaning


class Sandwich:
    def __init__(self, model: Model) -> None:
        self._model = model
        request, rows = model.sample.recipe.request, model.sample.size
        self._kind, self.df = request.se, model.df_residual
        self.lags = default_lags(rows) if request.lags is None else request.lags
        self.clusters = 0
        self._factor = rows / model.df_residual if self._kind in ("hc1", "hac") else 1.0
        if self._kind == "cluster":
            self.clusters = len(model.sample.levels[model.sample.recipe.cluster or ""])
            if self.clusters < 2:
                raise ModelError(f"--cluster {request.cluster} has only one cluster; clustered errors need many.")
            self.df = self.clusters - 1
            self._factor = self.clusters / self.df * (rows - 1) / model.df_residual
        if self._kind == "hac" and self.lags >= rows:
            raise ModelError(f"--lags {self.lags} needs more than the {rows:,} rows that there are.")

        pinned: dict[int, Floats] = {}

        def scores(rows: Rows) -> Floats:
            if self._kind not in ("hc2", "hc3"):
                return model.q(rows) * rows.errors()
            q, _, room = rows.orthonormal(model.maps.orthonormal)
            pinned.update({int(rows.frame.rows[row]): q[:, row].copy() for row in np.flatnonzero(room == 0)})
            q *= self._adjusted(rows, room)
            return q

        self.middle = self._factor * summed_scores(model, self._kind, scores, model.rank, self.lags)
        # HC2 and HC3 are 0/0 for a row of leverage 1, and so for whatever leans on it.
        self.rows_of_leverage_one = np.array([pinned[row] for row in sorted(pinned)]).reshape(len(pinned), model.rank).T
        self._largest = max(float(self.middle.diagonal().max(initial=0.0)), 1e-3)

    def _adjusted(self, rows: Rows, room: Floats) -> Floats:
        return rows.errors() / np.where(room > 0, room if self._kind == "hc3" else np.sqrt(room), np.inf)

    def variances(self, functions: Functions) -> Floats:
        directions = functions.rough_directions
        variances: Floats = ((directions @ self.middle) * directions).sum(axis=1)
        is_undefined = leans_on(directions, self.rows_of_leverage_one)
        is_small = ~is_undefined & (variances < _MOST_LOST * self._largest * (directions**2).sum(axis=1))
        if is_small.any():
            variances[is_small] = self._direct(functions, np.flatnonzero(is_small).tolist()).diagonal()
        variances[is_undefined] = np.nan
        return variances

    def _direct(self, functions: Functions, chosen: list[int]) -> Floats:
        """Covariances from each row's own weight in these functions, so that nothing large has to cancel."""
        model, span = self._model, self._model.fit.span
        directions = functions.directions[chosen]
        lengths = np.linalg.norm(functions.rough_directions[chosen], axis=1)
        weights = model.maps.of(product(span.basis, directions.T, span.bits), 2.0**-60 * lengths.min())
        weights.blur = weights.blur * lengths

        def scores(rows: Rows) -> Floats:
            errors = (
                self._adjusted(rows, rows.orthonormal(model.maps.orthonormal)[2])
                if self._kind in ("hc2", "hc3")
                else rows.errors()
            )
            return rows.weighted(weights(rows.slabs)) * errors

        middle = summed_scores(model, self._kind, scores, len(chosen), self.lags)
        if self._kind == "cluster":
            is_zero = middle.diagonal() < _NOISE * summed_scores(model, "hc0", scores, len(chosen)).diagonal()
            middle[is_zero] = middle[:, is_zero] = 0.0
        return self._factor * middle

    def covariances(self, functions: Functions) -> Floats:
        directions = functions.rough_directions
        covariances: Floats = directions @ self.middle @ directions.T
        if (covariances.diagonal() < _MOST_LOST * self._largest * (directions**2).sum(axis=1)).any():
            moving = np.flatnonzero(directions.any(axis=1))
            covariances[np.ix_(moving, moving)] = self._direct(functions, moving.tolist())
        lengths = np.sqrt(np.abs(covariances.diagonal()))
        covariances[np.abs(covariances) < 1e-14 * np.outer(lengths, lengths)] = 0.0
        is_undefined = leans_on(directions, self.rows_of_leverage_one)
        covariances[is_undefined] = covariances[:, is_undefined] = np.nan
        return covariances

    def quadratic_form(self, basis: Floats, gaps: Floats) -> float | None:
        sizes, axes = np.linalg.eigh(basis @ self.middle @ basis.T)
        if sizes[0] < _SINGULAR * self._largest or leans_on(basis, self.rows_of_leverage_one).any():
            return None
        return float(((gaps @ axes) ** 2 / sizes).sum())
