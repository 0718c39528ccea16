"""Are the errors correlated along time, or within clusters?

Each finding compares standard errors with White's, so that unequal variance alone does not make it material.
"""

import math
from collections.abc import Iterator

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import chi_square_tail, f_tail
from lse_cli.formula.terms import Crossed
from lse_cli.model.blue.finding import NOTHING, Finding, most_misstated
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.linear import LinearModel
from lse_cli.model.meat import cluster_totals
from lse_cli.model.rows import FittedRows
from lse_cli.model.standard_errors import NeweyWest, default_lags
from lse_cli.model.timeline import Timeline, newey_west

_FEWEST_TIMES = 4
_LEAST_DF = 0.5


def correlations(model: LinearModel, options: BlueOptions, white: Floats) -> list[Finding]:
    """`white` is the meat of Q'y under independence."""
    given_lags = options.covariance.lags if isinstance(options.covariance, NeweyWest) else None
    found = [serial_correlation(model, options.time, given_lags or 0, white)] if options.time else []
    found += [cluster_correlation(model, factor, white) for factor in options.clusters]
    return [finding for finding in found if finding]


def _by_row(model: LinearModel, rows: FittedRows) -> Floats:
    """The scores q·e, then q, then e, then 1."""
    q, residuals = model.q(rows), rows.scaled_residuals()
    return np.vstack([q * residuals, q, residuals, np.ones(rows.size)])


def serial_correlation(model: LinearModel, time: str, least_lags: int, white: Floats) -> Finding | None:
    """z = (Σ e(t)e(t−1) + Σ q(t)'q(t−1)) / √Σ(e(t)e(t−1))², on sums within each time.

    Fitting alone makes neighbouring residuals correlate, by −q(t)'q(t−1), which the second sum takes back.
    """
    rank, timeline = model.rank, model.once(Timeline, time)
    if timeline.count < _FEWEST_TIMES:
        return None
    lagged = lagged_squares = from_fitting = squares = 0.0
    by_time = np.zeros((rank, rank))

    def scores() -> Iterator[Floats]:
        nonlocal lagged, lagged_squares, from_fitting, squares, by_time
        last: Floats = np.zeros((rank + 1, 1))
        for chunk in timeline.totals(lambda rows: _by_row(model, rows)[:-1], 2 * rank + 1):
            own_scores, q_and_residual = chunk[:rank], chunk[rank:]
            products = q_and_residual * np.hstack([last, q_and_residual[:, :-1]])
            lagged += products[-1].sum()
            lagged_squares += products[-1] @ products[-1]
            from_fitting += products[:-1].sum()
            squares += chunk[-1] @ chunk[-1]
            by_time = by_time + own_scores @ own_scores.T
            last = q_and_residual[:, -1:]
            yield own_scores

    meat = newey_west(scores(), rank, min(timeline.count - 1, max(least_lags, default_lags(timeline.count))))
    if squares < NOTHING * model.df_residual:  # the model fits the mean at every time
        return None
    statistic = float((lagged + from_fitting) / math.sqrt(lagged_squares)) if lagged_squares else 0.0
    misstated = most_misstated(model, meat, white if timeline.has_ties else by_time)
    p_value = chi_square_tail(statistic**2, 1)
    return Finding("lag-one correlation", statistic, p_value, float(lagged / squares), misstated, "hac")


def cluster_correlation(model: LinearModel, factor: Crossed, white: Floats) -> Finding | None:
    """F of an analysis of variance of the residuals by cluster, on the degrees of freedom that the fit has left."""
    rank = model.rank
    totals = cluster_totals(model, factor, lambda rows: _by_row(model, rows), 2 * rank + 2)
    totals = totals[:, totals[-1] > 0]
    scores, q, residuals, counts = totals[:rank], totals[rank:-2], totals[-2], totals[-1]
    clusters = len(counts)
    between = float(residuals**2 @ (1 / counts))
    df = clusters - float(np.einsum("ij,ij->j", q, q) @ (1 / counts))
    df_within = model.df_residual - df
    if min(df, df_within) < _LEAST_DF or clusters < 2:
        return None
    statistic = between / df / max((model.df_residual - between) / df_within, NOTHING)
    correlation = (statistic - 1) / (statistic - 1 + model.n / clusters)
    meat = scores @ scores.T * clusters / (clusters - 1) * (model.n - 1) / model.df_residual
    misstated = most_misstated(model, meat, white)
    return Finding("within-cluster F", statistic, f_tail(statistic, df, df_within), correlation, misstated, "cluster")
