"""The cross-products of the indicators of many factors at once, where a table for each pair would be too many."""

from collections.abc import Sequence

import numpy as np

from lse_cli.arrays import Ints
from lse_cli.exact.column import Exact
from lse_cli.exact.rational import ONE
from lse_cli.exact.sums import Products, cut_of

_FEW_LEVELS = 12  # up to here, BLAS on dense indicators is quicker than counting each pair of factors
_ROWS = 1024


def indicator_products(codes: Sequence[Ints], sizes: Sequence[int], weights: Exact) -> Products:
    """The total weight of the rows that have both of two levels. The levels of all factors are numbered in one run."""
    starts = np.cumsum([0, *sizes])
    limbs = weights.parts.astype(np.float64)  # sums of single limbs stay exact in doubles
    sums = np.zeros((len(limbs), starts[-1], starts[-1]), np.int64)
    small = [factor for factor, size in enumerate(sizes) if size <= _FEW_LEVELS]
    if small:
        places = np.concatenate([np.arange(starts[factor], starts[factor + 1]) for factor in small])
        offsets = np.cumsum([0, *(sizes[factor] for factor in small[:-1])])[:, None]
        totals = np.zeros((len(limbs), len(places), len(places)))
        for start in range(0, weights.size, _ROWS):
            levels = np.array([codes[factor][start : start + _ROWS] for factor in small]) + offsets
            indicators = np.zeros((len(places), levels.shape[1]))
            indicators[levels, np.arange(levels.shape[1])] = 1
            for total, limb in zip(totals, limbs[:, start : start + _ROWS]):
                total += np.dot(indicators if (limb == 1).all() else indicators * limb, indicators.T)
        sums[:, places[:, None], places] = totals
    for large in set(range(len(sizes))) - set(small):
        for other, size in enumerate(sizes):
            cells = codes[large] * size + codes[other]
            rows, columns = (slice(starts[factor], starts[factor + 1]) for factor in (large, other))
            for total, limb in zip(sums, limbs):
                total[rows, columns] = np.bincount(cells, limb, sizes[large] * size).reshape(-1, size)
                total[columns, rows] = total[rows, columns].T
    return Products(cut_of([weights]), ((ONE, 1),), np.moveaxis(sums, 0, -1)[..., None], weights.size)
