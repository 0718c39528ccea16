"""D'WD α = D'Wz, for the indicators D of several factors. It is solved roughly, for the caller to refine.

D'WD has a diagonal block for each factor, and a table of Σw for each pair. With N the block of the factor that has
the most levels, C its tables and G all the rest, the other factors' effects solve the far smaller S = G − C'N⁻¹C.
"""

import math
from itertools import combinations
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.group_sums import sums_by
from lse_cli.executor import ordered_map
from lse_cli.model.absorb.conjugate_gradients import conjugate_gradients
from lse_cli.model.absorb.pair_inverse import PairInverse

ByFactor: TypeAlias = dict[int, Floats]  # a value for each id of some factors

_SLOW = 0.6  # a step that leaves more of the residual than this shows that the levels are poorly connected
_LOST = 1e8  # a residual that has grown so much is following rounding errors into the null space
_DENSE_CELLS = 1.5  # for each combination of levels: up to here, a dense table is no larger than a sparse one
_MANY_COMBINATIONS = 50_000  # with fewer, no table is dense, so that every pair can have its PairInverse


class Solved(NamedTuple):
    effects: list[Floats]  # α, for each factor
    length: float  # ‖√w·Dα‖
    residual: float  # about the length of the error in that
    is_poorly_connected: bool


class NormalEquations:
    def __init__(self, id_counts: list[int], ids: list[Ints], weights: Floats) -> None:
        """`ids` and `weights` give the Σw of each combination of levels. Some ids may not occur."""
        from scipy import sparse  # a single factor does without it

        self._largest, *self._others = order = sorted(range(len(id_counts)), key=lambda factor: -id_counts[factor])
        self._ends = np.cumsum([id_counts[factor] for factor in self._others])
        self._pairs = list(combinations(order, 2))

        def table(pair: tuple[int, int]) -> Any:
            one, other = pair
            cells = sparse.coo_array((weights, (ids[one], ids[other])), (id_counts[one], id_counts[other]))
            is_dense = len(weights) > _MANY_COMBINATIONS and math.prod(cells.shape) <= _DENSE_CELLS * len(weights)
            return cells.toarray() if is_dense else cells.tocsr()

        self._tables = dict(zip(self._pairs, ordered_map(table, self._pairs, at_once=len(self._pairs) > 1)))
        self._tables |= {(other, one): table.T for (one, other), table in self._tables.items()}
        self._weights = [sums_by(own, weights[None], size)[0] for own, size in zip(ids, id_counts)]
        self._reciprocals: ByFactor = {at: 1 / np.where(own > 0, own, np.inf) for at, own in enumerate(self._weights)}
        self._pair_inverses: dict[tuple[int, int], PairInverse] | None = None
        self._factorising = Lock()

    def solve(self, sums: list[Floats], enough: float, is_poorly_connected: bool) -> Solved:
        """`sums` is D'Wz. A residual of the length `enough` is left as it is."""
        means: ByFactor = {self._largest: sums[self._largest] * self._reciprocals[self._largest]}
        b = self._joined({factor: sums[factor] - self._crossed(factor, means) for factor in self._others})
        if not is_poorly_connected:
            found = conjugate_gradients(self._schur, self._jacobi, b, enough, _SLOW)
            is_poorly_connected = not found.has_converged
        if is_poorly_connected:
            found = conjugate_gradients(self._schur, self._schwarz, b, enough, _LOST)
        by_factor = self._completed(found.x)
        by_factor[self._largest] += means[self._largest]
        effects = [by_factor[factor] for factor in range(len(sums))]
        square = sum(float(values @ own) for values, own in zip(effects, sums))  # α'D'WDα = α'D'Wz
        return Solved(effects, math.sqrt(abs(square)), found.residual, is_poorly_connected)

    def _joined(self, values: ByFactor) -> Floats:
        return np.concatenate([values[factor] for factor in self._others])

    def _split(self, values: Floats) -> ByFactor:
        return dict(zip(self._others, np.split(values, self._ends[:-1])))

    def _crossed(self, factor: int, effects: ByFactor) -> Floats:
        """For each level of the factor, Σw·α over its rows and the effects of the other factors."""
        first, *more = (self._tables[factor, other] @ values for other, values in effects.items() if other != factor)
        total: Floats = sum(more, first)
        return total

    def _completed(self, x: Floats) -> ByFactor:
        """With −N⁻¹Cx for the largest factor, which takes the others' effects out of its levels' means."""
        effects = self._split(x)
        return effects | {self._largest: -self._crossed(self._largest, effects) * self._reciprocals[self._largest]}

    def _schur(self, x: Floats) -> Floats:
        """Sx."""
        effects = self._completed(x)
        return self._joined({at: self._weights[at] * effects[at] + self._crossed(at, effects) for at in self._others})

    def _jacobi(self, residual: Floats) -> Floats:
        return residual * self._joined(self._reciprocals)

    def _schwarz(self, residual: Floats) -> Floats:
        """The sum of near solutions for each pair of factors whose table is sparse; Jacobi's for a factor in none."""
        with self._factorising:
            if self._pair_inverses is None:
                pairs = [pair for pair in self._pairs if not isinstance(self._tables[pair], np.ndarray)]
                self._pair_inverses = {pair: PairInverse(self._tables[pair]) for pair in pairs}
        parts = self._split(residual) | {self._largest: np.zeros(len(self._weights[self._largest]))}
        totals: ByFactor = {}
        for pair, inverse in self._pair_inverses.items():
            for factor, values in zip(pair, inverse.times(*(parts[factor] for factor in pair))):
                totals[factor] = totals[factor] + values if factor in totals else values
        return self._joined(self._split(self._jacobi(residual)) | totals)
