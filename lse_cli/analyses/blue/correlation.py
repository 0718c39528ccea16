"""Are the errors correlated along --order, or within --cluster?

Each finding compares standard errors with White's, so that unequal variance alone does not make it material.
"""

import math
from collections.abc import Iterator

import numpy as np

from lse_cli.analyses.blue.finding import NOTHING, Finding, most_misstated
from lse_cli.arrays import Floats, Ints
from lse_cli.core.sandwich import cluster_totals, newey_west
from lse_cli.distributions.classic import chi_square_tail, f_tail
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.model.robust import default_lags


def correlations(model: Model, white: Floats) -> list[Finding]:
    recipe = model.sample.recipe
    found = [
        _serial(model) if recipe.order else None,
        _clustered(model, recipe.cluster, white) if recipe.cluster else None,
    ]
    return [finding for finding in found if finding]


def _basis_and_errors(model: Model, rows: Rows) -> Floats:
    return np.vstack([model.q(rows), rows.errors()])


def _serial(model: Model) -> Finding:
    rank, size = model.rank, model.sample.size
    lagged, white = np.zeros(3), np.zeros((rank, rank))

    def scores() -> Iterator[Floats]:
        last: Floats = np.zeros((rank + 1, 1))
        for chunk in model.ordering.arrange(model.scan(lambda rows: _basis_and_errors(model, rows), rank), rank + 1):
            products = chunk * np.hstack([last, chunk[:, :-1]])
            lagged[:] += products[-1].sum(), products[-1] @ products[-1], products[:-1].sum()
            last, own = chunk[:, -1:], chunk[:-1] * chunk[-1]
            white[:] += own @ own.T
            yield own

    middle = newey_west(scores(), rank, min(size - 1, model.sample.recipe.request.lags or default_lags(size)))
    total, variance, from_fitting = lagged.tolist()  # fitting alone makes neighbours correlate, by −Σ h(i, i+1)
    statistic = (total + from_fitting) / math.sqrt(variance) if variance else 0.0
    misstated = most_misstated(model, middle, white)
    return Finding(
        "lag-one correlation", statistic, chi_square_tail(statistic**2, 1), total / model.df_residual, misstated, "hac"
    )


def _clustered(model: Model, name: str, white: Floats) -> Finding | None:
    """An analysis of variance of the residuals by cluster, with the degrees of freedom that the fit has left it."""
    rank, size, clusters = model.rank, model.sample.size, len(model.sample.levels[name])

    def parts(rows: Rows) -> tuple[Ints, Floats]:
        both = _basis_and_errors(model, rows)
        return rows.frame.labels[name], np.vstack([both[:-1] * both[-1], both, np.ones(rows.frame.size)])

    sums = cluster_totals(model.scan(parts, 3 * rank), 2 * rank + 2, clusters)
    scores, bases, errors, counts = sums[:rank], sums[rank:-2], sums[-2], sums[-1]
    between = float(errors**2 @ (1 / counts))
    df = clusters - float(np.einsum("ij,ij->j", bases, bases) @ (1 / counts))
    df_within = model.df_residual - df
    if min(df, df_within) < 0.5 or clusters < 2:
        return None
    statistic = between / df / max((model.df_residual - between) / df_within, NOTHING)
    correlation = (statistic - 1) / (statistic - 1 + size / clusters)
    middle = scores @ scores.T * clusters / (clusters - 1) * (size - 1) / model.df_residual
    misstated = most_misstated(model, middle, white)
    return Finding("within-cluster F", statistic, f_tail(statistic, df, df_within), correlation, misstated, "cluster")
