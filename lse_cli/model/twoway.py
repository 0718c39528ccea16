"""Questions that only a model of two factors has. Factor a is the first in the formula, or the outer one of a / b."""

import math
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.gram import Gram
from lse_cli.core.hypothesis import linear_hypothesis, sequential
from lse_cli.core.solve import least_squares
from lse_cli.exact.rational import ONE, bigs
from lse_cli.model.anova import TermTest
from lse_cli.model.cells import Cells, cells_of
from lse_cli.model.covariance import FTest
from lse_cli.model.grid import ReferenceGrid
from lse_cli.model.linear import LinearModel

_NOISE_BITS = 10  # a difference of effects within this many bits of the solver's tolerance is none


class SimpleEffect(NamedTuple):
    at: str  # the level of the other factor
    test: TermTest


def simple_effects(model: LinearModel) -> list[SimpleEffect]:
    """For each level of one factor, the test that its cells have equal means."""
    grid, cells = ReferenceGrid(model), model.once(cells_of)
    is_filled = cells.counts.reshape(cells.shape) > 0
    names = list(model.stats.factors)
    effects = []
    for tested in [1] if model.stats.spec.is_nested and not is_filled.all() else [0, 1]:
        factor, other = names[tested], names[1 - tested]
        for at, level in enumerate(model.stats.factors[other].levels):
            filled = np.flatnonzero(is_filled.take(at, axis=1 - tested)).tolist()
            first, *rest = (grid.mean({factor: own, other: at}) for own in filled)
            hypothesis = linear_hypothesis(Contrasts(model.solution, [mean - first for mean in rest]))
            test = TermTest(grid.label(factor), hypothesis.sum_sq, model.vcov().f_test(hypothesis))
            effects.append(SimpleEffect(level, test))
    return effects


def _margins(table: Bigs) -> Bigs:
    return np.concatenate([table.sum(axis=1), table.sum(axis=0)])


def _additive_gram(cells: Cells, extra: Bigs) -> Gram:
    """Of an indicator for each level of a and of b, then a column that is `extra` in each cell, then the response."""
    counts, sums = cells.counts.astype(object).reshape(cells.shape), cells.sums.reshape(cells.shape)
    rows, effects = cells.shape[0], sum(cells.shape)
    integers = np.diag(bigs([*_margins(counts), (counts * extra * extra).sum(), cells.squares.sum()]))
    integers[:rows, rows:effects] = counts
    integers[:effects, effects] = _margins(counts * extra)
    integers[:effects, effects + 1] = _margins(sums)
    integers[effects, effects + 1] = (sums * extra).sum()
    rounding = np.append(np.zeros(effects + 1), cells.rounding)
    return Gram(integers + np.triu(integers, 1).T, [*[ONE] * (effects + 1), cells.unit], rounding)


def nonadditivity(model: LinearModel) -> FTest:
    """Tukey's test: add the product α̂ᵢβ̂ⱼ of the estimated effects to the additive model."""
    cells = model.once(cells_of)
    effects, response = sum(cells.shape), sum(cells.shape) + 1
    additive = least_squares(_additive_gram(cells, np.zeros(cells.shape, object)), range(effects), response)
    lengths = additive.span.gram.lengths[:effects]
    estimates = additive.projection.coefficients * bigs(int(max(lengths) / length) for length in lengths)
    noise = (int(math.ldexp(additive.projection.tolerance, additive.span.bits)) * int(max(lengths))) << _NOISE_BITS
    alpha, beta = (part - part[0] for part in np.split(estimates, cells.shape[:1]))
    alpha[abs(alpha) <= noise] = beta[abs(beta) <= noise] = 0

    wider = least_squares(_additive_gram(cells, np.outer(alpha, beta)), range(effects + 1), response)
    added, df_residual = sequential(wider, [effects]), max(0, model.n - additive.span.rank - 1)
    if not (added.df and wider.projection.rss and df_residual):
        return FTest(1, df_residual)
    return FTest.of(1, added.sum_sq, df_residual, wider.projection.rss / df_residual)
