"""Linear functions l'β of the coefficients: their values, their variances, and whether the data determine them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.core.solve import Fit
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import ZERO, Combination, WholeCombinations, add_multiple, bigs

_TYPED_ROUNDING = 1e-15  # lets 0.3333333333333333 stand for a third


@dataclass
class Linear:
    """Σ multipliers[j] · β[j] + constant."""

    multipliers: Combination = field(default_factory=dict)
    constant: Fraction = ZERO

    @staticmethod
    def sum_of(terms: Sequence[tuple[Fraction, "Linear"]], constant: Fraction = ZERO) -> "Linear":
        total = Linear({}, constant)
        for multiplier, term in terms:
            add_multiple(total.multipliers, term.multipliers, multiplier)
            total.constant += multiplier * term.constant
        return total


@dataclass
class Lean:
    """How much a function changes along the null vector of one dependent column."""

    column: int
    amount: float
    uncertainty: float


class Functions:
    """Function i is units[i] · directions[i] · Q'y plus its constant, where Q is the fit's orthonormal basis."""

    def __init__(self, fit: Fit, functions: Sequence[Linear]) -> None:
        self._fit, self._span = fit, fit.span
        self._constants = [function.constant for function in functions]
        reciprocals = [1 / self._span.gram.lengths[column] for column in self._span.columns]
        self._whole = WholeCombinations([function.multipliers for function in functions], reciprocals)
        self._shifts = bigs(max(map(abs, row), default=1).bit_length() - 1 for row in self._whole.multipliers)
        self.units = [unit * (1 << shift) if shift else unit for unit, shift in zip(self._whole.units, self._shifts)]
        self.directions = self._of(self._span.basis)

    def _of(self, rows: Bigs) -> Bigs:
        combined = self._whole.of(rows)
        return combined >> self._shifts[:, None] if self._shifts.any() else combined

    @cached_property
    def rough_directions(self) -> Floats:
        return to_floats(self.directions, self._span.bits)

    @cached_property
    def _lengths(self) -> Floats:
        lengths: Floats = np.sqrt((self.rough_directions**2).sum(axis=1))
        return lengths

    def estimates(self) -> list[Fraction]:
        """The values at the solution in which dependent columns have the coefficient zero."""
        projection, length, bits = self._fit.projection, self._fit.response_length, self._span.bits
        scaled = self._of(projection.coefficients[:, None])[:, 0]
        estimates = []
        for value, unit, constant, blur in zip(scaled, self.units, self._constants, self._lengths * projection.blur):
            numerator, denominator = unit.numerator * length.numerator, unit.denominator * length.denominator
            estimate, size = Fraction(value * numerator, denominator << bits), value * 2.0**-bits
            if constant:
                estimate += constant
                size = float(min(abs(estimate) * denominator / numerator, Fraction(1 << 500)))
            estimates.append(estimate if abs(size) > blur else ZERO)
        return estimates

    def variance_factors(self) -> list[Fraction]:
        """l'(X'X)⁻l for each function."""
        squares = (self.directions * self.directions).sum(axis=1)
        return [
            Fraction(square * unit.numerator**2, unit.denominator**2 << 2 * self._span.bits)
            for square, unit in zip(squares, self.units)
        ]

    def direction_products(self) -> Floats:
        """directions · directions', with zero where two are orthogonal."""
        products = to_floats(product(self.directions, self.directions.T, self._span.bits), self._span.bits)
        products[np.abs(products) <= np.outer(self._lengths, self._lengths) * self._span.relative_error] = 0.0
        return products

    def leans(self) -> list[list[Lean]]:
        """For each function, the dependent columns that it leans on. It is estimable if there are none."""
        span = self._span
        leans: list[list[Lean]] = [[] for _ in self.units]
        if span.kept.all():
            return leans
        amounts = to_floats(self._of(span.null_vectors), span.bits)
        sizes = np.abs(to_floats(span.null_vectors, span.bits))
        dependent = np.flatnonzero(~span.kept).tolist()
        for index, found in enumerate(leans):
            multipliers = np.array(
                [abs(value) / (1 << self._shifts[index]) for value in self._whole.multipliers[index]]
            )
            noise = (self._lengths[index] + 1) * span.null_noise
            typed = _TYPED_ROUNDING * (multipliers @ sizes[self._whole.positions[index]])
            for null in np.flatnonzero(np.abs(amounts[index]) > noise + typed):
                unit = self.units[index] * span.gram.lengths[span.columns[dependent[null]]]
                exact = self._of_one(index, span.null_vectors[:, null]) * unit
                found.append(Lean(dependent[null], float(exact), float(noise[null]) * float(unit)))
        return leans

    def _of_one(self, index: int, vector: Bigs) -> Fraction:
        total = bigs(self._whole.multipliers[index]) @ vector[self._whole.positions[index]]
        return Fraction(int(total), 1 << self._span.bits + self._shifts[index])
