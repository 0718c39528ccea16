"""From a solution to the maps that turn rows into fitted values, residuals and rows of Q."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs
from lse_cli.core.gram import Gram, SpannedGram
from lse_cli.core.solve import Solution
from lse_cli.design.matrix import Design
from lse_cli.exact.rational import ONE, Combination, WholeCombinations, bigs, log2, root, transposed
from lse_cli.exact.rowwise import RowMap

_FEW_ROWS = 1000  # up to here, the last digits of Q cost no time worth saving
_GUARD_BITS = 32
# Resolutions, relative to an output's usual size. An output errs no more than a double of that size does.
_FINE_Q, _COARSE_Q = 2.0**-4, 2.0**10
_FINE_RESIDUALS, _COARSE_RESIDUALS = 2.0**-10, 2.0**10
_SPREAD_OF_PERFECT_FIT = 2.0**-20  # stands in for σ, relative to the response


def largest_input_bits(products: Gram | SpannedGram, total_weight: Fraction) -> int:
    """The binary exponent of the largest root mean square among the columns of a basis."""
    sizes = zip(products.squares, products.units)
    return int(max(square.bit_length() // 2 + log2(unit) for square, unit in sizes)) - log2(total_weight) // 2


def in_fixed_point(combination: Combination, size: int, bits: int) -> Bigs:
    """As a matrix of one column."""
    column = np.zeros((size, 1), object)
    for position, value in combination.items():
        column[position] = (value.numerator << bits) // value.denominator
    return column


@dataclass(frozen=True)
class RowMaps:
    design: Design
    solution: Solution
    rows: int
    is_rounded: bool  # the columns were made in doubles, so that exact residuals would be no better

    @cached_property
    def total_weight(self) -> Fraction:
        """Σw, which is n without weights."""
        return self.design.gram.product(self.design.constant_column, self.design.constant_column)

    @cached_property
    def _bits(self) -> int:
        """Fixed-point places for multipliers of the basis: the solver's, however large the values they meet."""
        largest_input = largest_input_bits(self.design.products, self.total_weight)
        smallest_output = min(0, log2(self.solution.response_length), -(log2(self.total_weight) // 2))
        return int(self.solution.span.bits + _GUARD_BITS + max(0, largest_input) - smallest_output)

    def _on_basis(self, scaled: Bigs, factor: Fraction = ONE) -> Bigs:
        """From multipliers of the scaled columns to multipliers of the basis."""
        span = self.solution.span
        by_position = transposed([column.on_basis for column in self.design.columns], self.design.basis.size)
        whole = WholeCombinations(by_position, [factor / length for length in span.gram.lengths])
        numerators = bigs(unit.numerator << (self._bits - span.bits) for unit in whole.units)
        denominators = bigs(unit.denominator for unit in whole.units)
        multipliers: Bigs = whole.of(scaled) * numerators[:, None] // denominators[:, None]
        return multipliers

    def _fixed(self, combination: Combination) -> Bigs:
        return in_fixed_point(combination, self.design.basis.size, self._bits)

    def of(self, scaled: Bigs, resolution: float = 1.0) -> RowMap:
        """Rows of X times combinations of the scaled columns that have about unit length, such as those of T."""
        size = np.full(scaled.shape[1], root(1 / self.total_weight))
        tolerance = size * self.solution.span.relative_error
        return RowMap(self.design.basis.by_block(self._on_basis(scaled)), self._bits, size * resolution, tolerance)

    @cached_property
    def orthonormal(self) -> RowMap:
        """Gives the rows of Q, but for the weights."""
        return self.of(self.solution.span.basis, _FINE_Q if self.rows <= _FEW_ROWS else _COARSE_Q)

    @cached_property
    def _mean(self) -> Bigs:
        estimated = self._on_basis(self.solution.projection.coefficients[:, None], self.solution.response_length)
        return estimated + self._fixed(self.design.known)

    def _like_the_response(self, multipliers: Bigs) -> RowMap:
        size = root(self.solution.response_length**2 / self.total_weight)
        spread = root(self.solution.projection.rss / self.total_weight) or size * _SPREAD_OF_PERFECT_FIT
        resolution = spread * (_COARSE_RESIDUALS if self.is_rounded else _FINE_RESIDUALS)
        tolerance = size * self.solution.projection.tolerance
        return RowMap(
            self.design.basis.by_block(multipliers), self._bits, np.array([resolution]), np.array([tolerance])
        )

    @cached_property
    def fitted(self) -> RowMap:
        return self._like_the_response(self._mean)

    @cached_property
    def residual(self) -> RowMap:
        return self._like_the_response(self._fixed(self.design.response) - self._mean)
