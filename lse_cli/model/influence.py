"""Each row's leverage, scaled residuals and influence."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.model.rows import FittedRows

if TYPE_CHECKING:
    from lse_cli.model.linear import LinearModel

_HIGH_LEVERAGE = 0.01  # closer to 1 than this, 1 − h loses digits in doubles and is found exactly
_LEVERAGE_ONE = 1e-22  # less than this short of 1 is the rounding of the inputs
_LEVERAGE_ONE_IN_DOUBLES = 1e-11  # likewise for columns from which effects were absorbed
_GROSS_OUTLIER = 1e-3  # a row that leaves less than this share of the RSS makes too much cancel in doubles
_ONLY_ROUNDING = 1e-26  # of the RSS, left when the other rows fit perfectly
_ONLY_ROUNDING_IN_DOUBLES = 1e-11  # likewise where effects were absorbed


class Leverages(NamedTuple):
    q: Floats  # rank × rows
    leverage: Floats  # h = ‖q‖², and w / Σw of the row's level for an absorbed factor
    one_minus_leverage: Floats


def leverages(model: LinearModel, rows: FittedRows) -> Leverages:
    q = model.q(rows)
    leverage = np.einsum("ij,ij->j", q, q)
    if model.absorbed:
        leverage += model.absorbed.leverage(rows)
        leverage[leverage > 1 - _LEVERAGE_ONE_IN_DOUBLES] = 1.0
        return Leverages(q, leverage, 1 - leverage)
    one_minus_leverage = 1 - leverage
    for row in np.flatnonzero(one_minus_leverage < _HIGH_LEVERAGE).tolist():
        exact = 1 - rows.exact_square(model.maps.orthonormal, row)
        one_minus_leverage[row] = exact if exact > _LEVERAGE_ONE else 0.0
        leverage[row] = 1 - one_minus_leverage[row]
    return Leverages(q, leverage, one_minus_leverage)


class Influence(NamedTuple):
    """NaN where a value is undefined."""

    fitted: Floats
    residual: Floats
    leverage: Floats
    std_residual: Floats  # r = √w·e / (σ̂·√(1 − h))
    student_residual: Floats  # r·√((df − 1) / (df − r²)), which has σ̂ without the row
    cooks_distance: Floats  # r²·h / ((1 − h)·k)


def influence(model: LinearModel, rows: FittedRows, known: Leverages | None = None) -> Influence:
    _, leverage, one_minus_leverage = known or leverages(model, rows)
    residuals, df = rows.residuals(), model.df_residual
    one_minus_leverage = np.where(one_minus_leverage > 0, one_minus_leverage, np.nan)
    standardised = rows.weighted(residuals) / np.sqrt(one_minus_leverage) / (model.sigma or np.nan)
    rss_without = df - standardised**2  # over σ̂²
    if df > 1 and not model.absorbed:
        for row in np.flatnonzero(rss_without < _GROSS_OUTLIER * df).tolist():
            own = rows.exact_square(model.residual_map, row) / (1 - rows.exact_square(model.maps.orthonormal, row))
            share_left = 1 - own / model.rss
            rss_without[row] = df * share_left if share_left > _ONLY_ROUNDING else 0.0
    is_defined = (rss_without > (_ONLY_ROUNDING_IN_DOUBLES * df if model.absorbed else 0)) & (df > 1)
    studentised = standardised * np.sqrt((df - 1) / np.where(is_defined, rss_without, np.nan))
    cook = standardised**2 * leverage / one_minus_leverage / (model.df_used or np.nan)
    if model.absorbed:
        fitted = rows.features.value(model.absorbed.response).doubles() - residuals
    else:
        fitted = model.maps.fitted(rows.inputs)[0]
    return Influence(fitted, residuals, leverage, standardised, studentised, cook)
