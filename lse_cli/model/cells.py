"""Counts, means and spreads of the response in the cells of an analysis of variance."""

from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.design.stats import SufficientStats
from lse_cli.exact.rational import ZERO, centred, quotient, root_of_quotient
from lse_cli.model.base import Model


class Cells:
    """Flat arrays over the cells, the last factor fastest. Sums are in `unit`, and squares in its square."""

    def __init__(self, stats: SufficientStats) -> None:
        table, self.unit = stats.cells()
        self._stats = stats
        self.shape = table.shape[:-2]
        self._counts, self.sums, self.squares = (
            table[..., one, other].ravel() for one, other in ((0, 0), (0, 1), (1, 1))
        )
        self.counts: Ints = self._counts.astype(np.int64)
        self.rounding = stats.rounding(stats.plan.response)
        self.spreads: Bigs = self._spread(self._counts, self.sums, self.squares)

    def _spread(self, counts: Bigs, sums: Bigs, squares: Bigs) -> Bigs:
        """n times the sum of squares about the mean; zero if that is only rounding."""
        spreads: Bigs = centred(counts, sums, sums, squares)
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

    def empty_names(self) -> list[str]:
        names = product(*(factor.levels for factor in self._stats.factors.values()))
        return [":".join(levels) for levels, count in zip(names, self.counts) if not count]

    @property
    def range_of_counts(self) -> tuple[int, int]:
        """Among the cells that have rows."""
        return int(self.counts[self.counts > 0].min()), int(self.counts.max())

    def nested_factor(self) -> int | None:
        """Of two factors, the position of one whose every level occurs with a single level of the other."""
        is_filled = self.counts.reshape(self.shape) > 0
        return next((inner for inner in (1, 0) if (is_filled.sum(axis=1 - inner) == 1).all()), None)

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

    def std_errors(self, sigma: float) -> Floats:
        """Of the means: σ / √n."""
        errors: Floats = sigma / np.sqrt(np.maximum(self.counts, 1))
        return errors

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

    @property
    def ratio_of_deviations(self) -> float:
        """The largest over the smallest."""
        return float(self.deviations.max() / self.deviations.min())


def cells_of(model: Model) -> Cells:
    return Cells(model.stats)
