"""Columns of numbers on which sums and products lose nothing.

A column is integers times one scale. The integers are cut into signed 20-bit limbs, each limb a row of doubles, so
that numpy and BLAS multiply them without rounding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Literal

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.exact.double_double import nearest_to_sum
from lse_cli.exact.rational import ONE, common_unit, multiple, power_of_two

LIMB_BITS = 20
LIMB = float(1 << LIMB_BITS)
WHOLE = 2.0**53  # up to here, a double holds every whole number
EXACT_TERMS = int(WHOLE / LIMB**2)  # so many products of limbs add up in a double without rounding

# The relative error that a number may carry if it was computed in doubles or printed with 15 digits.
ROUNDING = 5e-15

# Doubles are cut where their exponent is 5 more than a multiple of 20, so that most blocks of a file cut alike.
_GRID_OFFSET = 5
_MOST_LIMBS_OF_DOUBLES = 12

_binary_scale = lru_cache(maxsize=None)(power_of_two)


@dataclass(slots=True)
class Exact:
    """Row i is scale · Σ parts[j, i] · 2^(20j). Until it is cut into limbs, a column has one part."""

    parts: Floats
    scale: Fraction
    form: Literal["limbs", "integers", "doubles"]
    peak: float  # bounds the last part
    rounding: float = 0.0  # how far, relative to its size, the column may be from what its author meant

    @staticmethod
    def of_integers(values: Floats, peak: float, scale: Fraction = ONE, rounding: float = 0.0) -> Exact:
        return Exact(values[None], scale, "limbs" if peak <= LIMB else "integers", peak, rounding)

    @staticmethod
    def of_doubles(values: Floats, rounding: float = ROUNDING) -> Exact:
        return Exact(values[None], ONE, "doubles", _peak(values), rounding)

    @staticmethod
    def constant(value: Fraction, size: int) -> Exact:
        return Exact(np.ones((1, size)), ONE, "limbs", 1.0).times(value)

    @property
    def size(self) -> int:
        return len(self.parts[0])

    def magnitude(self) -> float:
        """A bound on the absolute values, infinite beyond the range of doubles."""
        return self.peak * self._top_weight()

    def _top_weight(self) -> float:
        try:
            return (self.scale.numerator << LIMB_BITS * (len(self.parts) - 1)) / self.scale.denominator
        except OverflowError:
            return math.inf

    def take(self, rows: slice | Flags | Ints) -> Exact:
        return Exact(self.parts[:, rows], self.scale, self.form, self.peak, self.rounding)

    def doubles(self) -> Floats:
        """The nearest ones, so that equal values get equal doubles whatever the scale and the limbs of their block."""
        parts = self.parts.astype(np.float64, copy=False)
        if len(parts) == 1 and self.scale == 1:
            return np.asarray(parts[0])
        top = LIMB_BITS * (len(parts) - 1)
        is_short = not top or (self.peak + 1) * 2.0**top <= WHOLE
        denominator = self.scale.denominator
        if is_short and self.scale.numerator == 1 and denominator <= 10**22 and float(denominator) == denominator:
            whole = LIMB ** np.arange(len(parts)) @ parts if top else parts[0]
            return np.asarray(whole / float(denominator))
        if self.form == "doubles":  # they are rounded already, and may be too large to split
            return self.rough_doubles()
        terms = [part * LIMB**-place for place, part in enumerate(parts[::-1])]
        return nearest_to_sum(terms, self.scale * (1 << top))

    def rough_doubles(self) -> Floats:
        """Quicker, and off by a unit or two in the last place."""
        values: Floats = self.parts[0].astype(np.float64, copy=False)
        if len(self.parts) == 1 and self.scale is ONE:
            return values
        for part in self.parts[1:]:
            values = values / LIMB + part
        return values * self._top_weight()

    def sort_keys(self, origin: Fraction) -> Floats:
        """Each value's distance from `origin`. Nanosecond stamps share their doubles, but not these distances."""
        return (self - Exact.constant(origin, self.size) if origin else self).doubles()

    def signs(self) -> Floats:
        signs = np.zeros(self.size)
        for part in self.parts:  # the highest limb that is not zero decides
            signs = np.where(part != 0, np.sign(part), signs)
        return signs

    def where(self, is_kept: Flags) -> Exact:
        """Zero in the other rows."""
        return Exact(self.parts * is_kept, self.scale, self.form, self.peak, self.rounding)

    def at(self, row: int) -> Fraction:
        parts = self.parts[:, row].tolist()
        return self.scale * sum(Fraction(part) * (1 << LIMB_BITS * place) for place, part in enumerate(parts))

    def limbs(self, largest_uncut: float = LIMB) -> Exact:
        """The same column, cut into limbs. Integers up to `largest_uncut` stay whole, as one wide limb."""
        if self.form == "limbs" or (self.form == "integers" and self.peak <= largest_uncut):
            return self
        values = self.parts[0].astype(np.float64, copy=False)
        top = math.frexp(self.peak)[1]
        low = 0 if self.form == "integers" else _lowest_bit(values, top)
        parts = np.empty((max(1, math.ceil((top - low) / LIMB_BITS)), self.size))
        top_weight = low + LIMB_BITS * (len(parts) - 1)
        rest = shifted(values, -top_weight)
        for part in parts[:0:-1]:
            np.rint(rest, out=part)
            rest -= part
            rest *= LIMB
        np.rint(rest, out=parts[0])
        scale = self.scale if not low else _binary_scale(low) if self.scale is ONE else self.scale * _binary_scale(low)
        return Exact(parts, scale, "limbs", math.ldexp(self.peak, -top_weight) + 0.5, self.rounding)

    def times(self, factor: Fraction) -> Exact:
        if factor == 1:
            return self
        parts = self.parts if factor > 0 else self.parts * (-1 if factor else 0)
        return Exact(parts, self.scale * abs(factor or ONE), self.form, self.peak, self.rounding)

    def __abs__(self) -> Exact:
        return Exact(self.parts * self.signs(), self.scale, self.form, self.peak, self.rounding)

    def __sub__(self, other: Exact) -> Exact:
        return self + other.times(-ONE)

    def __mul__(self, other: Exact) -> Exact:
        left, right = self.limbs(), other.limbs()
        rounding = self.rounding + other.rounding
        return _carried(_convolved(left.parts, right.parts), left.scale * right.scale, rounding)

    def __add__(self, other: Exact) -> Exact:
        addends = self.limbs(), other.limbs()
        scale = common_unit([addend.scale for addend in addends])
        short, long = sorted(
            (_convolved(addend.parts, limbs_of([multiple(addend.scale, scale)])) for addend in addends), key=len
        )
        long[: len(short)] += short
        total = _carried(long, scale, 0.0)
        # What was rounded in the addends counts in full against a small difference.
        error = sum(addend.rounding * addend.magnitude() for addend in addends if addend.rounding)
        total.rounding = min(1.0, error / total.magnitude()) if error and total.magnitude() else 0.0
        return total

    def __pow__(self, exponent: int) -> Exact:
        if exponent <= 1:
            return self if exponent else Exact.constant(ONE, self.size)
        half = self.limbs() ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half


def limbs_of(integers: list[int]) -> Floats:
    """The limbs of a few integers that are not negative, one integer a column."""
    shifts = range(0, max(integers).bit_length() or 1, LIMB_BITS)
    return np.array([[(integer >> shift) % (1 << LIMB_BITS) for integer in integers] for shift in shifts], float)


def shifted(values: Floats, bits: int) -> Floats:
    """values · 2^bits. A product is several times as fast as ldexp, if a double holds the power."""
    return values * 2.0**bits if abs(bits) < 1000 else np.ldexp(values, bits)


def _peak(values: Floats) -> float:
    return float(max(values.max(initial=0.0), -values.min(initial=0.0)))


def _lowest_bit(values: Floats, top: int) -> int:
    """A place low enough to keep every bit, so that a group near 1e-9 keeps its digits beside one near 1e6."""
    sizes = np.abs(values)
    smallest = sizes.min(initial=math.inf) or sizes.min(initial=math.inf, where=sizes > 0)
    needed = max(math.frexp(smallest)[1] - 53, top - LIMB_BITS * (_MOST_LIMBS_OF_DOUBLES - 1))
    return needed - (needed - _GRID_OFFSET) % LIMB_BITS


def _convolved(left: Floats, right: Floats) -> Floats:
    sums = np.zeros((len(left) + len(right) - 1, left.shape[1]))
    for place, limb in enumerate(right.astype(np.float64, copy=False)):
        sums[place : place + len(left)] += left * limb
    return sums


def _carried(sums: Floats, scale: Fraction, rounding: float) -> Exact:
    parts = list(sums)
    place = 0
    while place < len(parts) - 1 or _peak(parts[-1]) > LIMB:
        carry = np.rint(parts[place] * (1 / LIMB))
        parts[place] -= carry * LIMB
        place += 1
        if place < len(parts):
            parts[place] += carry
        else:
            parts.append(carry)
    while len(parts) > 1 and not parts[-1].any():
        parts.pop()
    carried = sums[: len(parts)] if len(parts) <= len(sums) else np.array(parts)
    return Exact(carried, scale, "limbs", _peak(parts[-1]) + 0.5 * (len(parts) > 1), rounding)
