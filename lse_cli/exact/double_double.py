"""Sums and products of doubles together with their rounding errors (Knuth; Dekker), for results rounded only once."""

from fractions import Fraction

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.exact.rational import log2, power_of_two

_SPLITTER = 2.0**27 + 1


def _halves(values: Floats | float) -> tuple[Floats | float, Floats | float]:
    spread = values * _SPLITTER
    high = spread - (spread - values)
    return high, values - high


def nearest_to_sum(terms: list[Floats], factor: Fraction) -> Floats:
    """factor · Σ terms, worked out to 104 bits and then rounded."""
    total, error = terms[0], np.zeros(len(terms[0]))
    for term in terms[1:]:
        before, total = total, total + term
        taken = total - before
        error += (before - (total - taken)) + (term - taken)
    exponent = log2(factor)
    mantissa = factor / power_of_two(exponent)
    high = float(mantissa)
    low = float(mantissa - Fraction(high))
    product = total * high
    (a, b), (c, d) = _halves(total), _halves(high)
    product_error = ((a * c - product) + a * d + b * c) + b * d
    return np.ldexp(product + (product_error + total * low + error * high), exponent)
