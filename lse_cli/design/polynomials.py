"""center(), scale() and poly(): each is a polynomial in its argument, found exactly from sums of powers."""

import math
from fractions import Fraction

from lse_cli.core.gram import Gram
from lse_cli.errors import ModelError
from lse_cli.exact.rational import ONE, Combination, add_multiple, long_root
from lse_cli.formula.tree import Call, show


def fitted_polynomials(call: Call, powers: Gram) -> list[Combination]:
    """Each column of the call, as multipliers of 1, x, x², …; `powers` holds their cross-products."""
    count = powers.product(0, 0)
    if call.function == "center":
        return [{0: -powers.product(0, 1) / count, 1: ONE}]
    sums = [powers.product(power // 2, (power + 1) // 2) for power in range(2 * call.degree + 1)]

    def summed(polynomial: Combination, shift: int) -> Fraction:
        return sum((value * sums[power + shift] for power, value in polynomial.items()), Fraction(0))

    # The three-term recurrence of orthogonal polynomials. Each is orthogonal to all lower powers.
    before: Combination = {}
    current, square, ratio = {0: ONE}, count, ONE
    columns = []
    for degree in range(1, call.degree + 1):
        centre = summed(current, degree) / square + current.get(degree - 2, 0)
        following = {power + 1: value for power, value in current.items()}
        add_multiple(following, current, -centre)
        add_multiple(following, before, -ratio)
        before, current = current, following
        ratio = summed(current, degree) / square
        square *= ratio
        if not square:
            argument = show(call.operand)
            raise ModelError(
                f"{show(call)} needs {call.degree + 1} different values of {argument}, and there are {degree}."
            )
        length = long_root(square / (count - 1) if call.function == "scale" else square)
        columns.append({power: value / length for power, value in current.items()})
    return columns


def magnification(powers: Gram) -> float:
    """How much larger the rounding of x is against its spread than against its size."""
    square, spread = powers.product(1, 1), powers.spread(1, constant=0)
    return math.sqrt(min(square / spread, Fraction(10**100))) if spread else 1.0
