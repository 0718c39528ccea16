"""Robust covariances, bread · meat · bread. They are formed on the orthonormal basis Q, where the bread is I."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.hypothesis import Hypothesis
from lse_cli.errors import ModelError
from lse_cli.exact.fixed import product
from lse_cli.exact.rational import double, root
from lse_cli.model.covariance import Covariance, Estimates, FTest
from lse_cli.model.influence import leverages
from lse_cli.model.meat import Scores, cluster_count, meat_of_clusters, meat_of_rows
from lse_cli.model.rows import FittedRows
from lse_cli.model.standard_errors import HC0, HC1, Clustered, NeweyWest, default_lags
from lse_cli.model.timeline import Timeline

if TYPE_CHECKING:
    from lse_cli.model.linear import LinearModel

# Each is relative to the largest variance on Q, unless it says otherwise.
_SMALLEST_SCALE = 1e-3  # that variance is taken to be at least this, in units of σ̂²
_MOST_LOST = 1e-5  # a variance this small has lost five digits, and is summed again by itself
_SINGULAR = 1e-11  # an eigenvalue this small is the rounding of the larger ones
_FINEST = 2.0**-60  # of a contrast's length: rows whose weight is all but zero must not add their large residuals
_CANCELLED = 1e-24  # a clustered variance that is zero, against the squares that cancelled in it
_UNCORRELATED = 1e-14  # a correlation that is rounding
_NO_WEIGHT = 1e-18  # of a row in a contrast, squared and against all the rows' weights


def rests_on(directions: Floats, rows_of_q: Floats) -> Flags:
    """For each direction, whether any of these rows (rank × rows) has weight in it."""
    weights = ((directions @ rows_of_q) ** 2).sum(axis=1)
    does_so: Flags = weights > _NO_WEIGHT * (directions**2).sum(axis=1)
    return does_so


def _residuals_for(model: LinearModel, leverage_power: int, rows: FittedRows) -> tuple[Floats, Floats, Flags]:
    """Q; the scaled residuals, whose squares are divided by (1 − h) to this power; and where h is 1."""
    if not leverage_power:
        return model.q(rows), rows.scaled_residuals(), np.zeros(rows.size, bool)
    q, _, one_minus_leverage = leverages(model, rows)
    divisors = one_minus_leverage if leverage_power == 2 else np.sqrt(one_minus_leverage)
    return q, rows.scaled_residuals() / np.where(divisors > 0, divisors, np.inf), divisors == 0


class Sandwich(Covariance):
    """`meat` is the covariance of Q'y, in units of σ̂²."""

    def __init__(self, model: LinearModel, kind: HC0 | Clustered | NeweyWest) -> None:
        super().__init__(model.variance, model.df_residual)
        self._model, self.kind = model, kind
        self._leverage_power = kind.leverage_power if isinstance(kind, HC0) else 0
        self._factor = model.n / model.df_residual if isinstance(kind, HC1) else 1.0
        self._sum: Callable[[Scores, int], Floats] = partial(meat_of_rows, model)
        self.clusters: list[int] = []  # how many, for each factor
        self.lags, self.tied_times = 0, 0  # the number of times, if rows share them
        self.has_negative_eigenvalues = False
        # HC2 and HC3 are 0/0 for a row of leverage 1, and so for whatever rests on it. These are such rows of Q.
        self.rows_of_leverage_one: Floats = np.zeros((model.rank, 0))
        if isinstance(kind, Clustered):
            self._within_clusters(kind)
        elif isinstance(kind, NeweyWest):
            self._along_time(kind)
        self.meat = self._factor * self._meat()
        if len(self.clusters) > 1:
            self._clip_eigenvalues()
        self._scale = max(float(self.meat.diagonal().max(initial=0.0)), _SMALLEST_SCALE)

    def _within_clusters(self, kind: Clustered) -> None:
        """The factor is G/(G − 1) · (n − 1)/(n − K), for the fewest clusters G."""
        model = self._model
        self.clusters = [model.once(cluster_count, factor) for factor in kind.factors]
        fewest = min(self.clusters)
        if fewest < 2:
            name = ":".join(kind.factors[self.clusters.index(fewest)])
            raise ModelError(f"--cluster {name} has only one cluster; clustered errors need many.")
        used = model.rank + (model.absorbed.df_outside(model, kind.factors) if model.absorbed else 0)
        self.df = fewest - 1
        self._factor = fewest / self.df * (model.n - 1) / (model.n - used)
        self._sum = partial(meat_of_clusters, model, kind.factors)

    def _along_time(self, kind: NeweyWest) -> None:
        """The factor is n/(n − k); with ties among T times, T/(T − 1) · (n − 1)/(n − k)."""
        model = self._model
        timeline = model.once(Timeline, kind.time)
        times = timeline.count
        if times < 2:
            raise ModelError(f"--order {kind.time} has the same value in every row, so there is no order.")
        self.lags = min(default_lags(times), times - 1) if kind.lags is None else kind.lags
        if self.lags >= times:
            raise ModelError(f"--lags {self.lags} needs more than the {times:,} different times that there are.")
        self._factor = model.n / model.df_residual
        if timeline.has_ties:
            self.tied_times, self.df = times, min(times - 1, model.df_residual)
            self._factor = times / (times - 1) * (model.n - 1) / model.df_residual
        self._sum = partial(timeline.meat, lags=self.lags)

    def _meat(self) -> Floats:
        model, power = self._model, self._leverage_power
        if not power:
            return self._sum(lambda rows: model.q(rows) * rows.scaled_residuals(), model.rank)

        def of_block(rows: FittedRows) -> tuple[Floats, Floats]:
            q, residuals, has_leverage_one = _residuals_for(model, power, rows)
            pinned = q[:, has_leverage_one]
            q *= residuals
            return q @ q.T, pinned

        meat = np.zeros((model.rank, model.rank))
        for squares, pinned in model.scan(of_block, 2 * model.rank):
            meat += squares
            self.rows_of_leverage_one = np.hstack([self.rows_of_leverage_one, pinned])
        return meat

    def _clip_eigenvalues(self) -> None:
        """M(a) + M(b) − M(a:b) need not be a covariance. As is usual, it is mended in the coefficients' own units."""
        if np.linalg.eigvalsh(self.meat).min(initial=0) >= -_SINGULAR * self.meat.diagonal().max(initial=0):
            return
        span = self._model.solution.span
        lengths = np.array([double(span.gram.lengths[column]) for column in span.kept])
        bread = span.basis_as_floats[span.kept] / lengths[:, None]
        # With the largest variances first, the eigenvalues of columns in very different units keep their digits.
        bread = bread[np.argsort(-np.abs(((bread @ self.meat) * bread).sum(axis=1)), kind="stable")]
        values, axes = np.linalg.eigh(bread @ self.meat @ bread.T)
        negative_part = np.linalg.solve(bread, axes[:, values < 0] * np.sqrt(-values[values < 0]))
        self.meat += negative_part @ negative_part.T
        self.has_negative_eigenvalues = True

    def _is_small(self, variances: Floats, directions: Floats) -> Flags:
        is_small: Flags = variances < _MOST_LOST * self._scale * (directions**2).sum(axis=1)
        return is_small & directions.any(axis=1) & (not self.has_negative_eigenvalues)

    def estimates(self, contrasts: Contrasts) -> Estimates:
        directions = contrasts.directions_as_floats
        variances: Floats = ((directions @ self.meat) * directions).sum(axis=1)
        is_undefined = rests_on(directions, self.rows_of_leverage_one)
        if len(small := np.flatnonzero(~is_undefined & self._is_small(variances, directions))):
            variances[small] = self._summed_directly(contrasts, small.tolist()).diagonal()
        cancels = bool(np.isnan(variances).any())
        variances[is_undefined] = np.nan
        units = np.array([root(unit**2 * (self.variance or 0)) for unit in contrasts.units])
        values = np.array([double(value) for value in contrasts.estimates])
        return Estimates(values, np.sqrt(np.maximum(variances, 0.0)) * units, self.df, cancels)

    def _summed_directly(self, contrasts: Contrasts, chosen: list[int]) -> Floats:
        """Covariances from each row's own weight in these contrasts, so that nothing large has to cancel."""
        model, span, power = self._model, self._model.solution.span, self._leverage_power
        lengths = np.linalg.norm(contrasts.directions_as_floats[chosen], axis=1)
        on_columns = product(span.basis, contrasts.directions[chosen].T, span.bits)
        weights = model.maps.of(on_columns, resolution=_FINEST * lengths.min())
        weights.tolerance = weights.tolerance * lengths

        def scores(rows: FittedRows) -> Floats:
            residuals = _residuals_for(model, power, rows)[1] if power else rows.scaled_residuals()
            return rows.weighted(weights(rows.inputs)) * residuals

        meat = self._sum(scores, len(chosen))
        if self.clusters or self.tied_times:  # a variance that is zero only by the fit's own doing says nothing
            cancels = meat.diagonal() < _CANCELLED * meat_of_rows(model, scores, len(chosen)).diagonal()
            meat[cancels] = meat[:, cancels] = np.nan
        return self._factor * meat

    def _products(self, contrasts: Contrasts) -> Floats:
        directions = contrasts.directions_as_floats
        products: Floats = directions @ self.meat @ directions.T
        if self._is_small(products.diagonal(), directions).any():
            moving = np.flatnonzero(directions.any(axis=1))
            products[np.ix_(moving, moving)] = self._summed_directly(contrasts, moving.tolist())
        lengths = np.sqrt(np.abs(products.diagonal()))
        products[np.abs(products) < _UNCORRELATED * np.outer(lengths, lengths)] = 0.0
        is_undefined = rests_on(directions, self.rows_of_leverage_one)
        products[is_undefined] = products[:, is_undefined] = np.nan
        return products

    def f_test(self, hypothesis: Hypothesis) -> FTest:
        """Wald's form: d'(B·meat·B')⁻¹d / df, for the distances d along the hypothesis' orthonormal basis B."""
        if not (hypothesis.df and self.variance):
            return super().f_test(hypothesis)
        basis, distances = hypothesis.geometry()
        values, axes = np.linalg.eigh(basis @ self.meat @ basis.T)
        if values[0] < _SINGULAR * self._scale or rests_on(basis, self.rows_of_leverage_one).any():
            return FTest(hypothesis.df, self.df, is_singular=True)
        distances = distances * root(self._model.solution.response_length**2 / self.variance)
        form = float(((distances @ axes) ** 2 / values).sum())
        return FTest(hypothesis.df, self.df, form / hypothesis.df if hypothesis.sum_sq else 0.0)
