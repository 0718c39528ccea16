"""Sx = b for a positive semi-definite S. Unlike scipy's, this watches its residual, since S is singular."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from lse_cli.arrays import Floats

Operator: TypeAlias = Callable[[Floats], Floats]

_REDUCTION = 1e-7  # of the residual: two solves make 14 digits, and neither comes near its own rounding
_MOST_STEPS = 2000


class Iterate(NamedTuple):
    x: Floats
    residual: float  # √(r'M⁻¹r), for r = b − Sx
    has_converged: bool


def conjugate_gradients(times: Operator, precondition: Operator, b: Floats, enough: float, patience: float) -> Iterate:
    """The best iterate, once its residual is much reduced or is small `enough`.

    It gives up at a step whose residual is over `patience` times the least so far.
    """
    x: Floats = np.zeros(len(b))
    residual, direction = b, precondition(b)
    square = abs(float(residual @ direction))
    target = max(_REDUCTION**2 * square, enough**2)
    best, least = x, square
    for _ in range(_MOST_STEPS):
        if least <= target:
            break
        product = times(direction)
        curvature = float(direction @ product)
        if curvature <= 0:  # nothing is left but rounding in the null space
            break
        x = x + square / curvature * direction
        residual = residual - square / curvature * product
        preconditioned = precondition(residual)
        previous, square = square, float(residual @ preconditioned)
        if abs(square) > patience**2 * least:
            break
        if abs(square) < least:  # rounding can take it below zero
            best, least = x, abs(square)
        direction = preconditioned + square / previous * direction
    return Iterate(best, math.sqrt(least), least <= target)
