"""The one-way model, for up to 100,000 groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli import limits
from lse_cli.core.contrasts import Contrasts, LinearFunction
from lse_cli.core.gram import Gram
from lse_cli.core.solve import least_squares
from lse_cli.design.basis import Basis
from lse_cli.design.coding import OneLevelError
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import InputError
from lse_cli.exact.rational import ONE, bigs, log2, root
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.linear import Expression
from lse_cli.formula.tree import show
from lse_cli.model.base import CLASSICAL, Model
from lse_cli.model.cells import Cells
from lse_cli.model.covariance import Estimates, FTest
from lse_cli.model.standard_errors import CovarianceKind

_BITS = 256
_RESOLUTION, _TOLERANCE = 2.0**-10, 2.0**-200  # of residuals, relative to their spread


@dataclass(frozen=True, eq=False)
class OneWayModel(Model):
    """One column per group. Everything is read off the groups' sums, so no groups × groups matrix is built."""

    stats: SufficientStats
    label: str
    levels: list[str]
    cells: Cells

    @staticmethod
    def fit(stats: SufficientStats) -> OneWayModel:
        [factor] = stats.factors.values()
        label = show(stats.spec.formula.variables[0])
        if len(factor.levels) < 2:
            raise OneLevelError(label, factor.levels[0])
        return OneWayModel(stats, label, factor.levels, Cells(stats))

    @cached_property
    def basis(self) -> Basis:
        return Basis(self.stats.plan.blocks, self.stats.factors)

    @cached_property
    def names(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels]

    @property
    def rank(self) -> int:
        return len(self.levels)

    @property
    def is_centred(self) -> bool:
        return True

    @cached_property
    def rss(self) -> Fraction:
        return self.cells.within()

    @cached_property
    def between(self) -> Fraction:
        return self.cells.between()

    @property
    def tss(self) -> Fraction:
        return self.rss + self.between

    def group_means(self) -> Estimates:
        """With errors from the pooled σ̂."""
        return Estimates(self.cells.means(), self.cells.std_errors(self.sigma), self.df_residual)

    def overall_test(self, kind: CovarianceKind = CLASSICAL) -> FTest:
        return FTest.of(self.df_model, self.between, self.df_residual, self.variance)

    def condition_number(self) -> float:
        return 1.0  # indicators of different groups are orthogonal

    def contrasts(self, expressions: Sequence[Expression]) -> Contrasts:
        """The general solver takes over, on only the groups that are named."""
        groups = sorted({group for expression in expressions for group in expression.multipliers})
        if len(groups) > limits.MODEL_COLUMNS:
            raise InputError(f"contrasts may name at most {limits.MODEL_COLUMNS:,} groups, the limit of model columns.")
        cells, size = self.cells, len(groups)
        integers = np.diag(bigs([*cells.counts[groups].tolist(), sum(cells.squares[groups])]))
        integers[:size, size] = integers[size, :size] = cells.sums[groups]
        gram = Gram(integers, [*[ONE] * size, cells.unit], np.zeros(size + 1))
        columns = {group: column for column, group in enumerate(groups)}
        functions = [
            LinearFunction({columns[group]: value for group, value in each.multipliers.items() if value}, each.constant)
            for each in expressions
        ]
        return Contrasts(least_squares(gram, range(size), response=size), functions)

    @cached_property
    def residual_map(self) -> RowMap:
        cells = self.cells
        bits = _BITS + max(0, -log2(cells.unit))
        means = (cells.sums * cells.unit.numerator << bits) // (cells.counts.astype(object) * cells.unit.denominator)
        multipliers = bigs([1 << bits, *-means])[:, None]  # the response's term block sorts before the factor's
        spread = np.array([root(self.rss / self.n)])
        return RowMap(self.basis.by_block(multipliers), bits, spread * _RESOLUTION, spread * _TOLERANCE)
