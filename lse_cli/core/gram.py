"""The exact matrix of cross-products X'X."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.exact.rational import Combination, WholeCombinations, bigs


@dataclass
class Gram:
    """The product of columns i and j is integers[i, j] · units[i] · units[j]."""

    integers: Bigs
    units: list[Fraction]
    rounding: Floats  # of each column, relative to its length

    def product(self, one: int, other: int) -> Fraction:
        value: Fraction = self.integers[one, other] * self.units[one] * self.units[other]
        return value

    def combined(self, combinations: Sequence[Combination]) -> "Gram":
        """The Gram matrix of linear combinations of these columns."""
        whole = WholeCombinations(combinations, self.units)
        integers = whole.of(whole.of(self.integers).T)
        rounding = np.zeros(len(combinations))
        if self.rounding.any():
            squares, errors = self.integers.diagonal(), self.rounding.tolist()
            for index, (positions, multipliers) in enumerate(zip(whole.positions, whole.multipliers)):
                if total := integers[index, index]:
                    shares = (
                        errors[position] ** 2 * (min(multiplier**2 * squares[position], total << 200) / total)
                        if errors[position]
                        else 0.0
                        for position, multiplier in zip(positions, multipliers)
                    )
                    rounding[index] = math.sqrt(sum(shares))
        return Gram(integers, whole.units, rounding)

    @cached_property
    def _shifts(self) -> Bigs:
        return bigs((square.bit_length() + 1) // 2 for square in self.integers.diagonal())

    @cached_property
    def lengths(self) -> list[Fraction]:
        """For each column a number between its length and twice that, by which the solver divides it."""
        return [unit * (1 << shift) for unit, shift in zip(self.units, self._shifts)]

    def scaled(self, rows: Sequence[int], columns: Sequence[int], bits: int) -> Bigs:
        """A block of the matrix in fixed point, with every column divided by its entry in `lengths`."""
        rows, columns = list(rows), list(columns)
        headroom = int(max(self._shifts[rows], default=0))
        raised = self.integers[rows][:, columns] << (bits + headroom - self._shifts[rows])[:, None]
        block: Bigs = raised >> self._shifts[columns] + headroom
        return block
