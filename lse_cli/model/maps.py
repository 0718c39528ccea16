"""From a solution to the maps that turn rows into fitted values, residuals and rows of Q."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs
from lse_cli.core.gram import Gram
from lse_cli.core.solve import Fit
from lse_cli.design.basis import Basis
from lse_cli.exact.rational import ONE, Combination, WholeCombinations, bigs, log2, root
from lse_cli.exact.rowwise import RowMap

_FEW_ROWS = 1000  # up to here, the last digits of Q cost no time worth saving


@dataclass
class Maps:
    fit: Fit
    basis: Basis
    products: Gram  # of the basis
    columns: list[Combination]  # that were solved for
    known: Combination  # offsets, and what constraints fix
    response: Combination
    total_weight: Fraction  # n, without weights
    rows: int

    @cached_property
    def _bits(self) -> int:
        """Fixed-point places for multipliers of the basis: the solver's, however large the values they meet."""
        half_weight = log2(self.total_weight) // 2
        sizes = zip(self.products.integers.diagonal(), self.products.units)
        largest_input = max(square.bit_length() // 2 + log2(unit) for square, unit in sizes) - half_weight
        smallest_output = min(0, log2(self.fit.response_length), -half_weight)
        return int(self.fit.span.bits + 32 + max(0, largest_input) - smallest_output)

    def _on_basis(self, scaled: Bigs, factor: Fraction = ONE) -> Bigs:
        """From multipliers of the scaled columns to multipliers of the basis."""
        transposed: list[Combination] = [{} for _ in range(self.basis.size)]
        for column, combination in enumerate(self.columns):
            for position, value in combination.items():
                transposed[position][column] = value
        whole = WholeCombinations(transposed, [factor / length for length in self.fit.span.gram.lengths])
        numerators = bigs(unit.numerator << self._bits - self.fit.span.bits for unit in whole.units)
        result: Bigs = whole.of(scaled) * numerators[:, None] // bigs(unit.denominator for unit in whole.units)[:, None]
        return result

    def _fixed(self, combination: Combination) -> Bigs:
        column = np.zeros((self.basis.size, 1), object)
        for position, value in combination.items():
            column[position] = (value.numerator << self._bits) // value.denominator
        return column

    def of(self, scaled: Bigs, precision: float = 1.0) -> RowMap:
        """Rows of X times combinations of the scaled columns that have about unit length, such as those of T."""
        size = np.full(scaled.shape[1], root(1 / self.total_weight))
        blur = size * self.fit.span.relative_error
        return RowMap(self.basis.by_slab(self._on_basis(scaled)), self._bits, size * precision, blur)

    @cached_property
    def orthonormal(self) -> RowMap:
        """Gives the rows of Q, but for the weights."""
        return self.of(self.fit.span.basis, 2.0**-4 if self.rows <= _FEW_ROWS else 2.0**10)

    @cached_property
    def _mean(self) -> Bigs:
        estimated = self._on_basis(self.fit.projection.coefficients[:, None], self.fit.response_length)
        return estimated + self._fixed(self.known)

    def _like_the_response(self, multipliers: Bigs) -> RowMap:
        size = root(self.fit.response_length**2 / self.total_weight)
        spread = root(self.fit.projection.rest / self.total_weight) or size * 2.0**-20
        blur = size * self.fit.projection.blur
        return RowMap(self.basis.by_slab(multipliers), self._bits, np.array([spread * 2.0**-10]), np.array([blur]))

    @cached_property
    def fitted(self) -> RowMap:
        return self._like_the_response(self._mean)

    @cached_property
    def residual(self) -> RowMap:
        return self._like_the_response(self._fixed(self.response) - self._mean)
