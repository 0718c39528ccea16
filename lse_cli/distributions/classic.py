"""Student's t, F, χ² and the normal distribution."""

from functools import lru_cache

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.special import special


def t_tails(statistics: Floats, df: Floats | float) -> Floats:
    """Two-sided."""
    tails: Floats = 2 * special.stdtr(df, -np.abs(statistics))
    return tails


@lru_cache(maxsize=1024)
def t_critical(tails: float, df: float) -> float:
    return float(-special.stdtrit(df, tails / 2))


def f_tail(statistic: float, df: float, df_residual: float) -> float:
    return float(special.fdtrc(df, df_residual, max(statistic, 0.0)))


def chi_square_tail(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, max(statistic, 0.0)))


def normal_quantiles(shares: Floats) -> Floats:
    quantiles: Floats = special.ndtri(shares)
    return quantiles
