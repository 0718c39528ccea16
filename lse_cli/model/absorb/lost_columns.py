"""Which columns lose digits in doubles, because the effects and the columns before them explain nearly all of them."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.core.gram import Gram
from lse_cli.core.solve import inverse_root
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.rational import bigs, root
from lse_cli.model.absorb.effects import LARGEST_ERROR

_WELL_LEFT = 2.0**-7  # a column that keeps this share of its length has lost no digit that matters
_UNSEEN = 2.0**-52  # of a column: so much may be left of it although doubles show none
_BITS = 160


class Residual(NamedTuple):
    """Of a column on those before it."""

    slopes: Bigs  # in fixed point
    size: float  # its root mean square


def lost_columns(
    gram: Gram, columns: list[int], total_weight: Fraction, sizes: Floats, bits: int
) -> dict[int, Residual]:
    """By position among `columns`. `sizes` are what they were before the effects came out; `bits` is for the slopes."""
    products = gram.scaled(columns, columns, _BITS)
    lengths = [gram.lengths[column] for column in columns]
    shares = np.array([root(length**2 / total_weight) for length in lengths]) / sizes
    if _are_all_well_left(to_floats(products, _BITS) * np.outer(shares, shares)):
        return {}
    triangle = inverse_root(products, np.minimum(LARGEST_ERROR / shares, 1), _BITS).triangle
    lost = {}
    for at, combination in enumerate(triangle.T):
        square = int(products[at] @ combination) // combination[at]  # the residual's product with its own column
        share = math.sqrt(max(0, square) * 2.0**-_BITS) * shares[at]
        if share <= _WELL_LEFT:
            slopes = (-combination[other] * lengths[at] / lengths[other] / combination[at] for other in range(at))
            lost[at] = Residual(bigs(round(slope * (1 << bits)) for slope in slopes), max(share, _UNSEEN) * sizes[at])
    return lost


def _are_all_well_left(products: Floats) -> bool:
    """A quick test, in doubles. The diagonal of a Cholesky factor has the length of each residual."""
    try:
        return bool(np.linalg.cholesky(products).diagonal().min() > _WELL_LEFT)
    except np.linalg.LinAlgError:
        return False
