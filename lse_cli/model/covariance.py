"""Estimates with standard errors, and the F test, under the classical covariance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.hypothesis import Hypothesis
from lse_cli.distributions.classic import f_tail, t_critical, t_tails
from lse_cli.exact.rational import double, root


class FTest(NamedTuple):
    df: int
    df_residual: float | None
    statistic: float | None = None
    is_singular: bool = False  # there is no statistic because a robust covariance cannot be inverted

    @staticmethod
    def of(df: int, sum_sq: Fraction, df_residual: int, variance: Fraction | None) -> FTest:
        """F = (SS / df) / σ̂²."""
        return FTest(df, df_residual, double(sum_sq / df / variance) if df and variance else None)

    @property
    def p_value(self) -> float | None:
        if self.statistic is None or self.df_residual is None:
            return None
        return f_tail(self.statistic, self.df, self.df_residual)


@dataclass(frozen=True)
class Estimates:
    """NaN stands for what is undefined."""

    values: Floats
    std_errors: Floats
    df: float | Floats
    cancels_in_clusters: bool = False  # some error is undefined because its scores sum to zero in every cluster

    @property
    def t(self) -> Floats:
        statistics: Floats = self.values / np.where(self.std_errors > 0, self.std_errors, np.nan)
        return statistics

    @property
    def p_values(self) -> Floats:
        return t_tails(self.t, self.df)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        margin = self.std_errors * t_critical(1 - level, self.df)
        return self.values - margin, self.values + margin

    def only(self, is_defined: Flags) -> Estimates:
        values, std_errors = (np.where(is_defined, column, np.nan) for column in (self.values, self.std_errors))
        return replace(self, values=values, std_errors=std_errors)


class VarianceComponent(NamedTuple):
    """One part of a covariance matrix, estimated independently of the others."""

    matrix: Floats
    df: float


def satterthwaite(variances: Floats, dfs: Floats) -> Floats:
    """The degrees of freedom of sums of independent variances (components × sums): (Σv)² / Σ(v²/df)."""
    totals = variances.sum(axis=0)
    shares = variances / np.where(totals > 0, totals, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        df: Floats = 1 / np.where(shares == 0, 0.0, shares**2 / dfs).sum(axis=0)
    return df


def covariances_from(std_errors: Floats, correlations: Floats) -> Floats:
    with np.errstate(over="raise", under="raise"):
        products = np.outer(std_errors, std_errors)
    return np.where(products == 0, 0.0, products * correlations)


class Covariance:
    """V = σ̂²(X'X)⁻. It answers for contrasts Lβ, and is never formed as a whole."""

    def __init__(self, variance: Fraction | None, df: int) -> None:
        self.variance, self.df = variance, df

    def estimates(self, contrasts: Contrasts) -> Estimates:
        """Lβ̂, and the roots of the diagonal of LVL'."""
        values = np.array([double(value) for value in contrasts.estimates])
        if self.variance is None:
            return Estimates(values, np.full(len(values), np.nan), self.df)
        std_errors = np.array([root(factor * self.variance) for factor in contrasts.variance_factors()])
        return Estimates(values, std_errors, self.df)

    def _products(self, contrasts: Contrasts) -> Floats:
        """LVL', each contrast in a unit of its own."""
        return contrasts.direction_products()

    def correlations(self, contrasts: Contrasts) -> Floats:
        products = self._products(contrasts)
        lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.nan))
        correlations: Floats = np.clip(products / lengths / lengths[:, None], -1, 1)
        correlations = (correlations + correlations.T) / 2
        np.fill_diagonal(correlations, lengths / lengths)
        return correlations

    def matrix(self, contrasts: Contrasts) -> Floats:
        """LVL'."""
        return covariances_from(self.estimates(contrasts).std_errors, self.correlations(contrasts))

    def components(self, contrasts: Contrasts) -> list[VarianceComponent]:
        return [VarianceComponent(self.matrix(contrasts), self.df)]

    def f_test(self, hypothesis: Hypothesis) -> FTest:
        return FTest.of(hypothesis.df, hypothesis.sum_sq, self.df, self.variance)
