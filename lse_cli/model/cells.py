"""Counts, means and spreads of the response in the cells of an analysis of variance, and the one-way fit on them."""

from collections import defaultdict
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.core.functions import Linear
from lse_cli.core.gram import Gram
from lse_cli.core.rational import ONE, ZERO, log2, quotient, root, root_of_quotient
from lse_cli.core.rowwise import RowMap
from lse_cli.core.solve import Fit, Span
from lse_cli.design.basis import Basis
from lse_cli.design.coding import one_level
from lse_cli.errors import InputError
from lse_cli.formula.linear import Expression
from lse_cli.formula.tree import show
from lse_cli.model.fitted import Fitted
from lse_cli.model.inference import FTest, Inference, classical_f
from lse_cli.model.sample import Sample

_BITS = 256


class Cells:
    """Flat arrays over the cells, the last factor fastest. Sums are in `unit`, and squares in its square."""

    def __init__(self, sample: Sample) -> None:
        table, self.unit = sample.summary.cells(sample.factors)
        self.shape = table.shape[:-2]
        self._counts, self.sums, self.squares = (
            table[..., one, other].ravel() for one, other in ((0, 0), (0, 1), (1, 1))
        )
        self.counts: Ints = self._counts.astype(np.int64)
        self.rounding = sample.summary.rounding(sample.layout.response)
        self.spreads: Bigs = self._spread(self._counts, self.sums, self.squares)

    def _spread(self, counts: Bigs, sums: Bigs, squares: Bigs) -> Bigs:
        """n times the sum of squares about the mean; zero if that is only rounding."""
        spreads: Bigs = counts * squares - sums * sums
        if self.rounding:
            noise = Fraction(self.rounding**2)
            spreads[spreads * noise.denominator <= counts * squares * noise.numerator] = 0
        return spreads

    def _over_counts(self, values: Bigs) -> Fraction:
        """Σ value / n. Cells of one size are added first, so that few fractions are."""
        by_count: dict[int, int] = defaultdict(int)
        for count, value in zip(self._counts, values):
            by_count[count] += value
        return sum((Fraction(value, count) for count, value in by_count.items() if count), ZERO) * self.unit**2

    def within(self) -> Fraction:
        return self._over_counts(self.spreads)

    def between(self) -> Fraction:
        count, total = self._counts.sum(keepdims=True), self.sums.sum(keepdims=True)
        if not self._spread(count, total, self.squares.sum(keepdims=True))[0]:
            return ZERO
        return self._over_counts(self.sums * self.sums) - Fraction(total[0] ** 2, count[0]) * self.unit**2

    def means(self, origin: int | None = None) -> Floats:
        """NaN for an empty cell. With `origin`, each less the mean of that cell."""
        count, total = (1, 0) if origin is None else (self._counts[origin], self.sums[origin])
        return self._quotients(self.sums * count - total * self._counts, self._counts * count)

    def differences(self, cells: Ints, others: Ints) -> Floats:
        counts, other_counts = self._counts[cells], self._counts[others]
        return self._quotients(self.sums[cells] * other_counts - self.sums[others] * counts, counts * other_counts)

    def _quotients(self, values: Bigs, counts: Bigs) -> Floats:
        up, down = self.unit.numerator, self.unit.denominator
        return np.array(
            [quotient(value * up, count * down) if count else np.nan for value, count in zip(values, counts)]
        )

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviations; NaN for fewer than two rows."""
        up, down = self.unit.numerator**2, self.unit.denominator**2
        cells = zip(self.spreads, self._counts)
        return np.array([root_of_quotient(spread * up, n * (n - 1) * down) if n > 1 else np.nan for spread, n in cells])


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
