"""The one-way model, for up to 100,000 groups."""

from functools import cached_property

import numpy as np

from lse_cli import limits
from lse_cli.core.functions import Linear
from lse_cli.core.gram import Gram
from lse_cli.core.solve import Fit, Span
from lse_cli.design.basis import Basis
from lse_cli.design.coding import one_level
from lse_cli.errors import InputError
from lse_cli.exact.rational import ONE, log2, root
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.linear import Expression
from lse_cli.formula.tree import show
from lse_cli.model.cells import Cells
from lse_cli.model.fitted import Fitted
from lse_cli.model.inference import FTest, Inference, classical_f
from lse_cli.model.sample import Sample

_BITS = 256


class OneWay(Fitted):
    """One column per group. Everything is read off the groups' sums, so no groups × groups matrix is built."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        formula = sample.recipe.formula
        [self.factor] = sample.factors.values()
        self.label = show(formula.variables[0])
        if len(self.factor.levels) < 2:
            raise one_level(self.label, self.factor.levels[0], "anova1", formula)
        self.basis = Basis(sample.layout.strata, sample.factors)
        self.cells = Cells(sample)
        self.names = [f"{self.label}[{level}]" for level in self.factor.levels]
        self.rank, self.is_centred = len(self.names), True
        self.rss, self.between = self.cells.within(), self.cells.between()
        self.tss = self.rss + self.between

    def overall_test(self) -> FTest:
        return classical_f(self.df_model, self.between, self.df_residual, self.variance)

    def condition_number(self) -> float:
        return 1.0  # indicators of different groups are orthogonal

    def linear(self, expressions: list[Expression]) -> tuple[Inference, list[Linear]]:
        """The general solver takes over, on only the groups that are named."""
        groups = sorted({group for expression in expressions for group in expression.multipliers})
        if len(groups) > limits.MODEL_COLUMNS:
            raise InputError(f"contrasts may name at most {limits.MODEL_COLUMNS:,} groups, the limit of model columns.")
        size = len(groups)
        integers = np.diag(np.append(self.cells.counts[groups].astype(object), self.cells.squares[groups].sum()))
        integers[:size, size] = integers[size, :size] = self.cells.sums[groups]
        span = Span(Gram(integers, [*[ONE] * size, self.cells.unit], np.zeros(size + 1)), range(size), _BITS)
        columns = {group: column for column, group in enumerate(groups)}
        linears = [
            Linear({columns[group]: value for group, value in each.multipliers.items() if value}, each.constant)
            for each in expressions
        ]
        return Inference(Fit(span, size, span.project(size)), self.variance, self.df_residual), linears

    @cached_property
    def residual_map(self) -> RowMap:
        cells = self.cells
        bits = _BITS + max(0, -log2(cells.unit))
        means = (cells.sums * cells.unit.numerator << bits) // (cells.counts.astype(object) * cells.unit.denominator)
        coefficients = np.append(1 << bits, -means)[:, None]  # the response's stratum sorts before the factor's
        spread = root(self.rss / self.sample.size)
        return RowMap(
            self.basis.by_slab(coefficients), bits, np.array([spread * 2.0**-10]), np.array([spread * 2.0**-200])
        )
