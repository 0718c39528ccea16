"""Estimates with standard errors, and the one F test, under the classical covariance or a robust one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.core.functions import Functions
from lse_cli.core.hypothesis import Hypothesis
from lse_cli.core.solve import Fit
from lse_cli.distributions.classic import f_tail, t_critical, t_tails
from lse_cli.exact.rational import double, root
from lse_cli.report import Note

SINGULAR_COVARIANCE = Note(
    "singular_covariance",
    "An F test is undefined because the robust covariance of what it tests is singular or undefined: "
    "there are too few clusters or rows for so many coefficients.",
)


class Robust(Protocol):
    """A covariance of Q'y other than σ²I, in units of σ̂²."""

    def variances(self, functions: Functions) -> Floats: ...
    def covariances(self, functions: Functions) -> Floats: ...
    def quadratic_form(self, basis: Floats, gaps: Floats) -> float | None: ...


@dataclass
class FTest:
    df: int
    df_residual: float
    statistic: float | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def p_value(self) -> float | None:
        return None if self.statistic is None else f_tail(self.statistic, self.df, self.df_residual)


def classical_f(df: int, sum_sq: Fraction, df_residual: int, variance: Fraction | None) -> FTest:
    return FTest(df, df_residual, double(sum_sq / df / variance) if df and variance else None)


@dataclass
class Estimates:
    """NaN stands for what is undefined."""

    values: Floats
    errors: Floats
    df: float

    @property
    def statistics(self) -> Floats:
        statistics: Floats = self.values / np.where(self.errors > 0, self.errors, np.nan)
        return statistics

    def interval(self, level: float) -> list[Floats]:
        margin = self.errors * t_critical(1 - level, self.df)
        return [self.values - margin, self.values + margin]

    def inference(self, level: float) -> list[Floats]:
        """The six columns from `estimate` to `conf_high`."""
        statistics = self.statistics
        return [self.values, self.errors, statistics, t_tails(statistics, self.df), *self.interval(level)]

    def void(self, rows: Sequence[int]) -> None:
        self.values[list(rows)] = self.errors[list(rows)] = np.nan


@dataclass
class Inference:
    fit: Fit
    variance: Fraction | None
    df: int
    robust: Robust | None = None

    def estimate(self, functions: Functions) -> Estimates:
        values = np.array([double(value) for value in functions.estimates()])
        if self.variance is None:
            return Estimates(values, np.full(len(values), np.nan), self.df)
        if self.robust:
            errors = np.sqrt(self.robust.variances(functions)) * self._scales(functions)
        else:
            errors = np.array([root(factor * self.variance) for factor in functions.variance_factors()])
        return Estimates(values, errors, self.df)

    def _scales(self, functions: Functions) -> Floats:
        return np.array([root(unit**2 * (self.variance or 0)) for unit in functions.units])

    def correlations(self, functions: Functions) -> Floats:
        products = self.robust.covariances(functions) if self.robust else functions.direction_products()
        lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.nan))
        correlations: Floats = np.clip(products / lengths / lengths[:, None], -1, 1)
        correlations = (correlations + correlations.T) / 2
        np.fill_diagonal(correlations, lengths / lengths)
        return correlations

    def f_test(self, hypothesis: Hypothesis) -> FTest:
        """The sum of squares over its degrees of freedom and σ̂², or Wald's form of that."""
        if not (self.robust and self.variance and hypothesis.df):
            return classical_f(hypothesis.df, hypothesis.sum_sq, self.df, self.variance)
        basis, gaps = hypothesis.geometry()
        form = self.robust.quadratic_form(basis, gaps * root(self.fit.response_length**2 / self.variance))
        if form is None:
            return FTest(hypothesis.df, self.df, None, [SINGULAR_COVARIANCE])
        return FTest(hypothesis.df, self.df, form / hypothesis.df if hypothesis.sum_sq else 0.0)
