"""Linear functions l'β of the coefficients: their values, their variances, and whether the data determine them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Flags, Floats, any_along
from lse_cli.core.solve import Solution
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import ONE, ZERO, Combination, WholeCombinations, add_multiple, bigs

_TYPED_ROUNDING = 1e-15  # lets 0.3333333333333333 stand for a third
_HUGE = Fraction(1 << 500)  # above any tolerance, and still a double


@dataclass
class LinearFunction:
    """Σ multipliers[j] · β[j] + constant."""

    multipliers: Combination = field(default_factory=dict)
    constant: Fraction = ZERO

    @staticmethod
    def sum_of(terms: Sequence[tuple[Fraction, LinearFunction]], constant: Fraction = ZERO) -> LinearFunction:
        total = LinearFunction({}, constant)
        for multiplier, term in terms:
            add_multiple(total.multipliers, term.multipliers, multiplier)
            total.constant += multiplier * term.constant
        return total

    def __sub__(self, other: LinearFunction) -> LinearFunction:
        return LinearFunction.sum_of([(ONE, self), (-ONE, other)])


class NonEstimablePart(NamedTuple):
    """How much a function changes along the null vector of one dependent column."""

    column: int
    amount: float
    uncertainty: float


class Contrasts:
    """The rows of a matrix L. Row i of Lβ̂ is units[i] · directions[i] · Q'y, plus its constant."""

    def __init__(self, solution: Solution, functions: Sequence[LinearFunction]) -> None:
        self.solution, self.functions, self._span = solution, functions, solution.span
        self._whole = WholeCombinations([function.multipliers for function in functions], self._span.inverse_lengths)
        self._shifts = bigs(max(map(abs, row), default=1).bit_length() - 1 for row in self._whole.multipliers)
        self.units = [unit * (1 << shift) if shift else unit for unit, shift in zip(self._whole.units, self._shifts)]
        self.directions = self._times(self._span.basis)  # LT: functions × rank

    @staticmethod
    def of_columns(solution: Solution, columns: Sequence[int]) -> Contrasts:
        """The coefficients of these columns themselves."""
        return Contrasts(solution, [LinearFunction({column: ONE}) for column in columns])

    def __len__(self) -> int:
        return len(self.functions)

    def _times(self, matrix: Bigs) -> Bigs:
        """L · matrix, each row in its unit."""
        combined = self._whole.of(matrix)
        return combined >> self._shifts[:, None] if self._shifts.any() else combined

    @cached_property
    def directions_as_floats(self) -> Floats:
        return to_floats(self.directions, self._span.bits)

    @cached_property
    def _lengths(self) -> Floats:
        lengths: Floats = np.sqrt((self.directions_as_floats**2).sum(axis=1))
        return lengths

    @cached_property
    def estimates(self) -> list[Fraction]:
        """Lβ̂, at the solution in which dependent columns have the coefficient zero."""
        projection, one = self.solution.projection, 1 << self._span.bits
        values = self._times(projection.coefficients[:, None])[:, 0]
        tolerances = self._lengths * projection.tolerance
        estimates = []
        for value, unit, function, tolerance in zip(values, self.units, self.functions, tolerances):
            scale = unit * self.solution.response_length
            estimate, size = Fraction(value * scale.numerator, scale.denominator * one), abs(value) / one
            if function.constant:
                estimate += function.constant
                size = float(min(abs(estimate) / scale, _HUGE))
            estimates.append(estimate if size > tolerance else ZERO)
        return estimates

    def variance_factors(self) -> list[Fraction]:
        """The diagonal of L(X'X)⁻L'."""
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

    @cached_property
    def _along_null_vectors(self) -> Bigs:
        return self._times(self._span.null_vectors)

    @cached_property
    def _null_noise(self) -> Floats:
        return np.outer(self._lengths + 1, self._span.null_noise)

    @cached_property
    def moves_with(self) -> Flags:
        """Functions × dependent columns: whether a function changes along that column's null vector."""
        span = self._span
        allowed = self._null_noise.copy()
        if span.dependent:
            sizes = np.abs(to_floats(span.null_vectors, span.bits))
            for index, (positions, multipliers) in enumerate(zip(self._whole.positions, self._whole.multipliers)):
                weights = np.array([abs(value) / (1 << self._shifts[index]) for value in multipliers])
                allowed[index] += _TYPED_ROUNDING * (weights @ sizes[positions])
        moves: Flags = np.abs(to_floats(self._along_null_vectors, span.bits)) > allowed
        return moves

    @property
    def is_estimable(self) -> Flags:
        """l'β is estimable if l is orthogonal to the null space of X."""
        return ~any_along(self.moves_with, 1)

    def non_estimable_parts(self, index: int) -> list[NonEstimablePart]:
        parts = []
        for null in np.flatnonzero(self.moves_with[index]).tolist():
            column = self._span.dependent[null]
            unit = self.units[index] * self._span.gram.lengths[column]
            amount = Fraction(self._along_null_vectors[index, null], 1 << self._span.bits) * unit
            parts.append(NonEstimablePart(column, float(amount), float(self._null_noise[index, null]) * float(unit)))
        return sorted(parts, key=lambda part: part.column)
