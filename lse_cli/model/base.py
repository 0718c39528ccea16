"""What every least-squares fit offers, whatever its columns are."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from lse_cli.arrays import Floats
from lse_cli.core.constraints import ContradictionError, eliminate
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.hypothesis import linear_hypothesis
from lse_cli.data.block import ExactBlock
from lse_cli.design.basis import Basis
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError
from lse_cli.exact.quantiles import quantiles
from lse_cli.exact.rational import double, root
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.linear import Expression, Vocabulary
from lse_cli.model.covariance import Covariance, FTest
from lse_cli.model.rows import FittedRows
from lse_cli.model.standard_errors import Classical, CovarianceKind

Result = TypeVar("Result")

CLASSICAL = Classical()
_MANY_ROWS = 100_000
_COARSER = 2.0**20  # residuals that are good to 2⁻⁴² σ, which plain doubles can mostly give
_COARSE_NOISE = 2.0**-42


class Model(ABC):
    stats: SufficientStats

    @property
    @abstractmethod
    def basis(self) -> Basis: ...

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the coefficients."""

    @property
    @abstractmethod
    def rank(self) -> int:
        """Of X."""

    @property
    @abstractmethod
    def rss(self) -> Fraction: ...

    @property
    @abstractmethod
    def tss(self) -> Fraction:
        """About the mean if the model is centred, else about zero."""

    @property
    @abstractmethod
    def is_centred(self) -> bool:
        """Whether the constant lies in the column space."""

    @property
    @abstractmethod
    def residual_map(self) -> RowMap: ...

    @abstractmethod
    def contrasts(self, expressions: Sequence[Expression]) -> Contrasts:
        """The rows of L for linear expressions in the coefficients."""

    @abstractmethod
    def overall_test(self, kind: CovarianceKind = CLASSICAL) -> FTest | None:
        """Of the model against the constant, or against nothing if it is not centred."""

    @abstractmethod
    def condition_number(self) -> float | None: ...

    @property
    def n(self) -> int:
        return self.stats.size

    @property
    def df_used(self) -> int:
        """The rank of X, and whatever else the mean has cost."""
        return self.rank

    @property
    def df_residual(self) -> int:
        return max(0, self.n - self.df_used)

    @property
    def df_total(self) -> int:
        return self.n - self.is_centred

    @property
    def df_model(self) -> int:
        return max(0, self.rank - self.is_centred)

    @cached_property
    def variance(self) -> Fraction | None:
        """σ̂² = RSS / df."""
        return self.rss / self.df_residual if self.df_residual else None

    @cached_property
    def sigma(self) -> float:
        """NaN if there is no estimate."""
        return math.nan if self.variance is None else root(self.variance)

    @property
    def r_squared(self) -> float | None:
        return double(1 - self.rss / self.tss) if self.tss else None

    @property
    def adj_r_squared(self) -> float | None:
        """1 − σ̂² / (TSS / its degrees of freedom)."""
        if not self.tss or self.variance is None:
            return None
        return double(1 - self.variance / self.tss * self.df_total)

    @property
    def within_r_squared(self) -> float | None:
        """R² of what absorbed effects leave of the response."""
        return None

    @property
    def log_likelihood(self) -> float | None:
        """Under normal errors: (Σ log w − n·(log 2π + 1 + log(RSS/n))) / 2."""
        if not self.variance:
            return None
        per_row = math.log(2 * math.pi) + 1 + math.log(double(self.rss / self.n))
        return (float(self.stats.log_weights) - self.n * per_row) / 2

    def _information_criterion(self, penalty: float) -> float | None:
        """penalty · parameters − 2 log L, where σ counts as a parameter."""
        return None if self.log_likelihood is None else penalty * (self.df_used + 1) - 2 * self.log_likelihood

    @property
    def aic(self) -> float | None:
        return self._information_criterion(2)

    @property
    def bic(self) -> float | None:
        return self._information_criterion(math.log(self.n))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.names)

    def vcov(self, kind: CovarianceKind = CLASSICAL) -> Covariance:
        return Covariance(self.variance, self.df_residual)

    def require_estimable(self, contrasts: Contrasts, texts: Sequence[str]) -> Contrasts:
        return contrasts

    def test(self, equations: str, kind: CovarianceKind = CLASSICAL) -> FTest:
        """Test Lβ = c, written as in `a = b, c = 0`, by (Lβ̂ − c)'(LVL')⁻¹(Lβ̂ − c) / rank L."""
        contrasts = self.contrasts(self.vocabulary.equations(equations, "--test"))
        self.require_estimable(contrasts, [equations] * len(contrasts))
        try:
            eliminate(contrasts.functions)
        except ContradictionError:
            raise ModelError(f"--test '{equations}' contradicts itself, the coding or a constraint.") from None
        return self.vcov(kind).f_test(linear_hypothesis(contrasts))

    def scan(self, work: Callable[[FittedRows], Result], width: int = 1) -> Iterator[Result]:
        """One more pass, in the order of the rows. `width` is how many numbers `work` makes of each row."""
        return self.stats.rows.scan(lambda block: work(FittedRows(self, block)), self.stats.slice_rows(width))

    def residual_quartiles(self) -> list[float]:
        """Of √w · residual, from the minimum to the maximum."""
        if not self.rss:
            return [0.0] * 5
        residual_map, noise = self.residual_map, 0.0
        if self.n > _MANY_ROWS and self.stats.rounding(self.stats.plan.response):
            # A response of 17 digits or from log() is itself rounded, so doubles do as well unless much cancels.
            residual_map, noise = residual_map.coarser(_COARSER), self.sigma * _COARSE_NOISE

        def residuals(block: ExactBlock) -> Floats:
            rows = FittedRows(self, block)
            return rows.weighted(residual_map(rows.inputs)[0])

        passes = self.stats.rows.keep(residuals, self.stats.slice_rows(1))
        quartiles = quantiles(passes, self.n, [Fraction(quarters, 4) for quarters in range(5)])
        return [value if abs(value) > noise else 0.0 for value in quartiles]

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def once(self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """`compute(self, *arguments)`, kept for the next caller, since it may have cost a pass or a solve."""
        if (compute, arguments) not in self._remembered:
            self._remembered[compute, arguments] = compute(self, *arguments)
        result: Result = self._remembered[compute, arguments]
        return result

    def forget(self) -> None:
        """What `once` keeps refers back to the model, so that otherwise only a full collection would free its rows."""
        self._remembered.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_remembered"}
