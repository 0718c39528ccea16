"""The lack-of-fit test: the model's residuals against the pure error of rows whose predictors are all equal."""

from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Floats, Ints
from lse_cli.data.group_sums import sums_by
from lse_cli.data.levels import Levels, distinct, first_rows
from lse_cli.model.covariance import FTest
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows, column_origin

_NOISE = 1e-24  # a mean square of scaled residuals that is only their rounding
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class LackOfFit(NamedTuple):
    """`test` is None if there are too many distinct rows to look for equal ones."""

    test: FTest | None
    size: float = 0.0  # the root mean square of what the model misses, less what chance gives, over pure error's σ


def _fingerprints(columns: list[Floats], size: int) -> Ints:
    """64 bits for each row. Among 100,000 distinct rows, two share them once in three billion files."""
    mixed = np.zeros(size, np.uint64)
    for column in columns:
        mixed = (mixed ^ (column + 0.0).view(np.uint64)) * _ODD_MULTIPLIER  # adding zero turns −0 into 0
        mixed ^= mixed >> np.uint64(32)
    return mixed.view(np.int64)


def lack_of_fit(model: LinearModel) -> LackOfFit:
    """F = [Σ W·ē² / (m − k)] / [ΣΣ w·(e − ē)² / (n − m)], for m sets of equal rows with mean residuals ē."""
    plan = model.stats.plan
    factors = {name for term in model.design.formula.terms for name in plan.factors_of(term)}
    origins = {name: column_origin(model, name) for name in plan.covariates}

    def of_block(rows: FittedRows) -> tuple[Ints, Floats, Floats, float]:
        columns: list[Floats] = [rows.block.labels[name].astype(np.float64) for name in sorted(factors)]
        columns += [rows.block.numbers[name].sort_keys(origin) for name, origin in origins.items()]
        keys = _fingerprints(columns, rows.size)
        ids, count = distinct([keys])
        residuals, weights = rows.residuals() / (model.sigma if model.variance else 1.0), rows.weights()
        totals, sums = sums_by(ids, np.array([weights, weights * residuals]), count)
        means = sums / totals
        return keys[first_rows(ids, count)], totals, means, float(weights @ (residuals - means[ids]) ** 2)

    sets, pure = Levels(), 0.0
    weights, means = np.zeros((2, limits.DISTINCT_ROWS))
    for keys, more_weights, more_means, more_pure in model.scan(of_block, len(origins) + 4):
        ids = sets.merge(Levels(keys))
        if len(sets) > limits.DISTINCT_ROWS:
            return LackOfFit(None)
        # Chan's update, in which nothing cancels.
        gaps, shares = more_means - means[ids], more_weights / (weights[ids] + more_weights)
        pure += more_pure + float((weights[ids] * shares) @ gaps**2)
        means[ids] += shares * gaps
        weights[ids] += more_weights

    df, df_pure = len(sets) - model.rank, model.n - len(sets)
    if df <= 0 or not df_pure or pure <= _NOISE * model.n:
        return LackOfFit(FTest(max(df, 0), df_pure))
    missed = float(weights @ means**2)
    statistic = missed / df / (pure / df_pure) if missed > _NOISE * model.n else 0.0
    return LackOfFit(FTest(df, df_pure, statistic), (max(statistic - 1, 0.0) * df / model.n) ** 0.5)
