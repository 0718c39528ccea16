"""Other linear estimators beside least squares.

Each is (Z'X)⁻¹Z'y for some Z, so cross-products give its variance and no n × n matrix is needed. X is taken as Q, and
under weights the model is that of √w·y on √w·X.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.core.contrasts import Contrasts
from lse_cli.data.block import ExactBlock
from lse_cli.design.features import CONSTANT, Features
from lse_cli.exact.column import Exact
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.quantiles import order_statistics
from lse_cli.exact.rational import double
from lse_cli.formula.tree import Node
from lse_cli.model.aliasing import estimands
from lse_cli.model.blue.finding import added_up
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.blue.rival_file import RivalFile
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows, sort_origin

LEAST_SQUARES, FILE, GLS = "least_squares", "file", "gls"
_UNBIASED = 1e-6  # lets through weights that were typed with seven digits
_SINGULAR = 1e-13  # a singular value of Z'Q that is rounding

Instruments: TypeAlias = Callable[[FittedRows, Floats], Floats]  # from some rows and their Q to their Z, rows last


class Estimator(NamedTuple):
    """It estimates term `terms[i]` by a[i] · Z'y, in that term's unit."""

    name: str
    instruments: Instruments
    terms: list[int]
    a: Floats
    bias: Floats  # AX − I, on the basis Q
    variances: Floats  # over σ²
    is_unbiased: Flags

    @property
    def is_defined(self) -> Flags:
        """The user's own may be biased; one of ours is so only where its rows cannot estimate the term."""
        return self.is_unbiased | (self.name == FILE)


class _Sums(NamedTuple):
    """Of one estimator."""

    with_q: Floats  # Z'Q
    with_itself: Floats  # Z'VZ


class EstimatorComparison:
    def __init__(self, model: LinearModel, options: BlueOptions) -> None:
        self.model, self._options = model, options
        self.terms, self.contrasts = _compared_functions(model, options)
        self.units = np.array([double(unit) for unit in self.contrasts.units])
        self._variance = _rescaled(model, options.variance) if options.variance else None
        instruments = {LEAST_SQUARES: lambda rows, q: q, **_lines_through_groups(model), **self._general()}
        file = RivalFile(options.rival, model, self.terms) if options.rival else None
        if file:
            instruments[FILE] = lambda rows, q: rows.unweighted(file.weights(rows.block.rows))

        def of_block(rows: FittedRows) -> tuple[float, list[_Sums]]:
            q, variances = model.q(rows), self.variances(rows)
            each_z = (instrument(rows, q) for instrument in instruments.values())
            return variances.sum(), [_Sums(z @ q.T, (z * variances if self._variance else z) @ z.T) for z in each_z]

        blocks = model.scan(of_block, 4 * model.rank)
        total_variance, totals = next(blocks)
        for variance, parts in blocks:
            total_variance += variance
            totals = [added_up(pair) for pair in zip(totals, parts)]
        if not (np.isfinite(total_variance) and all(np.isfinite(each).all() for sums in totals for each in sums)):
            raise OverflowError
        self.mean_variance = float(total_variance) / model.n
        self.estimators = [
            self._estimator(name, instrument, sums, file if name == FILE else None)
            for (name, instrument), sums in zip(instruments.items(), totals)
        ]

    def variances(self, rows: FittedRows) -> Floats:
        """Of the weighted errors, up to a factor."""
        return rows.weights() * self._variance(rows) if self._variance else np.ones(rows.size)

    def _general(self) -> dict[str, Instruments]:
        def odd_rows(rows: FittedRows, q: Floats) -> Floats:
            return np.where((rows.block.position + np.arange(rows.size)) % 2 == 0, q, 0.0)

        rivals: dict[str, Instruments] = {"odd_rows": odd_rows}
        if self._options.rival_weights:
            weights = _rescaled(self.model, self._options.rival_weights)
            rivals["weighted"] = lambda rows, q: q * (weights(rows) / rows.weights())
        if self._variance:
            rivals[GLS] = lambda rows, q: q / self.variances(rows)
        return rivals

    def _estimator(self, name: str, instruments: Instruments, sums: _Sums, file: RivalFile | None) -> Estimator:
        with_q, with_itself = sums.with_q, sums.with_itself / self.mean_variance
        terms = file.terms if file else list(range(len(self.terms)))
        directions = self.contrasts.directions_as_floats[terms]
        a = np.diag(1 / self.units[terms]) if file else directions @ np.linalg.pinv(with_q, rcond=_SINGULAR)
        bias = a @ with_q - directions
        is_unbiased = np.linalg.norm(bias, axis=1) <= _UNBIASED * np.linalg.norm(directions, axis=1)
        return Estimator(name, instruments, terms, a, bias, ((a @ with_itself) * a).sum(axis=1), is_unbiased)

    def variance_ratios(self, rival: Estimator) -> Floats:
        """Over the variance of least squares; NaN where the rival has no estimate."""
        return np.where(rival.is_defined, rival.variances / self.estimators[0].variances[rival.terms], np.nan)

    def std_error(self, estimator: Estimator, term: int) -> float:
        variance = estimator.variances[estimator.terms.index(term)]
        return float(math.sqrt(variance) * self.units[term] * self.model.sigma)

    def biases(self, estimator: Estimator) -> Floats:
        """If the coefficients were as estimated."""
        solution = self.model.solution
        mean = to_floats(solution.projection.coordinates, solution.span.bits) * double(solution.response_length)
        return np.where(estimator.is_unbiased, 0.0, estimator.bias @ mean * self.units[estimator.terms])


def _rescaled(model: LinearModel, node: Node) -> Callable[[FittedRows], Floats]:
    """A positive expression over its first value, since only its ratios matter and its own size may be extreme."""
    first = next(model.scan(lambda rows: rows.features.value(node).at(0)))
    return lambda rows: rows.features.value(node).times(1 / first).doubles()


def _compared_functions(model: LinearModel, options: BlueOptions) -> tuple[list[str], Contrasts]:
    """The coefficients and the functions asked for, without those that have no estimate or that constraints fix."""
    asked = model.contrasts([model.vocabulary.expression(text, "--estimate") for text in options.estimates])
    model.require_estimable(asked, options.estimates)
    names = [*(estimand or name for estimand, name in zip(estimands(model), model.names)), *options.estimates]
    functions = [*model.design.coefficients, *asked.functions]
    is_moving = Contrasts(model.solution, functions).directions_as_floats.any(axis=1)
    chosen = np.flatnonzero(is_moving & np.append(model.has_estimate, np.ones(len(asked), bool))).tolist()
    return [names[at] for at in chosen], Contrasts(model.solution, [functions[at] for at in chosen])


def _predictor_values(model: LinearModel) -> Callable[[Features], Exact]:
    """The second column of X, up to a shift and a scale, which do not change its groups.

    It may be a sum of several features, as center(x):center(z) is of x·z, x, z and 1.
    """
    features, column = model.stats.plan.blocks[0].features, model.unconstrained.design.columns[1]
    parts = {features[at]: value for at, value in column.on_basis.items() if value and features[at] != CONSTANT}
    unit = parts[max(parts, key=len)]
    return lambda rows: reduce(operator.add, (rows.feature(each).times(value / unit) for each, value in parts.items()))


def _lines_through_groups(model: LinearModel) -> dict[str, Instruments]:
    """With one numeric predictor: the lines through the mean points of its lowest and its highest rows."""
    stats, n = model.stats, model.n
    if stats.factors or not model.design.formula.has_intercept or not model.rank == len(model.names) == 2:
        return {}
    values = _predictor_values(model)
    origin = sort_origin(model, values)

    def predictor(rows: FittedRows) -> Floats:
        return values(rows.features).sort_keys(origin)

    def of_block(block: ExactBlock) -> Floats:
        return predictor(FittedRows(model, block))

    passes = stats.rows.keep(of_block, stats.slice_rows(1))
    sizes = {"endpoints": 1, "two_groups": n // 2, "three_groups": max(1, n // 3)}
    ranks = [rank for size in sizes.values() for rank in (size - 1, n - size)]
    edges = np.array(order_statistics(passes, n, ranks)).reshape(len(sizes), 2, 1)  # of the low group and the high one
    outwards = np.array([[1], [-1]])  # so that a row past an edge has a negative distance, at either end
    # Each is rivals × the two ends.
    counts = passes(lambda x: np.array([(x - edges) * outwards < 0, x == edges]).sum(axis=-1))
    beyond, tied = np.asarray(sum(counts))
    # Rows that tie on an edge share the places left, so that their order does not matter.
    shares = ((np.array(list(sizes.values()))[:, None] - beyond) / tied)[:, :, None]

    def line(index: int) -> Instruments:
        def instruments(rows: FittedRows, q: Floats) -> Floats:
            distances = (predictor(rows) - edges[index]) * outwards
            return rows.unweighted((distances < 0) + (distances == 0) * shares[index])

        return instruments

    return {name: line(index) for index, name in enumerate(sizes)}
