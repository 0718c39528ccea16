"""The exact matrix of cross-products X'X."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.exact.rational import Combination, WholeCombinations, bigs, centred, linear_sum

_MOST_MAGNIFICATION = 1 << 200  # far more than makes a column all rounding, and it still fits a double


@dataclass
class Gram:
    """The product of columns i and j is integers[i, j] · units[i] · units[j]."""

    integers: Bigs
    units: list[Fraction]
    rounding: Floats  # of each column, relative to its length

    @property
    def squares(self) -> Bigs:
        return self.integers.diagonal()

    def product(self, one: int, other: int) -> Fraction:
        value: Fraction = self.integers[one, other] * self.units[one] * self.units[other]
        return value

    def centred_product(self, one: int, other: int, constant: int) -> Fraction:
        """Σ(x − x̄)(y − ȳ), where `constant` is the column of ones."""
        count = self.product(constant, constant)
        sums = self.product(one, constant), self.product(other, constant)
        return centred(count, *sums, self.product(one, other)) / count

    def spread(self, column: int, constant: int) -> Fraction:
        """Σ(x − x̄)², or zero if that is only the rounding of the column."""
        spread = self.centred_product(column, column, constant)
        return spread if spread > Fraction(self.rounding[column]) ** 2 * self.product(column, column) else Fraction(0)

    def combined(self, combinations: Sequence[Combination]) -> "Gram":
        """The Gram matrix of linear combinations of these columns."""
        whole = WholeCombinations(combinations, self.units)
        integers = whole.of(whole.of(self.integers).T)
        rounding = np.zeros(len(combinations))
        if self.rounding.any():
            for index, (positions, multipliers) in enumerate(zip(whole.positions, whole.multipliers)):
                rounding[index] = self._rounding_of(positions, multipliers, integers[index, index])
        return Gram(integers, whole.units, rounding)

    def _rounding_of(self, positions: list[int], multipliers: list[int], square: int) -> float:
        """Of a combination whose squared length is `square`. What cancels in it magnifies the rounding of its parts."""
        total = 0.0
        for position, multiplier in zip(positions, multipliers):
            if square and self.rounding[position]:
                part = min(multiplier**2 * self.integers[position, position], square * _MOST_MAGNIFICATION)
                total += float(self.rounding[position]) ** 2 * (part / square)
        return math.sqrt(total)

    @cached_property
    def _shifts(self) -> Bigs:
        return bigs((square.bit_length() + 1) // 2 for square in self.squares)

    @cached_property
    def lengths(self) -> list[Fraction]:
        """For each column a number between its length and twice that, by which the solver divides it."""
        return [unit * (1 << shift) for unit, shift in zip(self.units, self._shifts)]

    def scaled(self, rows: Sequence[int], columns: Sequence[int], bits: int, integers: Bigs | None = None) -> Bigs:
        """A block of the matrix, or of other `integers` in its units, in fixed point and over the `lengths`."""
        integers = self.integers if integers is None else integers
        rows, columns = list(rows), list(columns)
        headroom = int(max(self._shifts[rows], default=0))
        raised = (
            integers[np.ix_(np.array(rows, np.intp), np.array(columns, np.intp))]
            << (bits + headroom - self._shifts[rows])[:, None]
        )
        block: Bigs = raised >> (self._shifts[columns] + headroom)
        return block


@dataclass
class SpannedGram:
    """The cross-products of many columns that are combinations of a few. Only the diagonal is worked out."""

    spanning: Gram
    columns: list[Combination]  # of the spanning ones
    squares: Bigs
    units: list[Fraction]
    rounding: Floats

    def combined(self, combinations: Sequence[Combination]) -> Gram:
        return self.spanning.combined([linear_sum(combination, self.columns) for combination in combinations])
