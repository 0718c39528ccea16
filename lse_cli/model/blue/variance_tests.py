"""Do the errors have one variance, and are they normal?"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import chi_square_tail
from lse_cli.model.blue.auxiliary import Auxiliary
from lse_cli.model.blue.finding import CAUTION, NOTHING, SUSPECT, Finding, most_misstated, whitening
from lse_cli.model.rows import FittedRows

_SPREAD_BINS = [-0.9, 0.0, 0.9]  # in standard deviations of the fitted variance
_FEWEST_IN_A_BIN = 5
_FEWEST_FOR_SHAPE = 5


class Koenker(NamedTuple):
    finding: Finding
    df: int
    fitted_variance: Floats  # the multipliers of the auxiliary columns that give it, standardised


def koenker(auxiliary: Auxiliary, count: int, name: str) -> Koenker:
    """n·R² ~ χ², from the regression of the squared residuals on the first `count` auxiliary columns."""
    n, products, second = auxiliary.model.n, auxiliary.first.plain, auxiliary.second
    means = products[0, :count] / n
    orthonormal = whitening(products[:count, :count] - n * np.outer(means, means), products.diagonal()[:count])
    explained = (second.with_squares[:count] - means * second.with_squares[0]) @ orthonormal
    total = second.square_of_squares - second.with_squares[0] ** 2 / n
    statistic = float(n * (explained @ explained) / total) if total > NOTHING * n else 0.0
    fitted = np.zeros(len(products))
    fitted[:count] = orthonormal @ explained * math.sqrt(n) / (np.linalg.norm(explained) or 1)
    fitted[0] -= fitted[:count] @ means
    finding = Finding(name, statistic, chi_square_tail(statistic, max(1, len(explained))))
    return Koenker(finding, len(explained), fitted)


def gain_from_weighting(auxiliary: Auxiliary, fitted_variance: Floats) -> float:
    """√(mean(v) · mean(1/v)), in standard errors: least squares averages variances, and weighting their reciprocals."""

    def by_bin(rows: FittedRows) -> Floats:
        parts = auxiliary.parts(rows)
        bins = np.digitize(fitted_variance @ parts.columns, _SPREAD_BINS)
        return np.array([np.bincount(bins, weights, len(_SPREAD_BINS) + 1) for weights in (None, parts.squares)], float)

    sums = sum(auxiliary.model.scan(by_bin, auxiliary.width), np.zeros((2, len(_SPREAD_BINS) + 1)))
    counts, squares = sums[:, sums[0] >= _FEWEST_IN_A_BIN]
    variances = np.maximum(squares / counts, NOTHING)
    return math.sqrt((counts @ variances) * (counts @ (1 / variances))) / float(counts.sum()) if len(counts) else 1.0


def unequal_variance(auxiliary: Auxiliary) -> Finding | None:
    """None if the model has nothing along which the variance could change."""
    model = auxiliary.model
    linear = koenker(auxiliary, model.rank + 1, "Koenker")
    wider = koenker(auxiliary, auxiliary.through_squares, "Koenker, with squares")
    wider = wider._replace(finding=replace(wider.finding, p_value=min(1.0, CAUTION * wider.finding.p_value)))
    tests = [test for test in ([linear, wider] if wider.df > linear.df else [linear]) if test.df]
    if not tests:
        return None
    finding, _, fitted_variance = min(tests, key=lambda test: test.finding.p_value)
    if finding.p_value >= SUSPECT:
        return finding
    misstated = most_misstated(model, auxiliary.meat_of_q, np.eye(model.rank))
    return replace(finding, misstated=misstated, size=gain_from_weighting(auxiliary, fitted_variance))


class Shape(NamedTuple):
    finding: Finding
    skewness: float
    excess_kurtosis: float


def jarque_bera(auxiliary: Auxiliary) -> Shape | None:
    """S²/Var(S) + (K − E(K))²/Var(K) ~ χ², with Urzúa's exact moments of the skewness and kurtosis of n normal rows."""
    n = auxiliary.model.n
    first, second, third, fourth = auxiliary.first.powers / n
    variance = second - first**2
    if n < _FEWEST_FOR_SHAPE or variance < NOTHING:
        return None
    skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
    kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
    skewness_variance = 6 * (n - 2) / ((n + 1) * (n + 3))
    kurtosis_mean = 3 * (n - 1) / (n + 1)
    kurtosis_variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    statistic = float(skewness**2 / skewness_variance + (kurtosis - kurtosis_mean) ** 2 / kurtosis_variance)
    return Shape(Finding("Jarque-Bera", statistic, chi_square_tail(statistic, 2)), skewness, kurtosis - 3)
