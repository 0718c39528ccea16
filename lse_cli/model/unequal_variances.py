"""One-way tests about groups whose variances may differ: Welch's for their means, and Brown and Forsythe's."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.exact import quantiles
from lse_cli.model.covariance import FTest
from lse_cli.model.oneway import OneWayModel
from lse_cli.model.rows import FittedRows
from lse_cli.spool import Buckets, runs_of_keys

_UNEQUAL_SPREADS = 1.5  # a ratio of standard deviations at which the classical test starts to go wrong
_NOISE = 1e-28  # a mean square of scaled residuals that is only their rounding


def groups_without_variance(model: OneWayModel) -> list[str]:
    return [model.levels[group] for group in np.flatnonzero(~(model.cells.deviations > 0))]


def welch(model: OneWayModel) -> FTest:
    """F = [Σw(ȳ − ȳw)² / (k − 1)] / [1 + 2(k − 2)Λ] on k − 1 and 1/(3Λ) degrees of freedom.

    The weights are w = n/s², and Λ = Σ(1 − w/Σw)²/(n − 1) / (k² − 1).
    """
    cells, count = model.cells, model.rank
    if groups_without_variance(model):
        return FTest(count - 1, None)
    std_errors = cells.deviations / np.sqrt(cells.counts)
    heaviest = int(std_errors.argmin())
    weights = (std_errors[heaviest] / std_errors) ** 2
    shares = weights / math.fsum(weights)
    means = cells.means(origin=heaviest)  # exact differences, so that a large offset costs no digits
    between = math.fsum(((means - math.fsum(shares * means)) / std_errors) ** 2) / (count - 1)
    imbalance = math.fsum((1 - shares) ** 2 / (cells.counts - 1)) / (count**2 - 1)
    return FTest(count - 1, 1 / (3 * imbalance), between / (1 + 2 * (count - 2) * imbalance))


def overrules(welchs: FTest, model: OneWayModel, alpha: float) -> bool:
    """Whether Welch's test and the classical one disagree, with spreads unequal enough to be the cause."""
    classical = model.overall_test()
    if classical.p_value is None or welchs.p_value is None:
        return False
    do_disagree = (classical.p_value < alpha) != (welchs.p_value < alpha)
    return do_disagree and model.cells.ratio_of_deviations > _UNEQUAL_SPREADS


def brown_forsythe(model: OneWayModel) -> FTest:
    """An analysis of variance of each value's distance from its group's median."""
    undefined = FTest(model.df_model, model.df_residual)
    if not model.rss:
        return undefined

    def by_group(rows: FittedRows) -> tuple[Ints | None, Floats]:
        return rows.inputs[-1].cells, rows.scaled_residuals()

    buckets = Buckets()
    for groups, residuals in model.scan(by_group):
        assert groups is not None
        buckets.add(groups, residuals[:, None])
    counts, most = model.cells.counts, quantiles.HELD_VALUES // 2
    means, within = np.zeros(len(counts)), 0.0
    for start, stop in runs_of_keys(counts, most):
        if counts[start] > most:
            means[start], squares = _distances_of_large(buckets, start, int(counts[start]))
        else:
            means[start:stop], squares = _distances_of_small(buckets.fetch(start, stop)[:, 0], counts[start:stop])
        within += squares
    if within <= _NOISE * model.n:
        return undefined
    between = math.fsum(counts * (means - math.fsum(counts * means) / model.n) ** 2)
    statistic = between / model.df_model / (within / model.df_residual) if between > _NOISE * model.n else 0.0
    return FTest(model.df_model, model.df_residual, statistic)


def _distances_of_large(buckets: Buckets, group: int, count: int) -> tuple[float, float]:
    """The mean distance from the median, and the sum of squares about that mean."""

    def passes(look: Callable[[Floats], Any]) -> Iterator[Any]:
        return (look(records[:, 0]) for records in buckets.chunks(group))

    [median] = quantiles.quantiles(passes, count, [Fraction(1, 2)])
    mean = math.fsum(passes(lambda values: np.abs(values - median).sum())) / count
    return mean, math.fsum(passes(lambda values: ((np.abs(values - median) - mean) ** 2).sum()))


def _distances_of_small(values: Floats, counts: Ints) -> tuple[Floats, float]:
    """The same for several groups that lie one after another."""
    starts = np.cumsum(counts) - counts
    for start, count in zip(starts.tolist(), counts.tolist()):
        values[start : start + count].sort()
    medians = (values[starts + (counts - 1) // 2] + values[starts + counts // 2]) / 2
    distances = np.abs(values - np.repeat(medians, counts))
    means = np.add.reduceat(distances, starts) / counts
    return means, float(((distances - np.repeat(means, counts)) ** 2).sum())
