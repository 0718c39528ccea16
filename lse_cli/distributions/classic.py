"""Student's t, F, χ² and the normal distribution."""

import numpy as np
from scipy import special

from lse_cli.arrays import Floats


def t_tails(statistics: Floats, df: Floats | float) -> Floats:
    """Two-sided."""
    tails: Floats = 2 * special.stdtr(df, -np.abs(statistics))
    return tails


def t_critical(tails: float, df: Floats | float) -> Floats:
    critical: Floats = -special.stdtrit(df, tails / 2)
    return critical


def f_tail(statistic: float, df: float, df_residual: float) -> float:
    return float(special.fdtrc(df, df_residual, max(statistic, 0.0)))


def chi_square_tail(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, max(statistic, 0.0)))


def normal_quantiles(shares: Floats) -> Floats:
    quantiles: Floats = special.ndtri(shares)
    return quantiles
