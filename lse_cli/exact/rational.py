"""Exact scalars, and the one rounding that turns them into doubles."""

import math
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TypeAlias, TypeVar

import numpy as np

from lse_cli.arrays import Bigs

ZERO = Fraction(0)
ONE = Fraction(1)

Combination: TypeAlias = dict[int, Fraction]  # a sparse vector: position to multiplier

Sum = TypeVar("Sum", Fraction, Bigs)


def centred(count: Sum, sum_x: Sum, sum_y: Sum, sum_xy: Sum) -> Sum:
    """n·Σ(x − x̄)(y − ȳ) = n·Σxy − Σx·Σy. The factor n keeps whole numbers whole."""
    difference: Sum = count * sum_xy - sum_x * sum_y
    return difference


def quotient(numerator: int, denominator: int) -> float:
    """The nearest double. A result too small for one is an OverflowError, as is one too large."""
    value = numerator / denominator
    if numerator and abs(value) < sys.float_info.min:
        raise OverflowError
    return value


def double(value: Fraction) -> float:
    return quotient(value.numerator, value.denominator)


def _root(numerator: int, denominator: int, bits: int) -> tuple[int, int]:
    shift = max(0, bits + (denominator.bit_length() - numerator.bit_length()) // 2)
    return math.isqrt((numerator << 2 * shift) // denominator), 1 << shift


def root_of_quotient(numerator: int, denominator: int) -> float:
    return quotient(*_root(numerator, denominator, 80))


def root(value: Fraction) -> float:
    return root_of_quotient(value.numerator, value.denominator)


def long_root(value: Fraction) -> Fraction:
    """A square root that is good to 100 bits."""
    return Fraction(*_root(value.numerator, value.denominator, 100))


def log2(value: Fraction) -> int:
    """The binary exponent, to within one."""
    return value.numerator.bit_length() - value.denominator.bit_length()


def power_of_two(exponent: int) -> Fraction:
    return Fraction(1 << exponent) if exponent >= 0 else Fraction(1, 1 << -exponent)


def common_unit(values: Sequence[Fraction]) -> Fraction:
    """The largest positive number of which all are whole multiples."""
    numerator = math.gcd(*(value.numerator for value in values))
    return Fraction(numerator or 1, math.lcm(*(value.denominator for value in values)))


def multiple(value: Fraction, unit: Fraction) -> int:
    return value.numerator * unit.denominator // (value.denominator * unit.numerator)


def bigs(values: Iterable[int]) -> Bigs:
    """Left to itself, numpy turns a list that has integers on both sides of 2⁶³ into floats."""
    return np.fromiter(values, object)


def add_multiple(total: Combination, addend: Combination, multiplier: Fraction) -> None:
    for position, value in addend.items():
        if updated := total.get(position, ZERO) + multiplier * value:
            total[position] = updated
        else:
            total.pop(position, None)


def transposed(combinations: Sequence[Combination], size: int) -> list[Combination]:
    """For each of `size` positions, its multiplier in each of the combinations."""
    by_position: list[Combination] = [{} for _ in range(size)]
    for index, combination in enumerate(combinations):
        for position, value in combination.items():
            by_position[position][index] = value
    return by_position


def linear_sum(multipliers: Combination, combinations: Sequence[Combination]) -> Combination:
    """Σ multipliers[j] · combinations[j]."""
    total: Combination = {}
    for index, multiplier in multipliers.items():
        add_multiple(total, combinations[index], multiplier)
    return total


class WholeCombinations:
    """Combinations of rows that each have a unit of their own, restated as whole multipliers and one unit each."""

    def __init__(self, combinations: Sequence[Combination], row_units: Sequence[Fraction]) -> None:
        self.positions = [list(combination) for combination in combinations]
        self.units: list[Fraction] = []
        self.multipliers: list[list[int]] = []
        for combination in combinations:
            terms = [row_units[row] if value == 1 else value * row_units[row] for row, value in combination.items()]
            is_single = len(terms) == 1 and terms[0].numerator > 0
            unit = terms[0] if is_single else common_unit(terms)
            self.units.append(unit)
            self.multipliers.append([1] if is_single else [multiple(term, unit) for term in terms])

    def of(self, rows: Bigs) -> Bigs:
        combined = np.zeros((len(self.units), *rows.shape[1:]), object)
        for index, (positions, multipliers) in enumerate(zip(self.positions, self.multipliers)):
            if multipliers == [1]:
                combined[index] = rows[positions[0]]
            elif multipliers:
                combined[index] = bigs(multipliers) @ rows[positions]
        return combined
